"""A real ComfyUI server on this machine, and a client for it."""

import io
import json
import socket
import struct
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import torch
import websocket
from PIL import Image

from ata_engine.pictures import from_pil
from tools.workflows.graph import NOTE, WIDGET_TYPES, Graph, input_specs

ROOT = Path(__file__).parents[2]
PACK = "ComfyUI-ATA"
PREVIEW_EVENT, TEXT_EVENT = 1, 3


@dataclass
class Run:
    """What the page would have been told."""

    ending: str = ""
    error: str = ""
    cached: set = field(default_factory=set)
    outputs: dict = field(default_factory=dict)
    steps: dict = field(default_factory=dict)  # the last (done, total) of each node
    previews: dict = field(default_factory=dict)
    texts: dict = field(default_factory=dict)


class Server:
    def __init__(self, port, base):
        self.host = f"127.0.0.1:{port}"
        self.base = base

    def request(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"http://{self.host}{path}", data, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return response.read()

    def object_info(self):
        return json.loads(self.request("/object_info"))

    def graph(self):
        return Graph(self.object_info())

    def attempt(self, prompt, on_progress=None):
        client, run, running = uuid.uuid4().hex, Run(), None
        address = f"ws://{self.host}/ws?clientId={client}"
        events = websocket.create_connection(address, timeout=600, http_no_proxy=["127.0.0.1"])
        try:
            self.request("/prompt", {"prompt": prompt, "client_id": client})
            while not run.ending:
                message = events.recv()
                if isinstance(message, bytes):
                    _note_binary(run, message, running)
                    continue
                kind, data = (json.loads(message)[key] for key in ("type", "data"))
                running = data["node"] if kind == "executing" else running
                _note(run, kind, data)
                if kind == "progress" and on_progress:
                    on_progress(data)
        except HTTPError as refusal:
            run.ending, run.error = "refused", refusal.read().decode()
        finally:
            events.close()
        return run

    def run(self, prompt):
        run = self.attempt(prompt)
        assert run.ending == "execution_success", run.error
        return run

    def pictures(self, run, node):
        files = (self.request(f"/view?{urlencode(file)}") for file in run.outputs[node]["images"])
        return torch.cat([from_pil(Image.open(io.BytesIO(file))) for file in files])


def _note(run, kind, data):
    if kind == "execution_cached":
        run.cached.update(data["nodes"])
    elif kind == "executed":
        run.outputs[data["node"]] = data["output"]
    elif kind == "progress":
        run.steps[data["node"]] = (data["value"], data["max"])
    elif kind in ("execution_success", "execution_error", "execution_interrupted"):
        run.ending, run.error = kind, data.get("exception_message", "")


def _note_binary(run, message, running):
    kind, length = struct.unpack(">II", message[:8])
    if kind == PREVIEW_EVENT:
        run.previews[running] = Image.open(io.BytesIO(message[8:]))
    elif kind == TEXT_EVENT:
        run.texts[message[8 : 8 + length].decode()] = message[8 + length :].decode()


def prompt_of(workflow, object_info):
    """What the page sends for a saved workflow. The browser test holds this to the real page."""
    sources = {link: [str(node), slot] for link, node, slot, *_ in workflow["links"]}
    prompt = {}
    for node in workflow["nodes"]:
        if node["type"] == NOTE:
            continue
        inputs = {each["name"]: sources[each["link"]] for each in node["inputs"] if each["link"]}
        values = iter(node["widgets_values"])
        for name, (kind, options) in input_specs(object_info[node["type"]]).items():
            if kind in WIDGET_TYPES:
                inputs[name] = next(values)
            if options.get("control_after_generate"):
                next(values)
        prompt[str(node["id"])] = {"class_type": node["type"], "inputs": inputs}
    return prompt


@contextmanager
def running_server(comfyui, base, *arguments):
    (base / "custom_nodes").mkdir()
    (base / "custom_nodes" / PACK).symlink_to(ROOT, target_is_directory=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "main.py", "--cpu", "--listen", "127.0.0.1", "--port", str(port)]
    command += ["--disable-api-nodes", "--base-directory", base]
    command += ["--database-url", "sqlite:///:memory:", *arguments]
    server, log = Server(port, base), base / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=comfyui, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 300
        while b"To see the GUI" not in log.read_bytes():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield server
    finally:
        process.kill()
        process.wait()
