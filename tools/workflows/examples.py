"""Each example workflow, written once for both models."""

from dataclasses import dataclass

from .graph import NOTE, Graph, Json, Output


@dataclass(frozen=True)
class Variant:
    suffix: str
    model: str
    count: int
    note: str


INFINITY_2B = Variant(
    "infinity_2b",
    "infinity_2b_reg.pth",
    count=1,
    note="Needs infinity_2b_reg.pth and infinity_vae_d32reg.pth from "
    "huggingface.co/FoundationVision/Infinity in models/infinity, and Flan-T5-XL in "
    "models/text_encoders/flan-t5-xl.",
)
DEMO = Variant(
    "demo",
    "demo (64 px drawings; downloads flan-t5-small once)",
    count=4,
    note="This is the demo model, a miniature that draws 64 px cartoons. The first run downloads "
    "its text encoder, 310 MB.",
)


class Example:
    def __init__(self, object_info: Json, variant: Variant, note: str) -> None:
        self.graph = Graph(object_info)
        self.variant = variant
        self.model = self.graph.add("InfinityLoader", model=variant.model)
        self.graph.add(NOTE, text=f"{note}\n\n{variant.note}")

    def prompt(self, column: int, text: str) -> Output:
        return self.graph.add("InfinityTextEncode", column, model=self.model, text=text)

    def draw_cat(self, attribute: str) -> Output:
        cat = self.prompt(1, f"A very {attribute} cat on the ground.")
        title = f"Draw a {attribute} cat"
        return self.graph.add("InfinitySampler", 1, title, model=self.model, conditioning=cat)

    def learn(self, attribute: str, image: Output) -> Output:
        pair = self.graph.add(
            "ATATrainDeltaMod",
            2,
            f'Learn "{attribute}"',
            model=self.model,
            image=image,
            specific_prompt=f"A {attribute} cat on the ground.",
        )
        return self.graph.add("ATASubtract", 2, general=pair[0], specific=pair[1])

    def slide(self, chair: Output, direction: Output, title: str, strength: float) -> Output:
        inputs = {"conditioning": chair, "direction": direction, "strength": strength}
        return self.graph.add("ATAApply", 3, title, subject="chair", **inputs)

    def show(self, column: int, title: str, chair: Output) -> None:
        inputs = {"model": self.model, "conditioning": chair, "count": self.variant.count}
        pictures = self.graph.add("InfinitySampler", column, None, **inputs)
        self.graph.add("PreviewImage", column, title, images=pictures)


def learn_fat(object_info: Json, variant: Variant) -> Graph:
    note = (
        'Learns "fat" from one picture and saves it. Load Direction then offers it in any workflow.'
    )
    example = Example(object_info, variant, note)
    if variant is DEMO:
        cat = example.draw_cat("fat")
    else:
        cat = example.graph.add("LoadImage", 1, "Your photo of a fat cat", image="fat_cat.png")
    fat = example.learn("fat", cat)
    example.graph.add("ATASaveDirection", 3, direction=fat, name=f"{variant.suffix}/fat")
    return example.graph


def fat_chair(object_info: Json, variant: Variant) -> Graph:
    note = (
        'Draws a fat cat, learns "fat" from it, and applies that to a chair. To learn from your '
        "own photo, connect Load Image to the learning node. A new strength redraws only the chair."
    )
    example = Example(object_info, variant, note)
    fat = example.learn("fat", example.draw_cat("fat"))
    chair = example.prompt(3, "A chair in a room.")
    example.show(4, "Plain", chair)
    example.show(5, "A little fat", example.slide(chair, fat, "A little fat", 0.5))
    example.show(6, "Fat", example.slide(chair, fat, "Fat", 1.0))
    return example.graph


def fat_furry_chair(object_info: Json, variant: Variant) -> Graph:
    note = 'Learns "fat" and "furry" from a cat each, and chains both sliders on one chair.'
    example = Example(object_info, variant, note)
    fat = example.learn("fat", example.draw_cat("fat"))
    furry = example.learn("furry", example.draw_cat("furry"))
    chair = example.prompt(3, "A chair in a room.")
    fat_one = example.slide(chair, fat, "Fat", 1.0)
    example.show(4, "Plain", chair)
    example.show(5, "Fat", fat_one)
    example.show(6, "Fat and furry", example.slide(fat_one, furry, "Furry", 1.0))
    return example.graph


def workflows(object_info: Json) -> dict[str, Json]:
    return {
        f"{build.__name__}_{variant.suffix}": build(object_info, variant).workflow()
        for build in (learn_fat, fat_chair, fat_furry_chair)
        for variant in (INFINITY_2B, DEMO)
    }
