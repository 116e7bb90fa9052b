"""A ComfyUI graph built in Python, from a server's own description of its nodes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")
COLUMN_WIDTH, GAP = 330, 50
# Room for what a node shows once it has run.
SHOWN_HEIGHT = {
    "PreviewImage": 380,
    "LoadImage": 260,
    "InfinitySampler": 215,
    "ATATrainDeltaMod": 215,
    "ATAEdit": 215,
    "ATAApply": 50,
    "ATASaveDirection": 50,
}
NOTE = "Note"  # known to the page only


@dataclass(frozen=True)
class Output:
    node: str
    index: int = 0

    def __getitem__(self, index: int) -> "Output":
        return Output(self.node, index)


def input_specs(info: Json) -> dict[str, tuple[str, Json]]:
    """Each input's type and options, in the order that the page shows them."""
    specs = {}
    for group in ("required", "optional"):
        for name in info["input_order"].get(group, []):
            kind, *rest = info["input"][group][name]
            options = rest[0] if rest else {}
            if isinstance(kind, list):  # the older way to list choices
                kind, options = "COMBO", {**options, "options": kind}
            specs[name] = (kind, options)
    return specs


def _default(options: Json) -> Any:
    return options.get("default", next(iter(options.get("options", [])), ""))


class Graph:
    def __init__(self, object_info: Json) -> None:
        self.object_info = object_info
        self.nodes: dict[str, tuple[str, int, str | None, Json]] = {}

    def add(self, kind: str, column: int = 0, title: str | None = None, **inputs: Any) -> Output:
        """Widgets that are left out get their defaults."""
        specs = {} if kind == NOTE else input_specs(self.object_info[kind])
        defaults = {
            name: _default(o) for name, (type_, o) in specs.items() if type_ in WIDGET_TYPES
        }
        node = str(len(self.nodes) + 1)
        self.nodes[node] = (kind, column, title, defaults | inputs)
        return Output(node)

    def prompt(self) -> Json:
        """As the HTTP API takes it."""
        return {
            node: {
                "class_type": kind,
                "inputs": {
                    name: [value.node, value.index] if isinstance(value, Output) else value
                    for name, value in inputs.items()
                },
            }
            for node, (kind, _, _, inputs) in self.nodes.items()
            if kind != NOTE
        }

    def workflow(self) -> Json:
        """As the page saves it."""
        nodes: dict[str, Json] = {}
        links: list[list[Any]] = []
        bottoms: dict[int, int] = defaultdict(int)
        for node, (kind, column, title, inputs) in self.nodes.items():
            saved = self._note(inputs) if kind == NOTE else self._node(kind, inputs)
            for slot, socket in enumerate(saved["inputs"]):
                if source := inputs.get(socket["name"]):
                    link = socket["link"] = len(links) + 1
                    nodes[source.node]["outputs"][source.index]["links"].append(link)
                    links.append(
                        [link, int(source.node), source.index, int(node), slot, socket["type"]]
                    )
            place = [column * (COLUMN_WIDTH + GAP), bottoms[column]]
            bottoms[column] += saved["size"][1] + GAP + 20
            heading = {"id": int(node), "type": kind} | ({"title": title} if title else {})
            common = {"pos": place, "flags": {}, "order": len(nodes), "mode": 0, "properties": {}}
            nodes[node] = heading | common | saved
        return {
            "last_node_id": len(nodes),
            "last_link_id": len(links),
            "nodes": list(nodes.values()),
            "links": links,
            "version": 0.4,
        }

    def _note(self, inputs: Json) -> Json:
        size = [COLUMN_WIDTH, 220]
        return {"size": size, "inputs": [], "outputs": [], "widgets_values": [inputs["text"]]}

    def _node(self, kind: str, inputs: Json) -> Json:
        info = self.object_info[kind]
        sockets, values, height = [], [], 20 + SHOWN_HEIGHT.get(kind, 0)
        for name, (type_, options) in input_specs(info).items():
            if type_ not in WIDGET_TYPES:
                sockets.append({"name": name, "type": type_, "link": None})
                continue
            values.append(inputs[name])
            if options.get("control_after_generate"):
                values.append("fixed")
            height += 40 * bool(options.get("multiline"))
        outputs = [
            {"name": name, "type": type_, "links": []}
            for name, type_ in zip(info["output_name"], info["output"], strict=True)
        ]
        height += 20 * max(len(sockets), len(outputs)) + 24 * len(values)
        size = [COLUMN_WIDTH, height]
        return {"size": size, "inputs": sockets, "outputs": outputs, "widgets_values": values}
