"""What sampling and editing share around the loop over scales: parts, noise and reports."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from . import memory
from .errors import ATAError
from .infinity.bits import Quantizer
from .infinity.drawing import Choose, draw
from .infinity.noise import thresholds
from .infinity.transformer import Text
from .model import Model
from .previews import sketcher
from .progress import Progress

TOP_P = 0.97
MAX_COUNT = 256


def check_finite(finite: Tensor) -> None:
    if not finite:
        raise ATAError(
            "The model's numbers overflowed. Lower the strengths; if that does not help, "
            "the model's file is damaged."
        )


class Batch:
    """Making one brings the transformer and the VAE to their devices."""

    def __init__(
        self,
        model: Model,
        quantizer: Quantizer,
        seed: int,
        count: int,
        prompts: tuple[int, int],
        draft: bool,
        progress: Progress | None,
        encodes: bool = False,
    ) -> None:
        """`prompts` is how many run side by side, and the tokens of the longest."""
        if seed < 0:
            raise ATAError(f"The seed must be 0 or more, not {seed}.")
        if not 1 <= count <= MAX_COUNT:
            raise ATAError(f"Ask for 1 to {MAX_COUNT} pictures at a time, not {count}.")
        self.model, self.quantizer, self.progress = model, quantizer, progress
        self.seeds = range(seed, seed + count)
        self.scales = quantizer.schedule.draft_count if draft else quantizer.schedule.count
        plan = memory.plan(model, quantizer, self.scales, count, *prompts, encodes)
        self.parts = [slice(start, start + plan.size) for start in range(0, count, plan.size)]
        self.caches_in_ram = plan.caches_in_ram
        model.host.prepare("transformer", "vae", memory=plan.bytes)
        # Before the caches take their room.
        self.sketch = sketcher(model) if progress else None

    def noise(self, part: slice, temperature: float, top_p: float = TOP_P) -> tuple[Tensor, ...]:
        """Per scale."""
        lengths, bits = self.quantizer.schedule.lengths, self.model.transformer.config.bits
        noise = thresholds(self.seeds[part], sum(lengths), bits, temperature, top_p)
        return noise.to(self.model.device).split(lengths, 1)

    def draw(self, part: slice, texts: list[Text], choose: Choose) -> Tensor:
        """The finished latents."""
        # Reading a flag waits for the device. A preview does too; without one it is read last.
        finite: list[Tensor] = []

        def checked(log_odds: Tensor, inputs: Tensor, scale: int) -> Tensor:
            finite.append(log_odds.isfinite().all())
            return choose(log_odds, inputs, scale)

        pictures = len(self.seeds[part])
        transformer, texts = self.model.transformer, texts[: self.scales]
        latents = draw(transformer, self.quantizer, texts, pictures, checked, self.caches_in_ram)
        for done, latent in enumerate(latents, 1):
            if self.sketch or done == self.scales:
                check_finite(torch.stack(finite).all())
            if self.sketch:
                self._report(part, done, partial(self.sketch, latent))
        return latent

    def finished(self, part: slice, pictures: Tensor) -> Tensor:
        """Decoding is a part's last step."""
        self._report(part, self.scales + 1, lambda: pictures[0])
        return pictures

    def _report(self, part: slice, done: int, preview: Callable[[], Tensor]) -> None:
        if self.progress:
            steps = self.scales + 1
            self.progress(self.parts.index(part) * steps + done, len(self.parts) * steps, preview)
