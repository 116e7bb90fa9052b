"""A direction from two prompts alone, tried on pictures that the model draws itself."""

from typing import Literal, get_args

import torch

from .. import pictures
from ..directions import Direction
from ..errors import ATAError
from ..model import Model
from ..progress import Progress
from ..sampling import generate
from .attributes import MOST_STEPS
from .calibration import calibrate, first_guess
from .contrast import PromptPair, survey
from .fitting import LEARNING_RATE, Pace, fit
from .reference import References

Method = Literal["matching", "difference"]


@torch.inference_mode(False)
@torch.enable_grad()
def direction_from_text(
    model: Model,
    general_prompt: str,
    specific_prompt: str,
    method: Method = "matching",
    seed: int = 0,
    progress: Progress | None = None,
) -> Direction:
    """The "matching" method trains the direction to predict what the specific prompt predicts.

    "difference" is the paper's baseline, which only subtracts the prompts' tokens.
    """
    if method not in get_args(Method):
        raise ATAError(f'There is no method "{method}". Choose "matching" or "difference".')
    pace = Pace.of(None, MOST_STEPS, LEARNING_RATE, seed)
    pair = PromptPair.encode(model, general_prompt, specific_prompt)
    # A slider must both bring the attribute about and carry it on.
    drawn = torch.cat([generate(model, each, seed) for each in (pair.specific, pair.general)])
    references = References.read(model, drawn)
    (contrast,), views = survey(model, [pair], references.views, seed, None)
    vector, settings = contrast.text_difference(), {}
    if method == "matching":
        term = contrast.matching(views, lambda vectors: vectors[0], from_picture=False)
        start, unit = first_guess(contrast, views)[None], contrast.general.unit
        fitted = fit(model, references.views, views, [term], start, unit, pace, progress)
        vector, settings = fitted.vectors[0], fitted.settings
    sized = calibrate(contrast, views, vector, "Try another word, or learn it from a picture.")
    return Direction(
        vector.cpu(),
        "attribute",
        pair.general.prompt.text,
        pair.specific.prompt.text,
        model.name,
        model.fingerprint,
        settings={"method": f"text {method}", **settings, **sized.settings},
        thumbnail=pictures.thumbnail(drawn),
        size=sized.size,
    )
