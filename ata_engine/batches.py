"""What sampling and editing share around the loop over scales: parts, noise and reports."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from . import memory
from .errors import ATAError
from .infinity.bits import Quantizer
from .infinity.drawing import Choose, draw
from .infinity.noise import thresholds
from .infinity.transformer import Text
from .model import Model
from .progress import Progress

TOP_P = 0.97
MAX_COUNT = 256
# A larger batch is drawn in parts. Work of this size keeps any GPU busy already.
BATCH_BYTES = 4 << 30
PREVIEW_PIXELS = 256


class Batch:
    """Making one brings the transformer and the VAE to their devices."""

    def __init__(
        self,
        model: Model,
        quantizer: Quantizer,
        seed: int,
        count: int,
        bytes_each: int,
        progress: Progress | None,
    ) -> None:
        if seed < 0:
            raise ATAError(f"The seed must be 0 or more, not {seed}.")
        if not 1 <= count <= MAX_COUNT:
            raise ATAError(f"Ask for 1 to {MAX_COUNT} pictures at a time, not {count}.")
        self.model, self.quantizer, self.progress = model, quantizer, progress
        self.seeds = range(seed, seed + count)
        bytes_each = max(
            bytes_each, memory.vae_bytes(model, quantizer, model.vae.products.itemsize)
        )
        size = min(count, max(1, BATCH_BYTES // bytes_each))
        self.parts = [slice(start, start + size) for start in range(0, count, size)]
        model.host.prepare("transformer", "vae", memory=size * bytes_each)

    def noise(self, part: slice, temperature: float, top_p: float = TOP_P) -> tuple[Tensor, ...]:
        """Per scale."""
        lengths, bits = self.quantizer.schedule.lengths, self.model.transformer.config.bits
        noise = thresholds(self.seeds[part], sum(lengths), bits, temperature, top_p)
        return noise.to(self.model.device).split(lengths, 1)

    def draw(self, part: slice, texts: list[Text], choose: Choose) -> Tensor:
        """The finished latents."""
        finite = []

        def checked(log_odds: Tensor, inputs: Tensor, scale: int) -> Tensor:
            finite.append(log_odds.isfinite().all())  # read at the end, to keep the GPU running
            return choose(log_odds, inputs, scale)

        pictures = len(self.seeds[part])
        latents = draw(self.model.transformer, self.quantizer, texts, pictures, checked)
        *_, latent = self._reported(latents, self.parts.index(part))
        if not torch.stack(finite).all():
            raise ATAError(
                "The model's numbers overflowed. Lower the strengths; if none is applied, "
                "the model file is damaged."
            )
        return latent

    def _reported(self, latents: Iterator[Tensor], parts_done: int) -> Iterator[Tensor]:
        scales = self.quantizer.schedule.count
        for done, latent in enumerate(latents, parts_done * scales + 1):
            if self.progress:
                self.progress(done, len(self.parts) * scales, partial(self._preview, latent))
            yield latent

    def _preview(self, latent: Tensor) -> Tensor:
        """Decodes a shrunken latent: at 1024 px that is a sixteenth of the work."""
        shrink = PREVIEW_PIXELS / (max(latent.shape[2:]) * self.model.vae.config.stride)
        small = F.interpolate(latent[:1], scale_factor=min(1.0, shrink), mode="bilinear")
        return self.model.to_pictures(small)[0]
