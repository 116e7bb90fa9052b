"""Sizes a direction, whose length is an accident of the reference picture and the wording."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .infinity.transformer import Text, Transformer
from .injection import AlignedPrompt
from .reference import Reference
from .slots import Slot

GAINS = (2.0**-6, 2.0**6)
HALVINGS = 8  # of that range, which finds the gain to 2%
# A direction that points partly elsewhere stops at this many times the word's disturbance.
MAX_DISTURBANCE = 1.75


@dataclass(frozen=True)
class Calibration:
    gain: float
    agreement: float  # cosine between what the direction does and what the word does

    @property
    def settings(self) -> dict[str, str | int | float]:
        return {"agreement with the word": round(self.agreement, 2)}


@torch.no_grad()
def calibrate(
    transformer: Transformer,
    reference: Reference,
    general: AlignedPrompt,
    specific: AlignedPrompt,
    slot: Slot,
    vector: Tensor,
) -> Calibration:
    """Finds the gain at which `vector` moves the reference's bit probabilities as far the word's
    way as writing the word does."""

    def probabilities(text: Text) -> Tensor:
        weighted = (
            reference.log_odds(transformer, text).sigmoid() * reference.weights[:, None].sqrt()
        )
        return weighted.flatten()

    plain = probabilities(general.plain)
    word = probabilities(specific.plain) - plain
    size = word.norm().clamp_min(1e-12)
    low, high = GAINS
    for _ in range(HALVINGS):
        gain = (low * high) ** 0.5
        moved = (probabilities(general.shifted([(slot, gain, vector)])) - plain) / size
        reach, disturbance = (moved @ word / size).item(), moved.norm().item()
        too_far = reach > 1 or disturbance > MAX_DISTURBANCE
        low, high = (low, gain) if too_far else (gain, high)
    return Calibration((low * high) ** 0.5, reach / max(disturbance, 1e-12))
