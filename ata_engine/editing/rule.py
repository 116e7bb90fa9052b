"""How an edit chooses each scale's codes.

A code is a bit as -1 or 1, and may lie between. The source's codes are moved by the change in what
the model expects, pulled back to the source outside the region of the edit, and drawn afresh where
the picture has changed so much that its old detail would be a ghost. Sizes are in codes, which
mean the same on every model.
"""

import torch
from torch import Tensor

from ..infinity.bits import Quantizer
from ..sliders import Sliders
from . import maps
from .source import Source

GUIDANCE = 2.3  # as cfg does for a written word
LAYOUT_SCALES = 2  # 1 x 1 and 2 x 2, which move only for a change as large as day to night
LAYOUT_CHANGE = (0.4, 1.0)
FIRST_FRESH_SCALE = 3
LARGEST_CODE = 1.5

# Shares of the strongest change in the picture, at the default `keep` of 0.5.
LET_GO = (0.35, 0.7)
REGION = (0.25, 0.5)
# An edit is global if even the calmest fifth of the picture changes by this much.
EVERYWHERE = (0.5, 1.0)
# Detail is stale where the model now expects something else, or where the picture has moved.
STALE_EXPECTATION = (0.1, 0.4)
STALE_PICTURE = (0.6, 1.4)


class Rule:
    def __init__(
        self,
        source: Source,
        quantizer: Quantizer,
        sliders: Sliders,
        noise: tuple[Tensor, ...],
        keep: float,
        mask: Tensor | None,
    ) -> None:
        self.source, self.sliders, self.noise, self.mask = source, sliders, noise, mask
        self.schedule = quantizer.schedule
        self.to_codes = quantizer.channels**0.5
        self.tightness = max(2 * keep, 1e-3)
        if mask is None:
            by_subject = {a.slot.subject: a.slot for a in sliders.applied}
            found = {subject: source.territory(slot) for subject, slot in by_subject.items()}
            self.territories = [found[a.slot.subject] for a in sliders.applied]
        else:
            self.territories = [mask] * len(sliders.applied)
        self.allowed = torch.stack(self.territories).amax(0)
        self.everywhere = self.allowed.new_zeros(len(self.allowed), 1, 1, 1)
        self.redrawn = torch.zeros_like(source.total[:, :1])

    def choose(self, log_odds: Tensor, inputs: Tensor, scale: int) -> Tensor:
        grid = self.schedule.grids[scale]
        wanted = log_odds[0] + GUIDANCE * self._shift(log_odds, scale)
        change = (wanted / 2).tanh() - (self.source.log_odds[scale] / 2).tanh()
        surprise = change.square().mean(2, keepdim=True).sqrt()
        codes = self.source.bits[scale] * 2.0 - 1
        if scale < LAYOUT_SCALES:
            return (codes + change * maps.ramp(surprise / self.tightness, LAYOUT_CHANGE) + 1) / 2

        moved = (inputs - self.source.inputs[scale]) * self.to_codes
        if scale == LAYOUT_SCALES:
            calmest = maps.quantile(maps.size_of(maps.from_tokens(moved, grid), self.schedule), 0.2)
            self.everywhere = maps.ramp(calmest, EVERYWHERE)
        ahead = maps.size_of(maps.from_tokens(moved + change, grid), self.schedule)
        codes = codes + change - moved * (1 - maps.to_tokens(self._region(ahead, LET_GO), grid))

        if scale >= FIRST_FRESH_SCALE:
            # A global change moves every code, yet leaves the shapes where they are.
            displaced = maps.ramp(maps.fill_gaps(ahead), STALE_PICTURE) * (1 - self.everywhere)
            stale = maps.ramp(surprise, STALE_EXPECTATION).maximum(maps.to_tokens(displaced, grid))
            fresh = stale * maps.to_tokens(self._region(ahead, REGION), grid)
            codes = codes.lerp((wanted > self.noise[scale]) * 2.0 - 1, fresh)
            spread = maps.resize(maps.from_tokens(fresh, grid), self.source.latent_grid)
            self.redrawn = self.redrawn.maximum(spread)
        return (codes.clamp(-LARGEST_CODE, LARGEST_CODE) + 1) / 2

    def final_region(self, latent: Tensor) -> Tensor:
        return self._region(maps.size_of(latent - self.source.total, self.schedule), REGION)

    def _shift(self, log_odds: Tensor, scale: int) -> Tensor:
        shifts = self.sliders.shifts(log_odds, scale)
        if scale >= LAYOUT_SCALES:
            grid = self.schedule.grids[scale]
            places = (maps.to_tokens(self._widened(each), grid) for each in self.territories)
            shifts = [shift * place for shift, place in zip(shifts, places, strict=True)]
        return torch.stack(shifts).sum(0)

    def _region(self, change: Tensor, shares: tuple[float, float]) -> Tensor:
        if self.mask is not None:
            return self.mask
        change = maps.fill_gaps(change * self.allowed)
        found = maps.ramp(change / maps.peak(change) / self.tightness, shares)
        return self._widened(found * self.allowed)

    def _widened(self, cells: Tensor) -> Tensor:
        return cells if self.mask is not None else cells.maximum(self.everywhere)
