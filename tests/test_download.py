"""`ata download` against a local server with the released file names."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub.constants
import pytest
import torch

from ata_engine.cli import shared
from ata_engine.infinity import releases
from benchmarks.speed.weights import hollow_weights
from support import checkpoints

COMMIT = "0" * 40
INDEX = "model.safetensors.index.json"
XL, ENCODER = "google/flan-t5-xl", "text_encoders/flan-t5-xl"


def shards(count, folder=""):
    return [
        *(f"{folder}model-{n + 1:05}-of-{count:05}.safetensors" for n in range(count)),
        folder + INDEX,
    ]


REPOSITORIES = {
    releases.REPOSITORY: [
        "README.md",
        "infinity_125M_256x256.pth",
        "infinity_2b_reg.pth",
        *(
            f"infinity_vae_{n}.pth"
            for n in ("d16", "d24", "d32", "d32reg", "d64", "d56_f8_14_patchify")
        ),
        *shards(4, "infinity_8b_weights/"),
        *shards(8, "infinity_8b_512x512_weights/"),
    ],
    releases.TEXT_ENCODER: ["config.json", "model.safetensors", "tokenizer.json"],
    XL: [
        *shards(2),
        "pytorch_model-00001-of-00002.bin",
        "tf_model-00001-of-00002.h5",
        "tokenizer.json",
    ],
    "google/flan-t5-small": ["model.safetensors", "pytorch_model.bin", "tokenizer.json"],
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.split("?")[0]
        if path.startswith("/api/models/"):
            return self.send(200, self.listing(path.removeprefix("/api/models/")))
        name = path.split(f"/resolve/{COMMIT}/")[1]
        start = int(self.headers.get("Range", "bytes=0-")[6:].split("-")[0])
        hub.requests.append((name, start))
        if name in hub.refused:
            return self.send(403, b"")
        return self.send(206 if start else 200, hub.content(name)[start:])

    def listing(self, repository):
        siblings = []
        for name in REPOSITORIES[repository]:
            content = self.server.content(name)
            lfs = {
                "size": len(content),
                "sha256": hashlib.sha256(content).hexdigest(),
                "pointerSize": 9,
            }
            siblings.append({"rfilename": name, "size": len(content), "lfs": lfs})
        return json.dumps({"id": repository, "sha": COMMIT, "siblings": siblings}).encode()

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(ata_command, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.refused, server.files = [], set(), {}
        server.content = lambda name: server.files.get(name, name.encode() * 1000)
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def on_disk():
    return {f.relative_to("models").as_posix() for f in Path("models").rglob("*") if f.is_file()}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("125m", ["infinity_125M_256x256.pth", "infinity_vae_d16.pth"]),
        ("2B", ["infinity_2b_reg.pth", "infinity_vae_d32reg.pth"]),
        ("8b", [*shards(4, "infinity_8b_weights/"), "infinity_vae_d56_f8_14_patchify.pth"]),
        (
            "8b-512",
            [*shards(8, "infinity_8b_512x512_weights/"), "infinity_vae_d56_f8_14_patchify.pth"],
        ),
        ("demo", []),
    ],
)
def test_exactly_the_needed_files_arrive_once(ata_command, hub, model, expected):
    stated = ata_command("download", model, "--dry-run").stdout
    assert stated.count(" MB ") == len(expected) + 3 and not hub.requests and not on_disk()
    assert ata_command("download", model).exit_code == ata_command("download", model).exit_code == 0
    encoder = ENCODER if expected else "text_encoders/flan-t5-small"
    text = {f"{encoder}/model.safetensors", f"{encoder}/tokenizer.json"}
    assert on_disk() == {f"infinity/{name}" for name in expected} | text
    assert len(hub.requests) == len(on_disk())


def test_what_was_downloaded_loads_with_nothing_named(ata_command, hub, tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    checkpoints.write_2b(tmp_path / "source", hollow_weights)
    hub.files = {f.name: f.read_bytes() for f in (tmp_path / "source").rglob("*") if f.is_file()}
    ata_command("download", "2b")
    monkeypatch.setattr(shared, "default_device", lambda: torch.device("meta"))
    assert (
        shared.load("2b", Path("models"), None, None, None, shared.Weights.auto).name
        == "Infinity-2B"
    )


def test_an_interrupted_download_goes_on_where_it_stopped(ata_command, hub):
    vae = "infinity_vae_d32reg.pth"
    hub.refused = {vae}
    stopped = ata_command("download", "2b")
    assert stopped.exit_code == 1 and "goes on where it stopped" in stopped.stderr
    Path(f"models/infinity/{vae}.partial").write_bytes(hub.content(vae)[:5000])
    hub.refused, hub.requests[:] = set(), []
    assert ata_command("download", "2b").exit_code == 0 and hub.requests[0] == (vae, 5000)
    assert Path("models/infinity", vae).read_bytes() == hub.content(vae) and len(on_disk()) == 4


def test_a_damaged_download_is_not_kept_and_a_users_file_is(ata_command, hub):
    model = Path("models/infinity/infinity_2b_reg.pth")
    model.parent.mkdir(parents=True)
    model.with_suffix(".pth.partial").write_bytes(b"noise")
    assert "arrived damaged" in ata_command("download", "2b").stderr and not on_disk()
    model.write_bytes(b"my fine-tune")
    assert "move it away" in ata_command("download", "2b").stderr
    assert model.read_bytes() == b"my fine-tune"
