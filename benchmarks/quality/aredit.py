"""AREdit's rule: keep the first scales, and redraw a source bit only where it became unlikely."""

import torch
from torch import Tensor

import ata_engine as ata
from ata_engine.batches import Batch
from ata_engine.sampling import Guidance

KEPT_SCALES = 2
FALL = 0.2


@torch.no_grad()
def aredit(
    model: ata.Model, sources: Tensor, plain: ata.Conditioning, edited: ata.Conditioning, seed: int
) -> Tensor:
    quantizer, cfg = model.quantizer_for(sources), model.release.cfg
    batch = Batch(model, quantizer, seed, len(sources), (2, plain.length), False, None, True)
    before, after = (Guidance(model, c, None, cfg, model.scales, True) for c in (plain, edited))

    def edit(part: slice) -> Tensor:
        kept = [b.to(model.device) for b in quantizer.quantize(model.to_latent(sources[part])).bits]
        noise, chances = batch.noise(part, model.release.temperature), []

        def chance(log_odds: Tensor, scale: int) -> Tensor:
            return torch.where(kept[scale], log_odds, -log_odds).sigmoid()

        def record(log_odds: Tensor, _: Tensor, scale: int) -> Tensor:
            chances.append(chance(before.combine(log_odds, scale), scale))
            return kept[scale]

        def choose(log_odds: Tensor, _: Tensor, scale: int) -> Tensor:
            guided = after.combine(log_odds, scale)
            redraw = (chances[scale] - chance(guided, scale) > FALL) & (scale >= KEPT_SCALES)
            return torch.where(redraw, guided > noise[scale], kept[scale])

        batch.draw(part, before.texts(), record)
        return model.to_pictures(batch.draw(part, after.texts(), choose))

    return torch.cat([edit(part) for part in batch.parts])
