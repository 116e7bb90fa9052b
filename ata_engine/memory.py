"""The bytes that each job needs beside the weights, counted from shapes."""

from .infinity.bits import Quantizer
from .model import Model


def _block_bytes(model: Model) -> int:
    """The most that one block holds at once, per token."""
    config, size = model.transformer.config, model.transformer.products.itemsize
    return max(
        26 * config.width + 4 * config.width * size, 12 * config.width + 2 * config.hidden * size
    )


def sampling_bytes(model: Model, quantizer: Quantizer, prompts: int) -> int:
    """For one picture."""
    config, lengths = model.transformer.config, quantizer.schedule.lengths
    key_and_value = 2 * config.width * model.transformer.products.itemsize
    cache = key_and_value * (config.depth * sum(lengths[:-1]) + sum(lengths))
    return prompts * (cache + lengths[-1] * _block_bytes(model))


def editing_bytes(model: Model, quantizer: Quantizer, prompts: int) -> int:
    """For one picture. The source is encoded in float32 first."""
    return max(sampling_bytes(model, quantizer, prompts), vae_bytes(model, quantizer, itemsize=4))


def learning_bytes(model: Model, tokens: int) -> int:
    """One prompt at a time: every block's input, and one block recomputed with its gradients."""
    config = model.transformer.config
    return tokens * (4 * config.width * config.depth + 3 * _block_bytes(model))


def vae_bytes(model: Model, quantizer: Quantizer, itemsize: int) -> int:
    """For one picture. The peak is at full size, where a few feature maps are alive at once."""
    height, width = model.pixel_size(quantizer)
    return 4 * max(model.vae.config.widths[:2]) * height * width * itemsize
