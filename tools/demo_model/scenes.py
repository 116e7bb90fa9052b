"""Random scenes of the demo world, and captions for them."""

from dataclasses import replace
from random import Random

from ata_engine.demo.world import KINDS, SIZE, Scene, Subject, size_of

PAIR_SHARE = 0.35
# Attributes often go unnamed, so that "a cat" covers fat cats too, as it does for the real model.
NAMED_SHARE = 0.7

HIGH = {
    "fat": ["fat", "fat", "fat", "chubby", "plump", "wide"],
    "furry": ["furry", "furry", "furry", "fluffy", "hairy", "shaggy"],
    "tall": ["tall", "tall", "towering"],
}
LOW = {"fat": ["thin", "slim", "skinny"], "furry": ["smooth"], "tall": ["short", "low"]}
FILLERS = ["old", "nice", "simple", "lovely", "new", "colourful"]
OPENINGS = ["a picture of", "a drawing of", "a photo of", "there is", "a simple cartoon showing"]
PLACES = {
    True: ["in a room", "in a room", "in the living room", "indoors", "on the floor"],
    False: ["on the ground", "on the ground", "on the grass", "outdoors", "in a field"],
}


def _amount(rng: Random, none: float, high: float) -> float:
    """Mostly ordinary, with every value from 0 to 1 possible."""
    if rng.random() < high:
        return rng.uniform(0.5, 1)
    return 0.0 if rng.random() < none else rng.triangular(0, 0.5)


def _subject(rng: Random, among: int, left: float, right: float) -> Subject:
    subject = Subject(
        rng.choice(list(KINDS)),
        fat=_amount(rng, none=0, high=0.33),
        furry=_amount(rng, none=0.85, high=0.3),
        tall=_amount(rng, none=0, high=0.25),
        hue=rng.random(),
    )
    room = min(9, (right - left - size_of(subject, among)[0]) / 2 - 1.5)
    return replace(subject, x=(left + right) / 2 + rng.uniform(-room, room) * 0.8)


def random_scene(rng: Random) -> Scene:
    among = 2 if rng.random() < PAIR_SHARE else 1
    share = SIZE / among
    subjects = tuple(_subject(rng, among, i * share, (i + 1) * share) for i in range(among))
    return Scene(subjects, rng.random() < 0.5, _amount(rng, none=0.9, high=0.2), rng.random())


def _phrase(rng: Random, subject: Subject) -> str:
    modifiers = []
    for attribute in HIGH:
        amount = getattr(subject, attribute)
        if amount > 0.6 and rng.random() < NAMED_SHARE:
            very = "very " if amount > 0.88 and rng.random() < 0.4 else ""
            modifiers.append(very + rng.choice(HIGH[attribute]))
        elif amount < 0.13 and rng.random() < (0.06 if attribute == "furry" else 0.5):
            modifiers.append(rng.choice(LOW[attribute]))
    if rng.random() < 0.12:
        modifiers.append(rng.choice(FILLERS))
    rng.shuffle(modifiers)
    words = " ".join([*modifiers, subject.kind])
    article = rng.choices(["an " if words[0] in "aeiou" else "a ", "the ", ""], [16, 3, 1])[0]
    return article + words


def caption(rng: Random, scene: Scene) -> str:
    """Two subjects are named from left to right."""
    link = rng.choice([" and ", " and ", " next to ", " beside "])
    parts = [link.join(_phrase(rng, subject) for subject in scene.subjects)]
    if rng.random() < 0.12:
        parts.insert(0, rng.choice(OPENINGS))
    if rng.random() < 0.85:
        parts.append(rng.choice(PLACES[scene.indoors]))
    if scene.night > 0.6 and rng.random() < NAMED_SHARE:
        parts.append(rng.choice(["at night", "at night", "in the dark"]))
    elif scene.night == 0 and rng.random() < 0.06:
        parts.append(rng.choice(["by day", "in daylight"]))
    text = " ".join(parts)
    if rng.random() < 0.75:
        text = text[0].upper() + text[1:]
    return text + ("." if rng.random() < 0.75 else "")
