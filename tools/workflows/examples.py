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

    def photo(self, title: str, file: str, stand_in: str) -> Output:
        """The demo draws its own, so that its workflows run as they are."""
        if self.variant is not DEMO:
            return self.graph.add("LoadImage", 1, title, image=file)
        drawn = {"model": self.model, "conditioning": self.prompt(1, stand_in)}
        return self.graph.add("InfinitySampler", 1, f"Stands in for: {title.lower()}", **drawn)

    def slide(self, prompt: Output, direction: Output, title: str, **inputs: str | float) -> Output:
        return self.graph.add(
            "ATAApply", 3, title, conditioning=prompt, direction=direction, **inputs
        )

    def draw_chairs(self) -> tuple[Output, Output]:
        """Their prompt and their pictures."""
        chair = self.prompt(3, "A chair in a room.")
        inputs = {"model": self.model, "conditioning": chair, "count": self.variant.count}
        pictures = self.graph.add("InfinitySampler", 4, "Draw the chair", **inputs)
        self.graph.add("PreviewImage", 4, "Plain", images=pictures)
        return chair, pictures

    def edit(self, column: int, title: str, pictures: Output, sliders: Output) -> Output:
        edited = self.graph.add(
            "ATAEdit", column, model=self.model, image=pictures, conditioning=sliders
        )
        self.graph.add("PreviewImage", column, title, images=edited)
        return edited


def learn_fat(object_info: Json, variant: Variant) -> Graph:
    note = 'Learns "fat" from one picture and saves it. Load Direction then offers it.'
    example = Example(object_info, variant, note)
    cat = example.photo("Your fat cat", "fat_cat.png", "A very fat cat on the ground.")
    fat = example.learn("fat", cat)
    example.graph.add("ATASaveDirection", 3, direction=fat, name=f"{variant.suffix}/fat")
    return example.graph


def fat_chair(object_info: Json, variant: Variant) -> Graph:
    note = (
        'Draws a fat cat, learns "fat" from it, and applies that to a chair. To learn from your '
        "own photo, connect Load Image to the learning node. A new strength runs only the edit."
    )
    example = Example(object_info, variant, note)
    fat = example.learn("fat", example.draw_cat("fat"))
    chair, pictures = example.draw_chairs()
    for column, title, strength in ((5, "A little fat", 0.5), (6, "Fat", 1.0)):
        slider = example.slide(chair, fat, title, subject="chair", strength=strength)
        example.edit(column, title, pictures, slider)
    return example.graph


def fat_furry_chair(object_info: Json, variant: Variant) -> Graph:
    note = 'Learns "fat" and "furry" from a cat each, and chains both sliders on one chair.'
    example = Example(object_info, variant, note)
    fat = example.learn("fat", example.draw_cat("fat"))
    furry = example.learn("furry", example.draw_cat("furry"))
    chair, pictures = example.draw_chairs()
    fat_one = example.slide(chair, fat, "Fat", subject="chair")
    example.edit(5, "Fat", pictures, fat_one)
    example.edit(
        6, "Fat and furry", pictures, example.slide(fat_one, furry, "Furry", subject="chair")
    )
    return example.graph


def edit_photo(object_info: Json, variant: Variant) -> Graph:
    note = (
        "Edits a photo of any size. Describe the photo as it is, and name the thing that should "
        "change. Any saved direction can replace the one from text. To choose the region yourself, "
        "connect a mask to the edit node."
    )
    example, scene = Example(object_info, variant, note), "A vase and a chair in a room."
    graph = example.graph
    photo = example.photo("Your photo", "photo.png", scene)
    specific = "A furry cat on the ground."
    furry = graph.add("ATADirectionFromText", 2, model=example.model, specific_prompt=specific)
    graph.add("PreviewImage", 2, "Photo", images=photo)
    slider = example.slide(example.prompt(3, scene), furry, "Furry", subject="chair")
    edited = example.edit(4, "Edited", photo, slider)
    graph.add("PreviewImage", 5, "Region", images=graph.add("MaskToImage", 5, mask=edited[1]))
    return graph


def workflows(object_info: Json) -> dict[str, Json]:
    return {
        f"{build.__name__}_{variant.suffix}": build(object_info, variant).workflow()
        for build in (learn_fat, fat_chair, fat_furry_chair, edit_photo)
        for variant in (INFINITY_2B, DEMO)
    }
