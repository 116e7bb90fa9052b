"""Finds a named thing in a picture: it is where predictions change most when its word is hidden."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..infinity.scales import Schedule
from ..infinity.transformer import Text, Transformer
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


def predict(
    transformer: Transformer, schedule: Schedule, inputs: Sequence[Tensor], prompt: Text
) -> tuple[Tensor, ...]:
    """The log-odds under teacher forcing. Like `inputs`, per scale [pictures, tokens, bits]."""
    log_odds = transformer([tokens[None] for tokens in inputs], transformer.read(prompt), schedule)
    return log_odds[0].split(schedule.lengths[: len(inputs)], 1)


def locate(
    transformer: Transformer,
    schedule: Schedule,
    inputs: Sequence[Tensor],
    log_odds: Sequence[Tensor],
    prompt: Text,
    slot: Slot,
) -> Place:
    """`log_odds` is what `predict` gives for the same inputs and prompt."""

    def claim(tokens: list[int]) -> Tensor:
        count = min(LOCATING_SCALES.stop, schedule.count)
        if not tokens or count <= LOCATING_SCALES.start:
            return inputs[0].new_zeros(len(inputs[0]), 1, *maps.grid_of(schedule))
        presence = torch.ones(prompt.aligned.shape[:2])
        presence[:, tokens] = 0
        hidden = replace(prompt, presence=presence.to(inputs[0]))
        without = predict(transformer, schedule, inputs[:count], hidden)
        changes = (
            maps.from_tokens(without[s].sigmoid() - log_odds[s].sigmoid(), schedule.grids[s])
            for s in range(LOCATING_SCALES.start, count)
        )
        size = torch.stack([maps.size_of(change, schedule) for change in changes]).mean(0)
        # A word such as "room" matters a little everywhere, and so claims no place.
        return (size - maps.median(size)).clamp_min(0)

    own = claim(slot.subject_tokens)
    body = own / maps.peak(own)
    own, rival = (maps.blur(maps.blur(c, 5), 5) for c in (own, claim(other_subjects(slot))))
    own = own + FAINTEST_CLAIM * maps.peak(own)
    return Place(body, maps.ramp(own / (own + rival), OWN_SHARE))
