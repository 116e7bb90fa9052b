"""Pictures that explain: loss plots and labelled sheets."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from .pictures import from_pil, to_pil

PAPER, INK, FAINT = "white", "#22252b", "#c9ccd3"
LINES = ("#1f6fd0", "#e0641c")
SHEET_CELL = 160  # smaller pictures are enlarged to about this


def loss_plot(curves: Mapping[str, Sequence[float]], steps: int) -> Tensor:
    width, height, left, top, bottom = 512, 320, 60, 40, 290
    image = Image.new("RGB", (width, height), PAPER)
    canvas = ImageDraw.Draw(image)
    canvas.font = ImageFont.load_default(14)
    losses = [loss for curve in curves.values() for loss in curve]
    low, high = min(losses), max(losses) + 1e-9
    right = width - 16
    canvas.rectangle((left, top, right, bottom), outline=FAINT)
    canvas.text((left - 6, top), f"{high:.3f}", INK, anchor="rm")
    canvas.text((left - 6, bottom), f"{low:.3f}", INK, anchor="rm")
    canvas.text((right, bottom + 6), f"{steps} steps", INK, anchor="ra")
    canvas.text((left, 14), "Loss per bit", INK)
    for index, (name, curve) in enumerate(curves.items()):
        points = [
            (
                left + (right - left) * step / max(steps - 1, 1),
                bottom - (bottom - top) * (loss - low) / (high - low),
            )
            for step, loss in enumerate(curve)
        ]
        canvas.line(points, LINES[index], 2)
        canvas.text((left + 170 + 130 * index, 14), name, LINES[index])
    return from_pil(image)


def sheet(columns: Mapping[str, Tensor], title: str) -> Tensor:
    """One labelled column per batch of pictures."""
    rows, height, width, _ = max((batch.shape for batch in columns.values()), key=lambda s: s[0])
    zoom = max(1.0, SHEET_CELL / max(height, width))
    height, width, gap = round(height * zoom), round(width * zoom), 4
    letters = max(15, width // 16)
    top = 4 * letters
    size = (gap + len(columns) * (width + gap), top + rows * (height + gap))
    image = Image.new("RGB", size, PAPER)
    canvas = ImageDraw.Draw(image)
    canvas.font = ImageFont.load_default(letters)
    canvas.text((2 * gap, letters), title, INK, anchor="lm")
    for column, (label, batch) in enumerate(columns.items()):
        left = gap + column * (width + gap)
        canvas.text((left + width // 2, 3 * letters), label, INK, anchor="mm")
        for row, picture in enumerate(batch):
            cell = to_pil(picture).resize((width, height), Image.Resampling.BICUBIC)
            image.paste(cell, (left, top + row * (height + gap)))
    return from_pil(image)
