"""Reads the demo world's attributes back from pixels."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

# Backgrounds stay below this difference between their strongest and weakest colour; subjects above.
SUBJECT_CHROMA = 0.29


@dataclass(frozen=True)
class Measures:
    """Each holds one value per picture. Lengths are in pixels."""

    width: Tensor
    height: Tensor
    fur: Tensor  # contrast between neighbouring pixels inside the subject
    night: Tensor  # 0 by day, 1 at night
    x: Tensor
    colour: Tensor  # the subject's mean RGB


def subject_cover(pictures: Tensor) -> Tensor:
    """How far each pixel belongs to a subject, [batch, height, width]."""
    chroma = pictures.amax(-1) - pictures.amin(-1)
    return ((chroma - SUBJECT_CHROMA) / 0.14 + 0.5).clamp(0, 1)


def measure(pictures: Tensor, columns: slice = slice(None)) -> Measures:
    """`columns` picks one of two subjects: they stand in the left and the right half."""
    night = (0.93 - pictures[:, :4, 20:44].mean((1, 2, 3))) / 0.79
    cover = torch.zeros(pictures.shape[:3])
    cover[:, :, columns] = subject_cover(pictures)[:, :, columns]
    area = cover.sum((1, 2)).clamp_min(1e-6)
    row_widths = cover.sum(2)
    return Measures(
        width=row_widths.topk(6).values.mean(1),
        height=(row_widths / 2).clamp(max=1).sum(1),
        fur=_fur(pictures, cover),
        night=night,
        x=cover.sum(1) @ (torch.arange(cover.shape[2]) + 0.5) / area,
        colour=(pictures * cover[..., None]).sum((1, 2)) / area[:, None],
    )


def _fur(pictures: Tensor, cover: Tensor) -> Tensor:
    """Tufts repeat every four columns, and nothing else in this world does."""
    inside = -F.max_pool2d(-cover, (1, 5), 1)
    grey = pictures.mean(-1)
    ripple = (2 * grey[..., 2:-2] - grey[..., :-4] - grey[..., 4:]).abs()
    return (ripple * inside).sum((1, 2)) / inside.sum((1, 2)).clamp_min(1)
