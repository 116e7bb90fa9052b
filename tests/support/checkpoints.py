"""Model files with the released names and shapes, made without any download."""

import json
import math
import struct
from pathlib import Path

import torch

from benchmarks.speed import weights
from parity import seeded

PARITY = Path(seeded.__file__).parent


def manifest(name):
    return json.loads((PARITY / "manifests" / f"{name}.json").read_bytes())


def seeded_weights(shapes):
    return {key: seeded.weight(key, shape) for key, shape in shapes.items()}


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


def write_text_encoder(folder, width):
    """A one-block T5 that reads letter by letter."""
    return weights.write_text_encoder(folder, seeded_weights(weights.t5_shapes(width)))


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
