"""The picture being edited, as the model sees it. Nothing here depends on a strength."""

from dataclasses import replace

import torch
from torch import Tensor

from ..infinity.bits import Quantizer
from ..infinity.transformer import Text
from ..model import Model
from ..slots import Slot, other_subjects
from . import maps

# The 4 x 4 to 12 x 12 grids: fine enough to tell things apart, coarse enough to need the prompt.
LOCATING_SCALES = range(2, 6)
# A thing's claim on a place must reach this share of the named subject's strongest to count.
FAINTEST_CLAIM = 0.03
OWN_SHARE = (0.3, 0.6)


class Source:
    def __init__(self, model: Model, quantizer: Quantizer, pictures: Tensor, prompt: Text) -> None:
        self.transformer, self.schedule, self.prompt = model.transformer, quantizer.schedule, prompt
        pyramid = quantizer.quantize(model.to_latent(pictures))
        self.reconstruction = model.to_pictures(pyramid.total)
        self.latent_grid = quantizer.latent_grid()
        self.total = pyramid.total.to(model.device)
        self.inputs = [tokens.to(model.device) for tokens in pyramid.inputs]
        self.bits = [bits.to(model.device) for bits in pyramid.bits]
        self.log_odds = self._predict(prompt, self.schedule.count)

    def territory(self, slot: Slot) -> Tensor:
        """A map that is 0 around the other things that the prompt names, and 1 elsewhere.

        A thing is where predictions change most when its word is hidden.
        """
        others = other_subjects(slot)
        if not others or self.schedule.count <= LOCATING_SCALES.start:
            return self.total.new_ones(len(self.total), 1, *maps.grid_of(self.schedule))
        own, rival = self._claim(slot.subject_tokens), self._claim(others)
        own = own + FAINTEST_CLAIM * maps.peak(own)
        return maps.ramp(own / (own + rival), OWN_SHARE)

    def _claim(self, tokens: list[int]) -> Tensor:
        presence = torch.ones(self.prompt.aligned.shape[:2])
        presence[:, tokens] = 0
        hidden = replace(self.prompt, presence=presence.to(self.total))
        count = min(LOCATING_SCALES.stop, self.schedule.count)
        without = self._predict(hidden, count)
        changes = (
            maps.from_tokens(
                without[s].sigmoid() - self.log_odds[s].sigmoid(), self.schedule.grids[s]
            )
            for s in range(LOCATING_SCALES.start, count)
        )
        claim = torch.stack([maps.size_of(change, self.schedule) for change in changes]).mean(0)
        # A word such as "room" matters a little everywhere, and so claims no place.
        return maps.blur(maps.blur((claim - maps.quantile(claim, 0.5)).clamp_min(0), 5), 5)

    def _predict(self, prompt: Text, scales: int) -> tuple[Tensor, ...]:
        inputs = [tokens[None] for tokens in self.inputs[:scales]]
        log_odds = self.transformer(inputs, self.transformer.read(prompt), self.schedule)
        return log_odds[0].split(self.schedule.lengths[:scales], 1)
