"""Model files with the released names and shapes, made without any download."""

import json
import math
import struct
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from parity import seeded

PARITY = Path(seeded.__file__).parent


def manifest(name):
    return json.loads((PARITY / "manifests" / f"{name}.json").read_bytes())


def seeded_weights(shapes):
    return {key: seeded.weight(key, shape) for key, shape in shapes.items()}


def hollow_weights(shapes):
    """Any size, and a few bytes on disk."""
    return {key: torch.zeros(()).expand(shape) for key, shape in shapes.items()}


def write_transformer(path, name, weights=seeded_weights):
    torch.save(weights(manifest(name)), path)
    return path


def write_vae(path, name, weights=seeded_weights):
    torch.save({"vae": weights(manifest(name)), "step": 7, "opt_vae": {"state": {}}}, path)
    return path


def write_sparse_shards(folder, name, count):
    """Real safetensors shards whose contents are a hole in the file."""
    folder.mkdir()
    entries, index = list(manifest(name).items()), {}
    for shard in range(count):
        file = folder / f"model-{shard + 1:05}-of-{count:05}.safetensors"
        header, end = {}, 0
        for key, shape in entries[
            shard * len(entries) // count : (shard + 1) * len(entries) // count
        ]:
            start, end = end, end + 4 * math.prod(shape)
            header[key] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
            index[key] = file.name
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        with file.open("wb") as stream:
            stream.write(struct.pack("<Q", len(text)) + text)
            stream.truncate(8 + len(text) + end)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
    return folder


def t5_shapes(width, depth=1, heads=2, hidden=64):
    inner, last = 64 * heads, "encoder.final_layer_norm.weight"
    shapes = {"shared.weight": [128, width], last: [width]}
    shapes["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = [32, heads]
    for block in range(depth):
        layers = {
            **{f"0.SelfAttention.{name}": [inner, width] for name in "qkv"},
            "0.SelfAttention.o": [width, inner],
            **{f"1.DenseReluDense.wi_{index}": [hidden, width] for index in (0, 1)},
            "1.DenseReluDense.wo": [width, hidden],
            **{f"{index}.layer_norm": [width] for index in (0, 1)},
        }
        shapes |= {f"encoder.block.{block}.layer.{k}.weight": v for k, v in layers.items()}
    return shapes


def write_text_encoder(folder, width):
    """A one-block T5 that reads letter by letter."""
    folder.mkdir(parents=True)
    save_file(seeded_weights(t5_shapes(width)), folder / "model.safetensors")
    letters = ["<pad>", "</s>", "<unk>", "▁", *map(chr, range(33, 127))]
    tokenizer = Tokenizer(models.Unigram([(letter, -1.0) for letter in letters], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def write_small_model(folder):
    """The arguments of `ata.load` for a small seeded model that draws 96 px."""
    return {
        "path": write_transformer(folder / "small.pth", "small"),
        "vae": write_vae(folder / "small_vae.pth", "small_vae_d16"),
        "text_encoder": write_text_encoder(folder / "t5", 512),
        "scales": 4,
    }


def write_2b(folder, weights):
    """The 2B model as it lies in a user's folder."""
    write_vae(folder / "infinity_vae_d32reg.pth", "vae_d32", weights)
    write_text_encoder(folder / "flan-t5-xl", 2048)
    return write_transformer(folder / "infinity_2b_reg.pth", "infinity_2b", weights)
