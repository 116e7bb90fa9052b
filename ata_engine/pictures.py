"""Pictures are ComfyUI's: float RGB in [0, 1], shaped [batch, height, width, 3]."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from .errors import ATAError

THUMBNAIL_PIXELS = 128


def from_pil(image: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(image.convert("RGB")))[None] / 255


def to_bytes(picture: Tensor) -> Tensor:
    return (picture.clamp(0, 1) * 255).round().to(torch.uint8)


def to_pil(picture: Tensor) -> Image.Image:
    """Takes one picture, [height, width, 3]."""
    return Image.fromarray(to_bytes(picture).numpy())


def checked(pictures: Tensor) -> Tensor:
    """As float32 RGB on the CPU. Transparent parts are shown on white."""
    if pictures.ndim != 4 or pictures.shape[3] not in (1, 3, 4) or not pictures.numel():
        raise ATAError(
            f"Pictures are shaped [batch, height, width, 3], not {list(pictures.shape)}. "
            "Add the batch axis or put the colours last."
        )
    pictures = pictures.detach().to("cpu", torch.float32)
    if not (pictures.min() > -0.5 and pictures.max() < 1.5):
        raise ATAError("A picture's values must run from 0 to 1. Divide bytes by 255.")
    if pictures.shape[3] == 4:
        pictures = 1 + pictures[..., 3:] * (pictures[..., :3] - 1)
    return pictures.clamp(0, 1).expand(-1, -1, -1, 3)


def checked_mask(mask: Tensor, pictures: Tensor) -> Tensor:
    """As float32 [batch, height, width], stretched over `pictures`."""
    if mask.ndim not in (2, 3) or (mask.ndim == 3 and len(mask) not in (1, len(pictures))):
        raise ATAError(
            f"Give one [height, width] mask, or one for each picture, not {list(mask.shape)}."
        )
    mask = mask.detach().to("cpu", torch.float32).reshape(-1, 1, *mask.shape[-2:]).clamp(0, 1)
    if mask.isnan().any():
        raise ATAError("The mask holds values that are not numbers. Paint it again.")
    mask = F.interpolate(mask, pictures.shape[1:3], mode="nearest-exact")
    return mask[:, 0].expand(pictures.shape[:3])


def resize(pictures: Tensor, size: tuple[int, int]) -> Tensor:
    if pictures.shape[1:3] == size:
        return pictures
    resized = F.interpolate(pictures.permute(0, 3, 1, 2), size, mode="bicubic", antialias=True)
    return resized.permute(0, 2, 3, 1).clamp(0, 1)


def crop_to_fit(pictures: Tensor, size: tuple[int, int]) -> Tensor:
    """Cuts evenly from the sides that are too long, so nothing is stretched."""
    height, width = pictures.shape[1:3]
    zoom = min(height / size[0], width / size[1])
    rows, columns = (max(1, round(side * zoom)) for side in size)
    top, left = (height - rows) // 2, (width - columns) // 2
    return resize(pictures[:, top : top + rows, left : left + columns], size)


def thumbnail(pictures: Tensor) -> Tensor:
    height, width = pictures.shape[1:3]
    zoom = min(1.0, THUMBNAIL_PIXELS / max(height, width))
    return to_bytes(resize(pictures[:1], (round(height * zoom), round(width * zoom)))[0])
