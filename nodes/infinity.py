"""Loading and running Infinity."""

from fractions import Fraction
from pathlib import Path, PurePath

from comfy_api.latest import io

from .. import ata_engine as ata
from ..ata_engine.batches import MAX_COUNT, TOP_P
from ..ata_engine.infinity.precision import WEIGHT_TYPES
from ..ata_engine.infinity.scales import GRIDS, MAX_SCALES
from . import sockets
from .adapter import folders
from .adapter.memory import ComfyHost
from .adapter.page import ProgressBar

AUTO = "auto"
DEMO = "demo (64 px drawings; downloads flan-t5-small once)"
SIZES = {
    "native": None,
    "7 scales (256 px)": 7,
    "10 scales (512 px)": 10,
    "12 scales (768 px)": 12,
    "13 scales (1024 px)": 13,
}


def _shape_name(ratio: float) -> str:
    sides = Fraction(ratio).limit_denominator(7)
    kind = "square" if ratio == 1 else "landscape" if ratio < 1 else "portrait"
    return f"{sides.denominator}:{sides.numerator} {kind}"


SHAPES = {_shape_name(ratio): ratio for ratio in GRIDS}


def _is_vae(name: str) -> bool:
    return "vae" in PurePath(name).name.lower()


def _chosen(kind: str, name: str) -> Path | None:
    return None if name == AUTO else folders.resolve(kind, name)


class InfinityLoader(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        files = folders.names(folders.MODELS)
        return io.Schema(
            node_id="InfinityLoader",
            display_name="Load Infinity",
            category=sockets.CATEGORY,
            description="Loads an Infinity model with its VAE and text encoder.",
            inputs=[
                io.Combo.Input(
                    "model",
                    options=[*(name for name in files if not _is_vae(name)), DEMO],
                    tooltip="A file in models/infinity. The demo is a tiny model that draws "
                    "cats, chairs, mushrooms and vases; choosing it downloads 310 MB once.",
                ),
                io.Combo.Input(
                    "vae",
                    options=[AUTO, *files],
                    advanced=True,
                    tooltip="auto takes the VAE that was released with the model.",
                ),
                io.Combo.Input(
                    "text_encoder",
                    options=[AUTO, *folders.names(folders.TEXT_ENCODERS)],
                    advanced=True,
                    tooltip="auto looks for Flan-T5 by its name in models/text_encoders.",
                ),
                io.Combo.Input(
                    "weight_type",
                    options=[AUTO, *WEIGHT_TYPES],
                    advanced=True,
                    tooltip="auto suits your device. float8 needs about half the memory of "
                    "bfloat16 and is less exact.",
                ),
                io.Int.Input(
                    "scales",
                    default=0,
                    min=0,
                    max=MAX_SCALES,
                    advanced=True,
                    tooltip="For a fine-tune: the scales it was trained on, 7 for 256 px, 10 for "
                    "512 px, 13 for 1024 px. Leave 0 for a released model.",
                ),
            ],
            outputs=[sockets.Model.Output(display_name="model")],
        )

    @classmethod
    def validate_inputs(cls, model: str | None) -> bool | str:
        try:
            # None is a linked input, whose value is not known yet.
            if model not in (DEMO, None):
                folders.resolve(folders.MODELS, str(model))
        except ata.ATAError as error:
            return str(error)
        return True

    @classmethod
    def execute(
        cls, model: str, vae: str, text_encoder: str, weight_type: str, scales: int
    ) -> io.NodeOutput:
        loaded = ata.load(
            "demo" if model == DEMO else folders.resolve(folders.MODELS, model),
            vae=_chosen(folders.MODELS, vae),
            text_encoder=_chosen(folders.TEXT_ENCODERS, text_encoder),
            scales=scales or None,
            dtype=WEIGHT_TYPES.get(weight_type),
            host=ComfyHost(),
        )
        return io.NodeOutput(loaded)


class InfinityTextEncode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="InfinityTextEncode",
            display_name="Infinity Prompt",
            category=sockets.CATEGORY,
            description="Reads a prompt for Infinity.",
            inputs=[
                sockets.model_input(),
                io.String.Input(
                    "text", multiline=True, tooltip="Describe the picture in plain English."
                ),
            ],
            outputs=[sockets.Conditioning.Output(display_name="conditioning")],
        )

    @classmethod
    def execute(cls, model: ata.Model, text: str) -> io.NodeOutput:
        return io.NodeOutput(model.encode(text))


class InfinitySampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="InfinitySampler",
            display_name="Infinity Sampler",
            category=sockets.CATEGORY,
            description="Draws pictures, from coarse to fine.",
            inputs=[
                sockets.model_input(),
                sockets.Conditioning.Input(
                    "conditioning", tooltip="What to draw, with any sliders applied."
                ),
                sockets.Conditioning.Input(
                    "negative", optional=True, tooltip="What to steer away from."
                ),
                sockets.seed_input(
                    "Keep it fixed while you move a slider. A batch counts up from it."
                ),
                io.Combo.Input(
                    "shape",
                    options=list(SHAPES),
                    default=_shape_name(1.0),
                    tooltip="Width to height. The demo model knows squares only.",
                ),
                io.Combo.Input(
                    "size",
                    options=list(SIZES),
                    advanced=True,
                    tooltip="native is what the model was trained on, and draws best.",
                ),
                io.Float.Input(
                    "cfg",
                    default=-1.0,
                    min=-1.0,
                    max=20.0,
                    step=0.1,
                    tooltip="How closely to follow the prompt. -1 takes the model's usual value, "
                    "3 or 4.",
                ),
                io.Float.Input(
                    "temperature",
                    default=-1.0,
                    min=-1.0,
                    max=4.0,
                    step=0.05,
                    advanced=True,
                    tooltip="How much is left to chance; at 0 the seed does not matter. "
                    "-1 takes the model's usual value, 0.5 or 1.",
                ),
                io.Int.Input(
                    "count", default=1, min=1, max=MAX_COUNT, tooltip="How many pictures to draw."
                ),
                io.Float.Input(
                    "top_p",
                    default=TOP_P,
                    min=0.5,
                    max=1.0,
                    step=0.01,
                    advanced=True,
                    tooltip="Rules out unlikely choices. 1 allows them all.",
                ),
                io.Boolean.Input(
                    "as_published",
                    default=False,
                    advanced=True,
                    tooltip="Apply strengths as the paper does. It is faster, but uneven, and a "
                    "negative strength may change the wrong thing.",
                ),
                sockets.draft_input(),
            ],
            outputs=[io.Image.Output(display_name="images")],
        )

    @classmethod
    def execute(
        cls,
        model: ata.Model,
        conditioning: ata.Conditioning,
        seed: int,
        shape: str,
        size: str,
        cfg: float,
        temperature: float,
        count: int,
        top_p: float,
        as_published: bool,
        draft: bool,
        negative: ata.Conditioning | None = None,
    ) -> io.NodeOutput:
        pictures = ata.generate(
            model,
            conditioning,
            seed=seed,
            count=count,
            negative=negative,
            ratio=SHAPES[shape],
            cfg=None if cfg < 0 else cfg,
            temperature=None if temperature < 0 else temperature,
            top_p=top_p,
            scales=SIZES[size],
            as_published=as_published,
            draft=draft,
            progress=ProgressBar(),
        )
        return io.NodeOutput(pictures)
