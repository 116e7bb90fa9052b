import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

import ata_engine as ata
from ata_engine import library

FAT = ata.Direction(
    torch.linspace(-1, 1, 8),
    "attribute",
    "A cat.",
    "A fat cat.",
    "Some model",
    "0123456789abcdef",
    "fedcba9876543210",
    {"method": "Delta-Mod", "steps": 5},
    torch.arange(36, dtype=torch.uint8).view(3, 4, 3),
    gain=1.5,
)
THIN = replace(FAT, vector=-FAT.vector)


@given(
    values=st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1),
    prompt=st.text(),
)
def test_a_direction_comes_back_whole(tmp_path_factory, values, prompt):
    path = tmp_path_factory.getbasetemp() / "round trip.safetensors"
    direction = replace(FAT, vector=torch.tensor(values), specific_prompt=prompt)
    direction.save(path, overwrite=True)
    loaded = ata.Direction.load(path)
    assert torch.equal(loaded.vector, direction.vector) and loaded.card == direction.card
    assert torch.equal(loaded.thumbnail, FAT.thumbnail)


def test_nothing_is_overwritten_unless_asked(tmp_path):
    path = tmp_path / "fat.safetensors"
    FAT.save(path)
    FAT.save(path)
    with pytest.raises(ata.ATAError, match="exists already"):
        THIN.save(path)
    assert ata.Direction.load(path).digest == FAT.digest
    THIN.save(path, overwrite=True)
    assert ata.Direction.load(path).digest == THIN.digest
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    path = tmp_path / "fat.safetensors"
    FAT.save(path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        THIN.save(path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and FAT.is_saved_at(path)


def test_saves_at_once_under_one_name_all_survive(tmp_path):
    directions = [replace(FAT, vector=FAT.vector + index) for index in range(8)]
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda each: library.add(tmp_path, "fat", each), directions))
    assert all(map(ata.Direction.is_saved_at, directions, paths))
    assert [library.add(tmp_path, "fat", direction) for direction in directions] == paths


@pytest.mark.parametrize(
    "name", ["", "../fat", "/fat", "C:\\fat", "a\\..\\..\\b", "CON", "nul.x", "a?", "x" * 300]
)
def test_a_name_cannot_leave_the_library(tmp_path, name):
    with pytest.raises(ata.ATAError, match="cannot name a direction"):
        library.add(tmp_path, name, FAT)


def test_names_as_people_type_them(tmp_path):
    for name in ("太った/v1.5", " 太った\\v1.5.safetensors\n"):
        assert library.add(tmp_path, name, FAT) == tmp_path / "太った" / "v1.5.safetensors"


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({}, {"ata_format": "2"}, "Update ComfyUI-ATA"),
        ({}, None, "may be a LoRA"),
        ({}, {"card": "{"}, "not a sound direction"),
        ({}, {"card": '{"kind": "attribute"}'}, "incomplete"),
        ({"vector": torch.tensor([float("inf")])}, {}, "not finite"),
        ({"vector": torch.zeros(2, 2)}, {}, "no float32 vector"),
        ({"vector": torch.zeros(5 << 20)}, {}, "at most 16"),
    ],
)
def test_an_unsound_file_is_refused(tmp_path, tensors, metadata, message):
    sound = {"ata_format": "1", "card": json.dumps(FAT.card)}
    path = tmp_path / "odd.safetensors"
    save_file(
        {"vector": FAT.vector} | tensors, path, metadata if metadata is None else sound | metadata
    )
    with pytest.raises(ata.ATAError, match=rf"odd\.safetensors.*{message}"):
        ata.Direction.load(path)


def test_a_cut_file_is_refused(tmp_path):
    FAT.save(tmp_path / "cut.safetensors")
    os.truncate(tmp_path / "cut.safetensors", 100)
    with pytest.raises(ata.ATAError, match="not a sound direction"):
        ata.Direction.load(tmp_path / "cut.safetensors")
