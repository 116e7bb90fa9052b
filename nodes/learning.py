"""Making directions."""

from comfy_api.latest import io
from torch import Tensor

from .. import ata_engine as ata
from ..ata_engine.infinity.scales import MAX_SCALES
from ..ata_engine.learning import LEARNING_RATE, MAX_STEPS, STEPS
from . import sockets
from .adapter.page import ProgressBar


def _prompt_inputs() -> list[io.Input]:
    return [
        io.String.Input(
            "general_prompt",
            default="A cat on the ground.",
            multiline=True,
            tooltip="A description that leaves the attribute out.",
        ),
        io.String.Input(
            "specific_prompt",
            default="A fat cat on the ground.",
            multiline=True,
            tooltip="The same description with the attribute, and no other change.",
        ),
    ]


class ATATrainDeltaMod(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ATATrainDeltaMod",
            display_name="Learn From Picture (Delta-Mod)",
            category=sockets.CATEGORY,
            description="Learns what each of two prompts lacks to describe one picture. "
            "Subtract the two directions to get a slider.",
            inputs=[
                sockets.model_input(),
                io.Image.Input("image", tooltip="One picture that shows the attribute clearly."),
                io.Mask.Input(
                    "mask", optional=True, tooltip="Learn only from the part that is painted."
                ),
                *_prompt_inputs(),
                io.Int.Input(
                    "steps",
                    default=STEPS,
                    min=1,
                    max=MAX_STEPS,
                    tooltip="How long to learn. The paper takes 500, starting from nothing.",
                ),
                io.Int.Input(
                    "scales",
                    default=0,
                    min=0,
                    max=MAX_SCALES,
                    advanced=True,
                    tooltip="Learn from this many scales, coarsest first; 0 is all. Fewer are much "
                    "faster and serve for shapes, but may miss textures.",
                ),
                io.Float.Input(
                    "learning_rate",
                    default=LEARNING_RATE,
                    min=0.0001,
                    max=1.0,
                    step=0.0001,
                    advanced=True,
                    tooltip="How far each step goes. Lower it if the loss jumps about.",
                ),
                sockets.seed_input("Where learning starts. A new one learns again.", advanced=True),
                io.Boolean.Input(
                    "start_from_words",
                    default=True,
                    advanced=True,
                    tooltip="Start from what the words mean to the model, and let the picture "
                    "refine that. Off starts from nothing, and needs more steps.",
                ),
            ],
            outputs=[
                sockets.Direction.Output("general", display_name="general"),
                sockets.Direction.Output("specific", display_name="specific"),
                io.Image.Output(display_name="loss_plot"),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: ata.Model,
        image: Tensor,
        general_prompt: str,
        specific_prompt: str,
        steps: int,
        scales: int,
        learning_rate: float,
        seed: int,
        start_from_words: bool,
        mask: Tensor | None = None,
    ) -> io.NodeOutput:
        pair = ata.train_delta_mod(
            model,
            image,
            general_prompt,
            specific_prompt,
            mask=mask,
            steps=steps,
            scales=scales or None,
            learning_rate=learning_rate,
            seed=seed,
            start_from_words=start_from_words,
            progress=ProgressBar(),
        )
        return io.NodeOutput(pair.general, pair.specific, pair.loss_plot())


class ATASubtract(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ATASubtract",
            display_name="Subtract Directions",
            category=sockets.CATEGORY,
            description="General minus specific: the picture's own subject cancels, and the "
            "attribute is left.",
            inputs=[
                sockets.Direction.Input("general", tooltip="From Learn From Picture."),
                sockets.Direction.Input("specific", tooltip="From the same Learn From Picture."),
            ],
            outputs=[sockets.Direction.Output(display_name="direction")],
        )

    @classmethod
    def execute(cls, general: ata.Direction, specific: ata.Direction) -> io.NodeOutput:
        return io.NodeOutput(ata.subtract(general, specific))


class ATADirectionFromText(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ATADirectionFromText",
            display_name="Direction From Text",
            category=sockets.CATEGORY,
            description="A direction from two prompts, with no picture and no learning.",
            inputs=[sockets.model_input(), *_prompt_inputs()],
            outputs=[sockets.Direction.Output(display_name="direction")],
        )

    @classmethod
    def execute(cls, model: ata.Model, general_prompt: str, specific_prompt: str) -> io.NodeOutput:
        return io.NodeOutput(ata.direction_from_text(model, general_prompt, specific_prompt))
