"""A before and an after for each workflow. The demo model draws them all, and they say so."""

from pathlib import Path

from PIL import ImageOps

import ata_engine as ata
from ata_engine.figures import PAPER, sheet
from ata_engine.pictures import to_pil

# The prompt, its subject and the sliders, by the start of the workflow's name.
SCENES = {
    "learn_fat": ("A cat on the ground.", "cat", ["fat"]),
    "fat_chair": ("A chair in a room.", "chair", ["fat"]),
    "fat_furry_chair": ("A chair in a room.", "chair", ["fat", "furry"]),
    "edit_photo": ("A vase and a chair in a room.", "chair", ["furry"]),
}


def write_thumbnails(folder: Path) -> None:
    model = ata.load("demo")
    for name, (text, subject, attributes) in SCENES.items():
        conditioning = model.encode(text)
        before = ata.generate(model, conditioning, seed=1)
        for attribute in attributes:
            direction = ata.direction_from_text(model, "A cat.", f"A {attribute} cat.")
            conditioning = conditioning.apply(direction, subject)
        columns = {"plain": before, " and ".join(attributes): ata.edit(model, before, conditioning)}
        picture = to_pil(sheet(columns, "Drawn by the demo model")[0])
        for workflow in folder.glob(f"{name}_*.json"):
            square = ImageOps.pad(picture, (picture.width,) * 2, color=PAPER)
            square.save(workflow.with_suffix(".jpg"), quality=88)
