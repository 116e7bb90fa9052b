"""Text to pictures."""

import math
from functools import cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from . import memory
from .conditioning import Conditioning
from .errors import ATAError
from .infinity.drawing import draw, guide
from .infinity.noise import thresholds
from .infinity.transformer import Text
from .injection import AlignedPrompt
from .model import Model
from .progress import Progress

TOP_P = 0.97
MAX_COUNT = 256
# A larger batch is drawn in parts. Work of this size keeps any GPU busy already.
BATCH_BYTES = 4 << 30
PREVIEW_PIXELS = 256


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
    progress: Progress | None = None,
) -> Tensor:
    """Float RGB in [0, 1], [count, height, width, 3], on the CPU.

    Picture i uses the noise of `seed + i`. `ratio` is height over width and snaps to the nearest of
    Infinity's 15. `cfg`, `temperature` and `scales`, which sets the size, default to the model's.
    """
    cfg = model.release.cfg if cfg is None else cfg
    temperature = model.release.temperature if temperature is None else temperature
    _check_settings(seed, count, cfg, temperature, top_p)
    if not conditioning.prompt.text:
        raise ATAError("The prompt is empty. Describe the picture.")
    if isinstance(negative, str):
        negative = model.encode(negative) if negative.strip() else None
    quantizer = model.quantizer(ratio, scales)
    schedule = quantizer.schedule

    each = max(
        memory.sampling_bytes(model, quantizer, prompts=1 if cfg == 1 else 2),
        memory.vae_bytes(model, quantizer, model.vae.products.itemsize),
    )
    batch = min(count, max(1, BATCH_BYTES // each))
    model.host.prepare("transformer", "vae", memory=batch * each)
    texts = _texts(model, conditioning, negative, cfg != 1, schedule.count)
    starts = range(0, count, batch)

    def draw_part(part: int, seeds: range) -> Tensor:
        bits = model.transformer.config.bits
        noise = thresholds(seeds, sum(schedule.lengths), bits, temperature, top_p)
        noise_at = noise.to(model.device).split(schedule.lengths, 1)
        finite = []

        def choose(log_odds: Tensor, scale: int) -> Tensor:
            finite.append(log_odds.isfinite().all())
            return guide(log_odds, cfg) > noise_at[scale]

        latents = draw(model.transformer, quantizer, texts, len(seeds), choose)
        for done, latent in enumerate(latents, part * schedule.count + 1):
            if progress:
                progress(done, len(starts) * schedule.count, partial(_preview, model, latent))
        pictures = model.to_pictures(latent)
        if not (torch.stack(finite).all() and pictures.isfinite().all()):
            raise ATAError(
                "The model's numbers overflowed. Lower the strengths; if none is applied, "
                "the model file is damaged."
            )
        return pictures

    seeds = range(seed, seed + count)
    return torch.cat([draw_part(i, seeds[start : start + batch]) for i, start in enumerate(starts)])


def _check_settings(seed: int, count: int, cfg: float, temperature: float, top_p: float) -> None:
    if seed < 0:
        raise ATAError(f"The seed must be 0 or more, not {seed}.")
    if not 1 <= count <= MAX_COUNT:
        raise ATAError(f"Ask for 1 to {MAX_COUNT} pictures at a time, not {count}.")
    for name, value in (("cfg", cfg), ("temperature", temperature)):
        if not 0 <= value < math.inf:
            raise ATAError(f"The {name} must be 0 or more, not {value}.")
    if not 0 < top_p <= 1:
        raise ATAError(f"top_p must be above 0 and at most 1, not {top_p}.")


def _texts(
    model: Model, positive: Conditioning, negative: Conditioning | None, guided: bool, scales: int
) -> list[Text]:
    """The prompts of each scale. Scales with equal strengths share one object."""
    branches = [_per_scale(model, positive, scales)]
    if guided and negative and negative.prompt.text:
        branches.append(_per_scale(model, negative, scales))
    elif guided:
        branches.append([model.transformer.unconditional(positive.length, model.device)] * scales)
    stack = cache(Text.stack)
    return [stack(texts) for texts in zip(*branches, strict=True)]


def _per_scale(model: Model, conditioning: Conditioning, scales: int) -> list[Text]:
    prompt = AlignedPrompt(model, conditioning)
    # A fixed order, so that rounding cannot make the order of applying matter.
    applied = sorted(conditioning.applications, key=lambda a: (a.direction.digest, a.strength))
    weights = [application.scale_mask.weights(scales) for application in applied]

    @cache
    def shifted(at_scale: tuple[float, ...]) -> Text:
        pairs = zip(applied, at_scale, strict=True)
        return prompt.shifted([(a.slot, a.strength * w, a.direction.vector) for a, w in pairs])

    return [shifted(tuple(row[scale] for row in weights)) for scale in range(scales)]


def _preview(model: Model, latent: Tensor) -> Tensor:
    """Decodes a shrunken latent: at 1024 px that is a sixteenth of the work."""
    shrink = PREVIEW_PIXELS / (max(latent.shape[2:]) * model.vae.config.stride)
    small = F.interpolate(latent[:1], scale_factor=min(1.0, shrink), mode="bilinear")
    return model.to_pictures(small)[0]
