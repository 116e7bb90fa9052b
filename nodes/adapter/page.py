"""What a running node shows on the page."""

import math
import time
from collections.abc import Callable

import comfy.utils
from torch import Tensor

from ...ata_engine.pictures import to_pil

PREVIEW_SECONDS = 0.25


class ProgressBar:
    """An engine `Progress`. ComfyUI raises from it on Cancel."""

    def __init__(self) -> None:
        self._bar = comfy.utils.ProgressBar(1)
        self._previewed = -math.inf

    def __call__(self, done: int, total: int, draw_preview: Callable[[], Tensor]) -> None:
        preview = None
        # The node keeps showing its last preview, so that one has to be the final state.
        if done == total or time.monotonic() - self._previewed > PREVIEW_SECONDS:
            preview = ("JPEG", to_pil(draw_preview()), 512)
            self._previewed = time.monotonic()
        self._bar.update_absolute(done, total, preview)


def show(text: str, node_id: str) -> dict[str, list[str]]:
    """Writes on the node, and gives the same as its `ui` output for API clients."""
    from server import PromptServer

    PromptServer.instance.send_progress_text(text, node_id)
    return {"text": [text]}
