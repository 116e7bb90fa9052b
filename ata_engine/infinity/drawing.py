"""The one loop over scales."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from torch import Tensor

from .bits import Quantizer
from .transformer import Text, Transformer

# From the log-odds [prompts, pictures, tokens, bits], the scale's inputs and its number, to its
# bits [pictures, tokens, bits].
Choose = Callable[[Tensor, Tensor, int], Tensor]


def draw(
    transformer: Transformer,
    quantizer: Quantizer,
    texts: list[Text],
    pictures: int,
    choose: Choose,
    caches_in_ram: int = 0,
) -> Iterator[Tensor]:
    """Yields the latent after each scale. All of a scale's prompts see the same pictures.

    `texts` has an entry for each scale to draw. Where one repeats, it is not read again.
    """
    schedule, device = replace(quantizer.schedule, count=len(texts)), texts[0].pooled.device
    caches = transformer.new_caches(
        schedule, len(texts[0].pooled) * pictures, device, caches_in_ram
    )
    total = quantizer.empty(pictures, device)
    for scale, text in enumerate(texts):
        if scale == 0 or text is not texts[scale - 1]:
            context = transformer.read(text)
        inputs = quantizer.inputs(total, scale)
        log_odds = transformer([inputs[None]], context, schedule, scale, caches)
        total = quantizer.add(total, choose(log_odds, inputs, scale), scale)
        yield total


def guide(wanted: Tensor, unwanted: Tensor, cfg: float) -> Tensor:
    return unwanted.lerp(wanted, cfg)
