"""Self-attention's bookkeeping: where the tokens of a pass lie, and what earlier passes left."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from .scales import Grid, Schedule


@dataclass(frozen=True)
class Span:
    """The consecutive scales that one pass through the transformer covers."""

    bounds: list[int]  # where each scale starts among the picture's tokens, then where all end
    rotation: Tensor  # complex, [tokens, 1, 1, head_dim / 2]

    @classmethod
    def of(cls, schedule: Schedule, scales: range, head_dim: int, device: torch.device) -> "Span":
        bounds = [0, *accumulate(schedule.lengths)][scales.start : scales.stop + 1]
        places = [_places(schedule.grids[s], schedule.position_grid, device) for s in scales]
        half = head_dim // 2
        frequencies = 1 / 10000 ** (torch.arange(0, half, 2, device=device) / half)
        angles = (torch.cat(places)[:, :, None] * frequencies).flatten(1)[:, None, None]
        return cls(bounds, torch.complex(angles.cos(), angles.sin()))

    def rotate(self, x: Tensor) -> Tensor:
        pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * self.rotation).flatten(-2)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Takes [batch, heads, tokens, head_dim] and gives [batch, tokens, heads, head_dim].

        A token sees its own scale and all earlier ones. One call per scale says so without a mask,
        which would rule out the fastest kernels.
        """
        first = self.bounds[0]
        parts = [
            F.scaled_dot_product_attention(
                queries[:, :, start - first : end - first],
                keys[:, :, :end],
                values[:, :, :end],
                scale=1.0,
            ).transpose(1, 2)
            for start, end in pairwise(self.bounds)
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def _places(grid: Grid, finest: Grid, device: torch.device) -> Tensor:
    """Each token's row and column on the finest grid, as [tokens, 2]."""
    rows, columns = (
        (torch.arange(size, dtype=torch.float32, device=device) * (full / size)).round()
        for size, full in zip(grid, finest, strict=True)
    )
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij"), -1).flatten(0, 1)


class Cache:
    """One block's keys and values, written in place, so for sampling only.

    It has no room for the last scale: nothing comes after it, and it is 39% of a 1024 px picture.
    """

    def __init__(self, storage: Tensor) -> None:
        self.keys, self.values = storage  # each [batch, heads, capacity, head_dim]

    def extend(self, keys: Tensor, values: Tensor, span: Span) -> tuple[Tensor, Tensor]:
        start, end = span.bounds[0], span.bounds[-1]
        if end > self.keys.shape[2]:
            return torch.cat([self.keys, keys], 2), torch.cat([self.values, values], 2)
        self.keys[:, :, start:end] = keys
        self.values[:, :, start:end] = values
        return self.keys, self.values
