"""Moving sliders on a given picture."""

from comfy_api.latest import io
from torch import Tensor

from .. import ata_engine as ata
from ..ata_engine.editing import KEEP
from . import sockets
from .adapter.page import ProgressBar


class ATAEdit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ATAEdit",
            display_name="Edit With Sliders",
            category=sockets.CATEGORY,
            description="Changes a photo or a drawn picture by the applied sliders, and keeps the "
            "rest of it.",
            inputs=[
                sockets.model_input(),
                io.Image.Input("image", tooltip="The pictures to edit, of any size."),
                sockets.Conditioning.Input(
                    "conditioning",
                    tooltip="A prompt that describes the picture as it is, with sliders applied.",
                ),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="Edit only what is painted. Leave room for the subject to grow.",
                ),
                io.Float.Input(
                    "keep",
                    default=KEEP,
                    min=0.0,
                    max=1.0,
                    step=0.05,
                    tooltip="How tightly to keep the picture. Lower lets the edit spread; higher "
                    "holds it to its core.",
                ),
                sockets.seed_input("Decides the fine detail where the picture is redrawn."),
            ],
            outputs=[io.Image.Output(display_name="images"), io.Mask.Output(display_name="region")],
        )

    @classmethod
    def execute(
        cls,
        model: ata.Model,
        image: Tensor,
        conditioning: ata.Conditioning,
        keep: float,
        seed: int,
        mask: Tensor | None = None,
    ) -> io.NodeOutput:
        edit = ata.edit_with_region(model, image, conditioning, keep, seed, mask, ProgressBar())
        return io.NodeOutput(edit.pictures, edit.region)
