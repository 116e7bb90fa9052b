"""The prompts and seeds. Defaults are tuned on one split, and figures come from the other."""

from dataclasses import dataclass

LOCAL = ("fat", "furry", "tall")
GLOBAL = "night"
ATTRIBUTES = (*LOCAL, GLOBAL)
STACKS = (("fat", "furry"), ("fat", "tall"), ("furry", "tall"))

STRIP = (0.25, 0.5, 0.75, 1.0)  # after the source, these make a five-step strip
STRENGTHS = (*STRIP, 2.0, 3.0, -1.0)
TINY = 0.01


@dataclass(frozen=True)
class Thing:
    kind: str
    side: str | None = None  # "left" or "right", in a picture of two


@dataclass(frozen=True)
class Case:
    """`template` has {} where an adjective for the subject goes."""

    template: str
    subject: Thing
    place: str
    other: Thing | None = None

    @property
    def prompt(self) -> str:
        return self.template.format("")

    def named_for(self, attribute: str) -> str:
        return self.place if attribute == GLOBAL else self.subject.kind

    def written(self, attribute: str) -> str:
        """The prompt with the attribute in words."""
        if attribute == GLOBAL:
            return self.prompt.replace(self.place, f"{self.place} at night")
        return self.template.format(f"{attribute} ")


REFERENCE = Case("A {}cat on the ground.", Thing("cat"), "ground")


def _pair(left: str, link: str, right: str, where: str) -> tuple[Case, Case]:
    place, things = where.split()[-1], (Thing(left, "left"), Thing(right, "right"))
    return (
        Case(f"A {{}}{left} {link} a {right} {where}.", things[0], place, things[1]),
        Case(f"A {left} {link} a {{}}{right} {where}.", things[1], place, things[0]),
    )


@dataclass(frozen=True)
class Split:
    first_seed: int
    singles: tuple[Case, ...]
    pairs: tuple[Case, ...]


SPLITS = {
    "tune": Split(
        0,
        (
            Case("A {}chair in a room.", Thing("chair"), "room"),
            Case("A {}vase on the ground.", Thing("vase"), "ground"),
            Case("a {}mushroom in a field", Thing("mushroom"), "field"),
            Case("The {}cat on the floor.", Thing("cat"), "floor"),
        ),
        _pair("cat", "and", "mushroom", "on the ground")
        + _pair("vase", "and", "chair", "in a room"),
    ),
    "report": Split(
        1000,
        (
            Case("A {}chair on the grass.", Thing("chair"), "grass"),
            Case("A {}vase in a room.", Thing("vase"), "room"),
            Case("A {}mushroom on the floor.", Thing("mushroom"), "floor"),
            Case("A {}cat in a field.", Thing("cat"), "field"),
            Case("the {}old chair in the living room", Thing("chair"), "room"),
            Case("A drawing of a lovely {}vase in a field.", Thing("vase"), "field"),
            Case("{}mushroom on the grass", Thing("mushroom"), "grass"),
            Case("There is a {}cat in a room.", Thing("cat"), "room"),
        ),
        _pair("chair", "and", "cat", "in a field")
        + _pair("mushroom", "next to", "vase", "in a room"),
    ),
}
