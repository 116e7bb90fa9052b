"""The two reconstructions of one picture that an attribute direction is the difference of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from . import figures, memory
from .calibration import calibrate
from .delta_mod import DeltaMod, residual_tokens
from .directions import Direction, Kind
from .errors import ATAError
from .infinity.transformer import Transformer
from .injection import AlignedPrompt
from .model import Model
from .progress import Progress
from .reference import Reference
from .slots import Slot, compare
from .text_difference import text_difference

STEPS = 120
MAX_STEPS = 20_000
LEARNING_RATE = 1e-2


@dataclass(frozen=True)
class DirectionPair:
    general: Direction
    specific: Direction
    losses: tuple[tuple[float, float], ...]  # per step, under the general and the specific prompt

    def loss_plot(self) -> Tensor:
        return _plot(self.losses, len(self.losses))[None]


def _plot(losses: tuple[tuple[float, float], ...], steps: int) -> Tensor:
    general, specific = zip(*losses, strict=True)
    return figures.loss_plot({"general prompt": general, "specific prompt": specific}, steps)[0]


# ComfyUI runs nodes in inference mode, where nothing can be differentiated.
@torch.inference_mode(False)
@torch.enable_grad()
def train_delta_mod(
    model: Model,
    image: Tensor,
    general_prompt: str,
    specific_prompt: str,
    mask: Tensor | None = None,
    steps: int = STEPS,
    scales: int | None = None,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    start_from_words: bool = True,
    progress: Progress | None = None,
) -> DirectionPair:
    """Learns what each prompt lacks to describe `image`. Only Delta-Mod is trained.

    `mask` says where the loss counts. `scales` is how many scales it covers, coarsest first; by
    default all of them. `start_from_words` starts the general direction at the text difference
    and not at zero, from where learning is slower and may miss the attribute.
    """
    if not 1 <= steps <= MAX_STEPS:
        raise ATAError(f"Learn for 1 to {MAX_STEPS} steps, not {steps}.")
    if not 0 < learning_rate < math.inf:
        raise ATAError(f"The learning rate must be above 0, not {learning_rate}.")
    general, specific = model.encode(general_prompt), model.encode(specific_prompt)
    slots = compare(general.prompt, specific.prompt)
    reference = Reference.read(model, image, mask, scales).to(model.device)
    model.host.prepare("transformer", memory=memory.learning_bytes(model, len(reference.bits)))
    prompts = [AlignedPrompt(model, general), AlignedPrompt(model, specific)]

    losses: list[tuple[float, float]] = []
    start = torch.zeros(2, model.transformer.config.width, device=model.device)
    if start_from_words:
        start[0] = text_difference(prompts, slots)
    run = optimize(model.transformer, reference, prompts, slots, start, steps, learning_rate, seed)
    for loss, vectors in run:
        losses.append((loss[0].item(), loss[1].item()))
        if not math.isfinite(sum(losses[-1])) or not vectors.isfinite().all():
            raise ATAError(f"Learning diverged at step {len(losses)}. Lower the learning rate.")
        if progress:
            progress(len(losses), steps, partial(_plot, tuple(losses), steps))

    attribute = vectors[0] - vectors[1]
    sized = calibrate(model.transformer, reference, prompts[0], prompts[1], slots[0], attribute)

    def direction(vector: Tensor, kind: Kind) -> Direction:
        settings: dict[str, str | int | float] = {
            "method": "Delta-Mod",
            "steps": steps,
            "scales": reference.schedule.count,
            "learning rate": learning_rate,
            "seed": seed,
            "started from words": start_from_words,
            "masked": mask is not None,
        }
        return Direction(
            vector.to("cpu", copy=True),
            kind,
            general.prompt.text,
            specific.prompt.text,
            model.name,
            model.fingerprint,
            reference.digest,
            settings | sized.settings,
            reference.thumbnail,
            sized.gain,
        )

    return DirectionPair(
        direction(vectors[0], "general"), direction(vectors[1], "specific"), tuple(losses)
    )


def optimize(
    transformer: Transformer,
    reference: Reference,
    prompts: list[AlignedPrompt],
    slots: tuple[Slot, ...],
    start: Tensor,
    steps: int,
    learning_rate: float,
    seed: int,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yields each step's losses [prompts] and the directions after it [prompts, width]."""
    aligned = prompts[0].plain.aligned
    # Directions are learned in this unit, so one learning rate serves models of any magnitude.
    unit = aligned.square().mean().sqrt()
    residuals = residual_tokens(reference.bits, reference.schedule)
    config, generator = transformer.config, torch.Generator().manual_seed(seed)
    module = DeltaMod(config.bits, config.width, len(prompts), generator).to(aligned.device)
    optimizer = torch.optim.Adam(module.parameters(), learning_rate)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = learning_rate * min(1.0, 2 * (1 - step / steps))
        optimizer.zero_grad()
        losses = []
        # One prompt at a time halves the peak memory.
        for index, (prompt, slot) in enumerate(zip(prompts, slots, strict=True)):
            text = prompt.shifted([(slot, 1.0, (start + unit * module(residuals))[index])])
            loss = reference.loss(transformer, text)
            loss.backward()
            losses.append(loss.detach())
        optimizer.step()
        with torch.no_grad():
            vectors = start + unit * module(residuals)
        yield torch.stack(losses), vectors
