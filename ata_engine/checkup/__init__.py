"""Tells whether a loaded model is sound, from what any right set of weights must be able to do."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from .. import demo, memory, pictures
from ..demo.world import Scene, Subject, draw
from ..directions import AGREEMENT
from ..editing import edit
from ..errors import ATAError
from ..injection import AlignedPrompt
from ..learning.attributes import train_delta_mod
from ..learning.reference import References
from ..model import Model

# Far below what working weights give, and far above noise.
LEAST_PSNR = 20.0
LEAST_ACCURACY = 0.56
STEPS = 8


@dataclass(frozen=True)
class Sample:
    picture: Tensor
    caption: str  # with {} where the attribute goes
    attribute: str
    wrong_caption: str

    @classmethod
    def known_to(cls, model: Model) -> "Sample":
        if model.release is demo.RELEASE:
            drawing = pictures.from_pil(draw(Scene((Subject("cat", fat=0.9),))))
            return cls(drawing, "A {}cat on the ground.", "fat ", "A thin vase in a room at night.")
        # "Chelsea the cat" by Stefan van der Walt, CC0, from scikit-image.
        photo = pictures.read(Path(__file__).with_name("cat.jpg"))
        caption = "A close-up photo of the face of a {}cat with green eyes."
        return cls(photo, caption, "tabby ", "A blue sports car on a snowy road at night.")


@dataclass(frozen=True)
class Finding:
    passed: bool
    text: str


def examine(model: Model) -> Iterator[Finding]:
    sample = Sample.known_to(model)
    checks: list[Callable[[Model, Sample], Iterator[Finding]]] = [_vae, _predictions, _slider]
    for check in checks:
        try:
            findings = list(check(model, sample))
        except ATAError as error:
            findings = [Finding(False, str(error))]
        yield from findings
        if not all(finding.passed for finding in findings):
            return  # The later checks stand on this one.


def _finding(passed: bool, text: str, cure: str) -> Finding:
    return Finding(passed, text if passed else f"{text} {cure}")


def _vae(model: Model, sample: Sample) -> Iterator[Finding]:
    quantizer = model.quantizer(1.0)
    picture = pictures.crop_to_fit(sample.picture, model.pixel_size(quantizer))
    model.host.prepare("vae", memory=memory.vae_bytes(model, quantizer, encodes=True))
    back = model.to_pictures(quantizer.quantize(model.to_latent(picture)).total)
    psnr = -10 * math.log10((back - picture).square().mean().item() + 1e-12)
    yield _finding(
        psnr >= LEAST_PSNR,
        f"The VAE's round trip has {psnr:.1f} dB; {LEAST_PSNR:g} are needed.",
        "The VAE's file is damaged or no Infinity VAE: download it again.",
    )


@torch.no_grad()
def _predictions(model: Model, sample: Sample) -> Iterator[Finding]:
    prompts = (
        model.encode(sample.caption.format(sample.attribute)),
        model.encode(sample.wrong_caption),
    )
    (view,) = References.read(model, sample.picture).views
    model.host.prepare("transformer", memory=memory.predicting_bytes(model, len(view.bits)))
    right, wrong = (
        view.log_odds(model.transformer, AlignedPrompt(model, p).plain) for p in prompts
    )
    accuracy = (((right[0] > 0) == view.bits).float().mean(1) @ view.weights).item()
    loss, wrong_loss = (view.loss(each, view.bits[None]).item() for each in (right, wrong))
    yield _finding(
        accuracy >= LEAST_ACCURACY and loss < math.log(2),
        f"The transformer gets {accuracy:.1%} of the bits right, at a loss of {loss:.4f}; "
        f"chance is 50% and {math.log(2):.4f}.",
        "The VAE is not this model's own, or the model's file is damaged: download both again.",
    )
    yield _finding(
        loss < wrong_loss,
        f"With a wrong caption the loss is {wrong_loss:.4f}, and must be higher.",
        "If the line above passed, the text encoder is not the right Flan-T5.",
    )


def _slider(model: Model, sample: Sample) -> Iterator[Finding]:
    general, specific = sample.caption.format(""), sample.caption.format(sample.attribute)
    began = time.monotonic()
    pair = train_delta_mod(model, sample.picture, general, specific, steps=STEPS)
    learned = time.monotonic()
    slid = model.encode(general).apply(pair.attribute, "cat", -1.0)
    change = (edit(model, sample.picture, slid) - sample.picture).abs().amax().item()
    yield _finding(
        change > 1 / 255,
        f"{STEPS} steps of learning took {learned - began:.1f} s and agree with the word by "
        f"{pair.attribute.settings[AGREEMENT]}. An edit took "
        f"{time.monotonic() - learned:.1f} s and moved pixels by up to {255 * change:.0f} of 255.",
        "The slider does nothing: please report this.",
    )
