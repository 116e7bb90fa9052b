"""Infinity-2B at 1024 px, through the public functions, on a device that holds no values."""

import pytest
import torch

import ata_engine as ata
from ata_engine.host import Host
from ata_engine.infinity import precision
from support.accounting import StrictMeta, fused_attention, weight_bytes
from support.checkpoints import hollow_weights, write_2b

GB = 1e9
PROMPTS = ("A cat on the ground.", "A fat cat on the ground.")


class PretendGPU(Host):
    """The text encoder stays on the CPU, as ComfyUI has it on a small card."""

    def device(self, part):
        return torch.device("cpu" if part == "text encoder" else "meta")

    storage = device

    def prepare(self, *parts, memory=0):
        self.announced = memory


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_2b(tmp_path_factory.mktemp("2b"), hollow_weights)


@pytest.fixture(params=[torch.bfloat16, torch.float8_e4m3fn], ids=["bfloat16", "float8"])
def model(request, files, monkeypatch):
    monkeypatch.setattr(precision, "_multiplies_bfloat16", lambda device: device.type == "meta")
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention)
    return ata.load(files, dtype=request.param, host=PretendGPU(torch.device("meta")))


def attention(queries, *args, real=torch.nn.functional.scaled_dot_product_attention, **kwargs):
    return (fused_attention if queries.is_meta else real)(queries, *args, **kwargs)


@pytest.fixture
def fat(model):
    return ata.Direction(torch.ones(2048), "attribute", *PROMPTS, model.name, model.fingerprint)


def preview(done, total, draw):
    if done == total:
        draw()


def report(job, model, device):
    weights = weight_bytes(model.transformer, model.vae)
    print(
        f"{job}: {(weights + device.peak) / GB:.1f} GB, of which weights {weights / GB:.1f}; "
        f"announced {model.host.announced / GB:.1f} for {device.peak / GB:.1f}"
    )
    assert device.product_types == {torch.bfloat16, torch.float32}
    assert device.peak <= model.host.announced <= 1.3 * device.peak
    return weights + device.peak


@pytest.mark.parametrize(("as_published", "limit"), [(True, 10 * GB), (False, 12 * GB)])
def test_sampling(model, fat, as_published, limit):
    chair = model.encode("Chair in a room.").apply(fat, "chair", 1, ata.ScaleMask.between(1, 6))
    with StrictMeta() as device:
        pictures = ata.generate(
            model, chair, negative="Blur", as_published=as_published, progress=preview
        )
    assert pictures.shape == (1, 1024, 1024, 3)
    assert report(f"Sampling, {as_published=}", model, device) < limit


def test_learning(model):
    with StrictMeta() as device:
        photo, mask = torch.rand(1, 1100, 1100, 3), torch.ones(1, 64, 64)
        pair = ata.train_delta_mod(model, photo, *PROMPTS, mask=mask, steps=2)
    assert pair.general.vector.shape == (2048,) and pair.general.settings["scales"] == 13
    assert report("Learning", model, device) < 16 * GB


def test_editing(model, fat):
    chair = model.encode("A chair in a room.").apply(fat, "chair")
    photo = torch.rand(1, 1300, 1250, 3)
    with StrictMeta() as device:
        edit = ata.edit_with_region(model, photo, chair)
    assert edit.pictures.shape == photo.shape and edit.region.shape == photo.shape[:3]
    assert report("Editing", model, device) < 10 * GB
