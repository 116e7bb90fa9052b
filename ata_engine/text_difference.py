"""The paper's training-free baseline: a direction from two prompts alone."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .calibration import calibrate
from .directions import Direction
from .injection import AlignedPrompt
from .model import Model
from .reference import Reference
from .sampling import generate
from .slots import Slot, compare

CALIBRATION_SCALES = 10  # a quarter of the tokens of 13


def text_difference(prompts: Sequence[AlignedPrompt], slots: Sequence[Slot]) -> Tensor:
    """The mean of the specific prompt's slot tokens, minus that of the general prompt's."""
    general, specific = (p.tokens(slot).mean(0) for p, slot in zip(prompts, slots, strict=True))
    return specific - general


@torch.no_grad()
def direction_from_text(model: Model, general_prompt: str, specific_prompt: str) -> Direction:
    """Nothing is trained. The model draws the specific prompt once, to calibrate on."""
    general, specific = model.encode(general_prompt), model.encode(specific_prompt)
    slots = compare(general.prompt, specific.prompt)
    scales = min(model.scales, CALIBRATION_SCALES)
    reference = Reference.read(model, generate(model, specific), None, scales).to(model.device)
    model.host.prepare("transformer")
    prompts = AlignedPrompt(model, general), AlignedPrompt(model, specific)
    vector = text_difference(prompts, slots)
    sized = calibrate(model.transformer, reference, *prompts, slots[0], vector)
    return Direction(
        vector.cpu(),
        "attribute",
        general.prompt.text,
        specific.prompt.text,
        model.name,
        model.fingerprint,
        settings={"method": "text difference"} | sized.settings,
        thumbnail=reference.thumbnail,
        gain=sized.gain,
    )
