"""The paper's training-free baseline: a direction from two prompts alone."""

import torch

from .directions import Direction
from .injection import AlignedPrompt
from .model import Model
from .slots import compare


@torch.no_grad()
def direction_from_text(model: Model, general_prompt: str, specific_prompt: str) -> Direction:
    """The mean of the specific prompt's slot tokens, minus that of the general prompt's."""
    general, specific = model.encode(general_prompt), model.encode(specific_prompt)
    general_slot, specific_slot = compare(general.prompt, specific.prompt)
    model.host.prepare("transformer")
    start = AlignedPrompt(model, general).tokens(general_slot).mean(0)
    end = AlignedPrompt(model, specific).tokens(specific_slot).mean(0)
    return Direction(
        (end - start).cpu(),
        "attribute",
        general.prompt.text,
        specific.prompt.text,
        model.name,
        model.fingerprint,
        settings={"method": "text difference"},
    )
