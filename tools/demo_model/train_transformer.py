"""Trains the demo's transformer on encoded scenes, with Infinity's own recipe."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ata_engine.infinity.hub import fetch_text_encoder
from ata_engine.infinity.layers import Operations
from ata_engine.infinity.text import TOKENIZER, load_text_encoder, open_text_encoder
from ata_engine.infinity.transformer import Transformer, TransformerConfig
from ata_engine.infinity.vae import VAE

from .optimizer import train
from .scenes import caption, random_scene
from .train_vae import CONFIG as VAE_CONFIG
from .train_vae import QUANTIZER, flip, pixels_of, save

CONFIG = TransformerConfig(
    depth=5, width=128, heads=4, hidden=384, bits=16, text_width=512, pooling_heads=4
)
PROMPT_DROPOUT = 0.1
# Scales and pictures per step. Layout is settled by the fifth scale, at a fifth of the tokens.
CYCLE = [(4, 40), (5, 24), (5, 24), (7, 6)]


@dataclass(frozen=True)
class Examples:
    latents: Tensor
    states: list[Tensor]


@torch.no_grad()
def encode_examples(vae_path: Path, count: int) -> Examples:
    rng = Random(1)
    scenes = [random_scene(rng) for _ in range(count)]
    vae = VAE(VAE_CONFIG, Operations())
    vae.load_state_dict(load_file(vae_path))
    latents = [vae.encoder(pixels_of(scenes[i : i + 8])).half() for i in range(0, count, 8)]

    folder = fetch_text_encoder("google/flan-t5-small")
    cpu = torch.device("cpu")
    t5 = load_text_encoder(open_text_encoder(folder), folder / TOKENIZER, torch.float32, cpu)
    captions = [tuple(t5.tokenize(caption(rng, scene)).ids) for scene in scenes]
    by_length = defaultdict(list)
    for ids in set(captions):
        by_length[len(ids)].append(ids)
    states: dict[tuple[int, ...], Tensor] = {}
    for group in by_length.values():
        encoded = torch.cat([t5(ids).half() for ids in torch.tensor(group).split(64)])
        states.update(zip(group, encoded, strict=True))
    return Examples(torch.cat(latents), [states[ids] for ids in captions])


def _new_transformer() -> Transformer:
    transformer = Transformer(CONFIG, Operations())
    with torch.no_grad():
        for name, parameter in transformer.named_parameters():
            if name.endswith("bias") or "ada_" in name or name == "head.weight":
                parameter.zero_()
            elif name.endswith("scale_mul_1H11"):
                parameter.fill_(2.2)
            elif name.endswith(("cfg_uncond", "pos_start", "lvl_embed.weight", "ca.mat_q")):
                parameter.normal_(std=0.3)
            elif name == "word_embed.weight":
                parameter.normal_(std=0.4)
            if name.endswith("ada_gss"):
                parameter[:, :, :2] = 1  # open gates
    return transformer


def _loss(transformer: Transformer, examples: Examples, scales: int, batch: int) -> Tensor:
    chosen = torch.randint(len(examples.states), (batch,))
    states = pad_sequence([examples.states[i] for i in chosen], batch_first=True).float()
    presence = states.any(-1).float()
    dropped = torch.rand(batch, 1, 1) < PROMPT_DROPOUT
    states = torch.where(dropped, transformer.cfg_uncond[: states.shape[1]], states)
    pyramid = QUANTIZER.quantize(examples.latents[chosen].float(), lambda bits, _: flip(bits, 0.15))

    context = transformer.read(transformer.project(states, presence))
    inputs = [tokens[:, None] for tokens in pyramid.inputs[:scales]]
    log_odds = transformer(inputs, context, QUANTIZER.schedule)[:, 0]
    bits = torch.cat(pyramid.bits[:scales], 1).float()
    losses = F.binary_cross_entropy_with_logits(log_odds, bits, reduction="none").mean((0, 2))
    weights = torch.cat([torch.full((n,), n**-0.5) for n in QUANTIZER.schedule.lengths[:scales]])
    return losses @ weights / weights.sum()


def train_transformer(path: Path, examples: Examples, minutes: float) -> None:
    torch.manual_seed(0)
    transformer = _new_transformer()
    hidden = [
        layer.weight
        for name, layer in transformer.named_modules()
        if isinstance(layer, nn.Linear) and name.startswith(("blocks", "text_proj"))
    ]
    train(
        transformer.parameters(),
        hidden,
        lambda step, _: _loss(transformer, examples, *CYCLE[step % len(CYCLE)]),
        minutes,
        3e-3,
        lambda: save(transformer, path),
    )
