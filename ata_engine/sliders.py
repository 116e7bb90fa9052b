"""What the strengths of a conditioning do to the model's predictions.

Each slider gets a branch of its own, with its direction at strength 1, and strength scales how far
that branch's log-odds lie from the plain prompt's. Unlike a multiple of the direction, this is
linear, can be reversed, and lets sliders add up without crowding each other out of one token.
"""

import math
from functools import cache

from torch import Tensor

from .conditioning import Conditioning
from .infinity.transformer import Text
from .injection import AlignedPrompt
from .model import Model

# Strength levels off towards 2.2, beyond which pictures fall apart.
SOFTNESS = 2.0
# Backwards there is no prediction to move towards, so the model's world ends sooner.
BACKWARDS = 0.4


def levelled(strength: float) -> float:
    """Keeps 0 and 1 as they are."""
    level = math.tanh(strength / SOFTNESS) / math.tanh(1 / SOFTNESS)
    return level if level > 0 else BACKWARDS * level


class Sliders:
    def __init__(self, model: Model, conditioning: Conditioning, scales: int) -> None:
        self.prompt = AlignedPrompt(model, conditioning)
        self.scales = scales
        acting = (a for a in conditioning.applications if any(a.scale_mask.weights(scales)))
        # A fixed order, so that rounding cannot make the order of applying matter.
        self.applied = sorted(acting, key=lambda a: (a.direction.digest, a.slot.words, a.strength))
        rows = [[a.strength * w for w in a.scale_mask.weights(scales)] for a in self.applied]
        self.strengths = [tuple(row[scale] for row in rows) for scale in range(scales)]

    def branches(self) -> list[Text]:
        """The plain prompt, then one per slider."""
        shifted = (self.prompt.shifted([(a.slot, 1.0, a.direction.step)]) for a in self.applied)
        return [self.prompt.plain, *shifted]

    def shifts(self, log_odds: Tensor, scale: int) -> list[Tensor]:
        """What each slider adds to the plain log-odds, given those of `branches`."""
        return [
            levelled(strength) * (branch - log_odds[0])
            for strength, branch in zip(self.strengths[scale], log_odds[1:], strict=True)
        ]

    def as_published(self) -> list[Text]:
        """The paper's one prompt per scale, with every direction times its strength on the tokens.

        Scales with equal strengths share one object.
        """

        @cache
        def shifted(strengths: tuple[float, ...]) -> Text:
            pairs = zip(self.applied, strengths, strict=True)
            return self.prompt.shifted([(a.slot, s, a.direction.step) for a, s in pairs])

        return [shifted(strengths) for strengths in self.strengths]
