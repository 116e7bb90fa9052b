"""A picture to learn from, as bits, and the loss of predicting them."""

import hashlib
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from . import memory, pictures
from .errors import ATAError
from .infinity.scales import Schedule
from .infinity.transformer import Text, Transformer
from .model import Model


@dataclass(frozen=True)
class Reference:
    """Its tensors are on the CPU, and cover the scales that are learned from."""

    schedule: Schedule
    inputs: list[Tensor]  # per scale, [1, 1, tokens, bits]
    bits: Tensor  # 0.0 or 1.0, [tokens, bits]
    weights: Tensor  # [tokens], summing to 1
    thumbnail: Tensor
    digest: str

    @classmethod
    def read(
        cls, model: Model, image: Tensor, mask: Tensor | None, scales: int | None
    ) -> "Reference":
        """The picture is encoded at the model's native size, whatever `scales` is."""
        image = pictures.checked(image)
        if len(image) != 1:
            raise ATAError(f"Learning takes one picture and got {len(image)}. Pick one of them.")
        ratio = image.shape[1] / image.shape[2]
        quantizer, schedule = model.quantizer(ratio), model.quantizer(ratio, scales).schedule
        size = model.pixel_size(quantizer)
        weights = _token_weights(schedule, None if mask is None else _fit_mask(mask, image, size))
        image = pictures.crop_to_fit(image, size)
        model.host.prepare("vae", memory=memory.vae_bytes(model, quantizer, itemsize=4))
        pyramid = quantizer.quantize(model.to_latent(image))
        return cls(
            schedule,
            [tokens[None] for tokens in pyramid.inputs[: schedule.count]],
            torch.cat(pyramid.bits[: schedule.count], 1)[0].float(),
            weights,
            pictures.thumbnail(image),
            hashlib.sha256(pictures.to_bytes(image).numpy().tobytes()).hexdigest()[:16],
        )

    def to(self, device: torch.device) -> "Reference":
        inputs = [tokens.to(device) for tokens in self.inputs]
        bits, weights = self.bits.to(device), self.weights.to(device)
        return Reference(self.schedule, inputs, bits, weights, self.thumbnail, self.digest)

    def loss(self, transformer: Transformer, text: Text) -> Tensor:
        """Infinity's own cross-entropy, under teacher forcing."""
        log_odds = transformer(self.inputs, transformer.read(text), self.schedule, recompute=True)
        losses = F.binary_cross_entropy_with_logits(log_odds[0, 0], self.bits, reduction="none")
        return losses.mean(1) @ self.weights


def _fit_mask(mask: Tensor, image: Tensor, size: tuple[int, int]) -> Tensor:
    if mask.ndim not in (2, 3) or mask.numel() != mask.shape[-2] * mask.shape[-1]:
        raise ATAError(f"The mask must be one [height, width] picture, not {list(mask.shape)}.")
    mask = mask.detach().to("cpu", torch.float32).reshape(1, *mask.shape[-2:], 1)
    mask = pictures.crop_to_fit(pictures.resize(mask, (image.shape[1], image.shape[2])), size)
    if not mask.max() > 0:
        raise ATAError("The mask is empty. Paint over the subject, or disconnect the mask.")
    return mask[None, ..., 0]


def _token_weights(schedule: Schedule, mask: Tensor | None) -> Tensor:
    """As in Infinity's training, a token counts 1/√(tokens in its scale)."""
    mask = torch.ones(1, 1, 1, 1) if mask is None else mask
    weights = torch.cat(
        [
            F.interpolate(mask, grid, mode="area").flatten() * length**-0.5
            for grid, length in zip(schedule.grids, schedule.lengths, strict=True)
        ]
    )
    return weights / weights.sum()
