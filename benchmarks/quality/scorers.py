"""What is measured on a picture. Every answer has one value per picture."""

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from ata_engine.demo.measure import measure, subject_cover

from .form import deformity
from .protocol import Thing

# On the tuning split, 99% of the model's own pictures stay below this.
MAX_DEFORMITY = 0.21


class Scorer(Protocol):
    def amounts(self, pictures: Tensor, thing: Thing) -> dict[str, Tensor]:
        """How much of each attribute there is."""

    def well_formed(self, pictures: Tensor, thing: Thing) -> Tensor: ...

    def drift(self, sources: Tensor, pictures: Tensor) -> dict[str, Tensor]:
        """Changes that nobody asked for."""


class PixelScorer:
    """For the demo model, whose world can be read exactly."""

    def amounts(self, pictures: Tensor, thing: Thing) -> dict[str, Tensor]:
        middle = pictures.shape[2] // 2
        columns = {None: slice(None), "left": slice(middle), "right": slice(middle, None)}
        found = measure(pictures, columns[thing.side])
        return {"fat": found.width, "furry": found.fur, "tall": found.height, "night": found.night}

    def well_formed(self, pictures: Tensor, thing: Thing) -> Tensor:
        return deformity(pictures, thing.kind) < MAX_DEFORMITY

    def drift(self, sources: Tensor, pictures: Tensor) -> dict[str, Tensor]:
        before, after = measure(sources), measure(pictures)
        hues = [F.normalize(m.colour - m.colour.mean(1, keepdim=True)) for m in (before, after)]
        either = torch.maximum(subject_cover(sources), subject_cover(pictures))
        background = 1 - F.max_pool2d(either, 5, 1, 2)
        changed = ((pictures - sources).abs().mean(3) * background).sum((1, 2))
        return {
            "colour": (hues[0] - hues[1]).norm(dim=1),
            "position": (after.x - before.x).abs(),
            "background": changed / background.sum((1, 2)).clamp_min(1),
        }
