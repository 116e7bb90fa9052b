"""Sizes a direction, whose length is an accident of the reference picture and the wording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..directions import AGREEMENT, Settings, Size
from ..errors import ATAError
from ..infinity.transformer import Text
from .contrast import Contrast
from .views import View

GAINS = (2.0**-6, 2.0**6)
HALVINGS = 8  # of that range, which finds the gain to 2%
MOST_VIEWS = 4
MOST_DILUTION = 0.25
# A direction that points partly elsewhere stops at this many times the word's disturbance.
MAX_DISTURBANCE = 1.75
LEAST_REACH = 0.2
# The root mean square of a change in probabilities that is mere rounding.
NO_EFFECT = 1e-6


@dataclass(frozen=True)
class Calibration:
    size: Size
    agreement: float  # cosine between what the direction does and what the word does

    @property
    def settings(self) -> Settings:
        return {AGREEMENT: round(self.agreement, 2)}


def calibrate(contrast: Contrast, views: Sequence[View], vector: Tensor, cure: str) -> Calibration:
    """In both wordings, to see how much a longer prompt drowns the direction."""
    views, tokens = views[:MOST_VIEWS], contrast.pair.general.length
    gain, reach, disturbance = _search(contrast, views, vector, GAINS, HALVINGS)
    if not reach >= LEAST_REACH:
        raise ATAError(
            f"The direction does next to nothing: at best {max(0.0, reach):.0%} of what "
            f'"{contrast.pair.specific.prompt.text}" does in words. {cure}'
        )
    dilution = 0.0
    if longer := contrast.reworded:
        stretch = longer.pair.general.length / tokens
        most = gain * stretch**MOST_DILUTION
        dilution = math.log(_search(longer, views, vector, (gain, most), 4)[0] / gain, stretch)
    return Calibration(Size(gain, tokens, dilution), reach / disturbance)


def first_guess(contrast: Contrast, views: Sequence[View]) -> Tensor:
    """The text difference, at about the word's size. Learning starts here."""
    vector = contrast.text_difference()
    return _search(contrast, views[:1], vector, GAINS, halvings=5)[0] * vector


@torch.no_grad()
def _search(
    contrast: Contrast,
    views: Sequence[View],
    vector: Tensor,
    gains: tuple[float, float],
    halvings: int,
) -> tuple[float, float, float]:
    """The gain at which `vector` moves the bits' probabilities as far as writing the word does.

    With it, how far they then move the word's way and how far in all, where the word is 1.
    """
    transformer = contrast.model.transformer

    def probabilities(text: Text) -> Tensor:
        weighted = [v.probabilities(transformer, text) * v.weights[:, None].sqrt() for v in views]
        return torch.cat(weighted).flatten()

    plain = probabilities(contrast.general.plain)
    word = probabilities(contrast.specific.plain) - plain
    size = word.norm()
    if size.item() < NO_EFFECT * (len(views) * transformer.config.bits) ** 0.5:
        raise ATAError(
            f'The model sees no difference between "{contrast.pair.general.prompt.text}" and '
            f'"{contrast.pair.specific.prompt.text}" Try a plainer or stronger word.'
        )
    low, high = gains
    for _ in range(halvings):
        gain = (low * high) ** 0.5
        moved = (probabilities(contrast.slid(vector, gain)) - plain) / size
        reach, disturbance = (moved @ word / size).item(), moved.norm().item()
        # Reach alone overshoots: some of what points elsewhere is the attribute too.
        too_far = reach * disturbance > 1 or disturbance > MAX_DISTURBANCE
        low, high = (low, gain) if too_far else (gain, high)
    return (low * high) ** 0.5, reach, disturbance
