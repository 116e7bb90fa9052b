"""The two reconstructions of a picture that an attribute direction is the difference of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import torch
from torch import Tensor

from .. import pictures
from ..directions import Direction, Kind, Settings, subtract
from ..errors import ATAError
from ..model import Model
from ..progress import Progress
from .calibration import calibrate, first_guess
from .contrast import Contrast, PromptPair, survey
from .fitting import LEARNING_RATE, History, Pace, Term, fit
from .reference import References
from .strip import before_and_after
from .views import View

Recipe = Literal["fast", "paper"]

MOST_STEPS = 64
PAPER_STEPS = 500
MAX_CONCEPTS = 4


@dataclass(frozen=True)
class DirectionPair:
    general: Direction
    specific: Direction
    history: History = field(repr=False)
    model: Model = field(repr=False)

    @property
    def attribute(self) -> Direction:
        return subtract(self.general, self.specific)

    def loss_plot(self) -> Tensor:
        return self.history.plot()

    def strip(self) -> Tensor:
        """Draws a small before and after."""
        return before_and_after(self.model, [self.attribute])


def train_delta_mod(
    model: Model,
    image: Tensor,
    general_prompt: str,
    specific_prompt: str,
    mask: Tensor | None = None,
    steps: int | None = None,
    scales: int | None = None,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    recipe: Recipe = "fast",
    progress: Progress | None = None,
) -> DirectionPair:
    """Learns what each prompt lacks to describe `image`, a picture or a batch of them.

    `mask` says where the loss counts. By default learning picks its own `scales`, coarsest first,
    and stops when it has converged. The "paper" `recipe` takes 500 steps on every token.
    """
    options = (mask, steps, scales, learning_rate, seed, recipe, progress)
    return learn_attributes(model, image, general_prompt, [specific_prompt], *options)[0]


# ComfyUI runs nodes in inference mode, where nothing can be differentiated.
@torch.inference_mode(False)
@torch.enable_grad()
def learn_attributes(
    model: Model,
    image: Tensor,
    general_prompt: str,
    specific_prompts: Sequence[str],
    mask: Tensor | None = None,
    steps: int | None = None,
    scales: int | None = None,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    recipe: Recipe = "fast",
    progress: Progress | None = None,
) -> list[DirectionPair]:
    """As `train_delta_mod`, with one Delta-Mod for several attributes of the picture."""
    if recipe not in get_args(Recipe):
        raise ATAError(f'There is no recipe "{recipe}". Choose "fast" or "paper".')
    if isinstance(specific_prompts, str) or not 1 <= len(specific_prompts) <= MAX_CONCEPTS:
        raise ATAError(f"List 1 to {MAX_CONCEPTS} specific prompts, one for each attribute.")
    fast = recipe == "fast"
    if steps is None and not fast:
        steps = PAPER_STEPS
    pace = Pace.of(steps, MOST_STEPS, learning_rate, seed)
    pairs = [PromptPair.encode(model, general_prompt, each) for each in specific_prompts]
    references = References.read(model, image, mask, scales)
    contrasts, views = survey(model, pairs, references.views, seed, scales)
    views = views if fast else references.views

    start = torch.zeros(2 * len(pairs), model.transformer.config.width, device=model.device)
    terms = []
    for index, contrast in enumerate(contrasts):
        terms += _reconstructions(contrast, views, 2 * index)
        if fast:
            start[2 * index] = first_guess(contrast, views)
            terms.append(_matching(contrast, views, 2 * index))
    unit = contrasts[0].general.unit
    fitted = fit(model, references.views, views, terms, start, unit, pace, progress)
    settings: Settings = {"method": f"Delta-Mod, {recipe}", "pictures": len(references.views)}

    def pair_for(contrast: Contrast, general: Tensor, specific: Tensor) -> DirectionPair:
        cure = "Try a picture that shows it more clearly, another word, or more steps."
        sized = calibrate(contrast, views, general - specific, cure)

        def direction(vector: Tensor, kind: Kind) -> Direction:
            return Direction(
                vector.to("cpu", copy=True),
                kind,
                contrast.pair.general.prompt.text,
                contrast.pair.specific.prompt.text,
                model.name,
                model.fingerprint,
                references.digest,
                {**settings, **fitted.settings, "masked": mask is not None, **sized.settings},
                pictures.thumbnail(references.pictures),
                sized.size,
            )

        both = direction(general, "general"), direction(specific, "specific")
        return DirectionPair(*both, fitted.history, model)

    return [pair_for(c, *two) for c, two in zip(contrasts, fitted.vectors.split(2), strict=True)]


def _reconstructions(contrast: Contrast, views: list[View], first: int) -> list[Term]:
    """`first` is the general direction's place among the vectors; the specific one follows."""
    general, specific = contrast.general_slot.tokens, contrast.specific_slot.tokens
    bits = [view.bits for view in views]
    return [
        Term("general", lambda v, _: contrast.general.shifted([(general, 1.0, v[first])]), bits),
        Term(
            "specific", lambda v, _: contrast.specific.shifted([(specific, 1, v[first + 1])]), bits
        ),
    ]


def _matching(contrast: Contrast, views: list[View], first: int) -> Term:
    return contrast.matching(views, lambda v: v[first] - v[first + 1], from_picture=True)
