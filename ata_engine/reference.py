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
    """Its tensors cover the scales that are learned from."""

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
        quantizer, schedule = (
            model.quantizer_for(image),
            model.quantizer_for(image, scales).schedule,
        )
        size = model.pixel_size(quantizer)
        if mask is not None:
            mask = pictures.crop_to_fit(pictures.checked_mask(mask, image)[..., None], size)[..., 0]
        weights = _token_weights(schedule, mask)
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

    def log_odds(self, transformer: Transformer, text: Text) -> Tensor:
        """Under teacher forcing, [tokens, bits]."""
        context = transformer.read(text)
        return transformer(self.inputs, context, self.schedule, recompute=True)[0, 0]

    def loss(self, transformer: Transformer, text: Text) -> Tensor:
        """Infinity's own cross-entropy."""
        log_odds = self.log_odds(transformer, text)
        losses = F.binary_cross_entropy_with_logits(log_odds, self.bits, reduction="none")
        return losses.mean(1) @ self.weights


def _token_weights(schedule: Schedule, mask: Tensor | None) -> Tensor:
    """As in Infinity's training, a token counts 1/√(tokens in its scale)."""
    mask = torch.ones(1, 1, 1, 1) if mask is None else mask[None]
    weights = torch.cat(
        [
            F.interpolate(mask, grid, mode="area").flatten() * length**-0.5
            for grid, length in zip(schedule.grids, schedule.lengths, strict=True)
        ]
    )
    if not weights.any():
        raise ATAError("The mask is empty. Paint over the subject, or disconnect the mask.")
    return weights / weights.sum()
