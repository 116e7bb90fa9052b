"""Our socket types. The conditioning has its own, so that it cannot be wired into a KSampler."""

from comfy_api.latest import io

CATEGORY = "ATA"

Model = io.Custom("INFINITY_MODEL")
Conditioning = io.Custom("INFINITY_CONDITIONING")
Direction = io.Custom("ATA_DIRECTION")
ScaleMask = io.Custom("ATA_SCALE_MASK")


def model_input() -> io.Input:
    return Model.Input("model", tooltip="The model from Load Infinity.")
