"""Our socket types. The conditioning has its own, so that it cannot be wired into a KSampler."""

from comfy_api.latest import io

CATEGORY = "ATA"

Model = io.Custom("INFINITY_MODEL")
Conditioning = io.Custom("INFINITY_CONDITIONING")
Direction = io.Custom("ATA_DIRECTION")
ScaleMask = io.Custom("ATA_SCALE_MASK")


def model_input() -> io.Input:
    return Model.Input("model", tooltip="The model from Load Infinity.")


def seed_input(tooltip: str, advanced: bool = False) -> io.Input:
    """Fixed by default, so that moving a slider changes nothing else."""
    return io.Int.Input(
        "seed",
        default=0,
        min=0,
        max=2**64 - 1,
        control_after_generate=io.ControlAfterGenerate.fixed,
        advanced=advanced,
        tooltip=tooltip,
    )
