"""Text to pictures."""

import math
from functools import cache

import torch
from torch import Tensor

from . import memory
from .batches import TOP_P, Batch
from .conditioning import Conditioning
from .errors import ATAError
from .infinity.drawing import guide
from .infinity.transformer import Text
from .model import Model
from .progress import Progress
from .sliders import Sliders


@torch.no_grad()
def generate(
    model: Model,
    conditioning: Conditioning,
    seed: int = 0,
    count: int = 1,
    negative: Conditioning | str | None = None,
    ratio: float = 1.0,
    cfg: float | None = None,
    temperature: float | None = None,
    top_p: float = TOP_P,
    scales: int | None = None,
    as_published: bool = False,
    progress: Progress | None = None,
) -> Tensor:
    """Float RGB in [0, 1], [count, height, width, 3], on the CPU.

    Picture i uses the noise of `seed + i`. `ratio` is height over width and snaps to the nearest of
    Infinity's 15. `cfg`, `temperature` and `scales`, which sets the size, default to the model's.
    `as_published` multiplies directions by their strengths on the tokens, as the paper does.
    """
    cfg = model.release.cfg if cfg is None else cfg
    temperature = model.release.temperature if temperature is None else temperature
    _check_settings(cfg, temperature, top_p)
    conditioning.check_has_text()
    if isinstance(negative, str):
        negative = model.encode(negative) if negative.strip() else None
    quantizer = model.quantizer(ratio, scales)
    branches = 1 + (cfg != 1) + (0 if as_published else len(conditioning.applications))
    bytes_each = memory.sampling_bytes(model, quantizer, branches)
    batch = Batch(model, quantizer, seed, count, bytes_each, progress)
    guidance = Guidance(model, conditioning, negative, cfg, quantizer.schedule.count, as_published)

    def draw(part: slice) -> Tensor:
        noise = batch.noise(part, temperature, top_p)

        def choose(log_odds: Tensor, _: Tensor, scale: int) -> Tensor:
            return guidance.combine(log_odds, scale) > noise[scale]

        return model.to_pictures(batch.draw(part, guidance.texts, choose))

    return torch.cat([draw(part) for part in batch.parts])


class Guidance:
    """The prompts that run side by side at each scale, and how their predictions combine."""

    def __init__(
        self,
        model: Model,
        positive: Conditioning,
        negative: Conditioning | None,
        cfg: float,
        scales: int,
        as_published: bool,
    ) -> None:
        self.cfg = cfg
        self.sliders = Sliders(model, positive, scales)
        self.on_tokens = as_published
        if as_published:
            rows = [self.sliders.as_published()]
        else:
            rows = [[text] * scales for text in self.sliders.branches()]
        if cfg != 1 and negative and negative.prompt.text:
            rows.append(Sliders(model, negative, scales).as_published())
        elif cfg != 1:
            rows.append([model.transformer.unconditional(positive.length, model.device)] * scales)
        stack = cache(Text.stack)
        self.texts = [stack(texts) for texts in zip(*rows, strict=True)]

    def combine(self, log_odds: Tensor, scale: int) -> Tensor:
        branches = log_odds if self.cfg == 1 else log_odds[:-1]
        wanted = sum(() if self.on_tokens else self.sliders.shifts(branches, scale), branches[0])
        return wanted if self.cfg == 1 else guide(wanted, log_odds[-1], self.cfg)


def _check_settings(cfg: float, temperature: float, top_p: float) -> None:
    for name, value in (("cfg", cfg), ("temperature", temperature)):
        if not 0 <= value < math.inf:
            raise ATAError(f"The {name} must be 0 or more, not {value}.")
    if not 0 < top_p <= 1:
        raise ATAError(f"top_p must be above 0 and at most 1, not {top_p}.")
