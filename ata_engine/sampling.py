"""Text to pictures."""

import math

import torch
from torch import Tensor

from .batches import TOP_P, Batch
from .conditioning import Conditioning
from .errors import ATAError
from .infinity.drawing import guide
from .infinity.transformer import Text
from .model import Model
from .progress import Progress
from .sliders import Sliders, side_by_side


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
    draft: bool = False,
    progress: Progress | None = None,
) -> Tensor:
    """Float RGB in [0, 1], [count, height, width, 3], on the CPU.

    Picture i uses the noise of `seed + i`. `ratio` is height over width and snaps to the nearest of
    Infinity's 15. `cfg`, `temperature` and `scales`, which sets the size, default to the model's.
    `as_published` multiplies directions by their strengths on the tokens, as the paper does.
    A `draft` is the same picture without its finest scales, for a fraction of the work.
    """
    cfg = model.release.cfg if cfg is None else cfg
    temperature = model.release.temperature if temperature is None else temperature
    _check_settings(cfg, temperature, top_p)
    conditioning.check_has_text()
    if isinstance(negative, str):
        negative = model.encode(negative) if negative.strip() else None
    quantizer = model.quantizer(ratio, scales)
    guidance = Guidance(model, conditioning, negative, cfg, quantizer.schedule.count, as_published)
    longest = max(conditioning.length, negative.length if negative else 0)
    batch = Batch(model, quantizer, seed, count, (guidance.prompts, longest), draft, progress)
    texts = guidance.texts()

    def draw(part: slice) -> Tensor:
        noise = batch.noise(part, temperature, top_p)

        def choose(log_odds: Tensor, _: Tensor, scale: int) -> Tensor:
            return guidance.combine(log_odds, scale) > noise[scale]

        return batch.finished(part, model.to_pictures(batch.draw(part, texts, choose)))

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
        self.model, self.cfg, self.as_published = model, cfg, as_published
        self.sliders = Sliders(model, positive, scales)
        has_negative = negative is not None and negative.prompt.text
        self.negative = Sliders(model, negative, scales) if negative and has_negative else None
        self.mixes = not as_published and self.sliders.needs_plain
        self.prompts = 1 + self.mixes * len(self.sliders.applied) + (cfg != 1)

    def texts(self) -> list[Text]:
        sliders = self.sliders
        rows = [sliders.as_published()] if self.as_published else sliders.branches()
        rows = rows if self.mixes else rows[-1:]
        if self.cfg != 1 and self.negative:
            rows.append(self.negative.as_published())
        elif self.cfg != 1:
            length, device = sliders.conditioning.length, self.model.device
            rows.append([self.model.transformer.unconditional(length, device)] * sliders.scales)
        return side_by_side(rows)

    def combine(self, log_odds: Tensor, scale: int) -> Tensor:
        branches = log_odds if self.cfg == 1 else log_odds[:-1]
        wanted = sum(self.sliders.shifts(branches, scale) if self.mixes else (), branches[0])
        return wanted if self.cfg == 1 else guide(wanted, log_odds[-1], self.cfg)


def _check_settings(cfg: float, temperature: float, top_p: float) -> None:
    for name, value in (("cfg", cfg), ("temperature", temperature)):
        if not 0 <= value < math.inf:
            raise ATAError(f"The {name} must be 0 or more, not {value}.")
    if not 0 < top_p <= 1:
        raise ATAError(f"top_p must be above 0 and at most 1, not {top_p}.")
