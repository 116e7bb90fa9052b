"""The picture being edited, as the model sees it. Nothing here depends on a strength."""

from dataclasses import replace
from typing import NamedTuple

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


class Place(NamedTuple):
    body: Tensor  # 1 where the subject is most surely
    territory: Tensor  # 0 around the other things that the prompt names, and 1 elsewhere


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

    def locate(self, slot: Slot) -> Place:
        """A thing is where predictions change most when its word is hidden."""
        own = self._claim(slot.subject_tokens)
        body = own / maps.peak(own)
        own, rival = (
            maps.blur(maps.blur(c, 5), 5) for c in (own, self._claim(other_subjects(slot)))
        )
        own = own + FAINTEST_CLAIM * maps.peak(own)
        return Place(body, maps.ramp(own / (own + rival), OWN_SHARE))

    def _claim(self, tokens: list[int]) -> Tensor:
        count = min(LOCATING_SCALES.stop, self.schedule.count)
        if not tokens or count <= LOCATING_SCALES.start:
            return self.total.new_zeros(len(self.total), 1, *maps.grid_of(self.schedule))
        presence = torch.ones(self.prompt.aligned.shape[:2])
        presence[:, tokens] = 0
        hidden = replace(self.prompt, presence=presence.to(self.total))
        without = self._predict(hidden, count)
        changes = (
            maps.from_tokens(
                without[s].sigmoid() - self.log_odds[s].sigmoid(), self.schedule.grids[s]
            )
            for s in range(LOCATING_SCALES.start, count)
        )
        claim = torch.stack([maps.size_of(change, self.schedule) for change in changes]).mean(0)
        # A word such as "room" matters a little everywhere, and so claims no place.
        return (claim - maps.median(claim)).clamp_min(0)

    def _predict(self, prompt: Text, scales: int) -> tuple[Tensor, ...]:
        inputs = [tokens[None] for tokens in self.inputs[:scales]]
        log_odds = self.transformer(inputs, self.transformer.read(prompt), self.schedule)
        return log_odds[0].split(self.schedule.lengths[:scales], 1)
