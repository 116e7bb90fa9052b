import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

import ata_engine as ata
from ata_engine.demo.world import Scene, Subject, draw
from ata_engine.pictures import from_pil
from support.checkpoints import write_small_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def small_files(tmp_path_factory):
    return write_small_model(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small(small_files):
    """Seeded weights: right for everything but what pictures look like."""
    return ata.load(**small_files, device="cpu")


@pytest.fixture(scope="session")
def demo():
    return ata.load("demo", device="cpu")


@pytest.fixture(scope="session")
def comfyui():
    if "COMFYUI_PATH" not in os.environ:
        pytest.skip("needs ComfyUI: run python tools/run_tests.py, or set COMFYUI_PATH")
    return Path(os.environ["COMFYUI_PATH"])


@pytest.fixture(scope="session")
def server(comfyui, tmp_path_factory):
    """The small seeded model lies in a folder that only extra_model_paths.yaml names."""
    from support.server import running_server

    extra = tmp_path_factory.mktemp("extra")
    write_small_model(extra)
    paths = {"studio": {"base_path": str(extra), "infinity": ".", "text_encoders": "t5"}}
    config = extra / "extra_model_paths.yaml"
    config.write_text(json.dumps(paths))
    base = tmp_path_factory.mktemp("comfyui")
    with running_server(comfyui, base, "--extra-model-paths-config", config) as started:
        yield started


@pytest.fixture(scope="session")
def directions(demo):
    """Each learned from one drawing of a cat, on five scales to save time."""
    cats = {
        "fat": ("A fat cat on the ground.", Scene((Subject("cat", fat=0.9),))),
        "furry": ("A furry cat on the ground.", Scene((Subject("cat", furry=0.9, hue=0.6),))),
        "night": ("A cat on the ground at night.", Scene((Subject("cat"),), night=0.9)),
    }
    pairs = {
        name: ata.train_delta_mod(
            demo, from_pil(draw(scene)), "A cat on the ground.", text, scales=5
        )
        for name, (text, scene) in cats.items()
    }
    return {name: ata.subtract(pair.general, pair.specific) for name, pair in pairs.items()}
