"""Fetches exactly the files that a model needs into a folder laid out as ComfyUI's `models`."""

import hashlib
import shutil
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers

from . import demo
from .errors import ATAError
from .infinity import releases
from .infinity.checkpoints import INDEX
from .infinity.text import TOKENIZER

MODELS = (*releases.RELEASES, "demo")


@dataclass(frozen=True)
class File:
    repository: str
    revision: str
    name: str
    size: int
    sha256: str | None
    target: Path

    @property
    def is_there(self) -> bool:
        return self.target.is_file() and self.target.stat().st_size == self.size

    @property
    def partial(self) -> Path:
        return self.target.with_name(f"{self.target.name}.partial")

    @property
    def missing(self) -> int:
        begun = self.partial.stat().st_size if self.partial.is_file() else 0
        return 0 if self.is_there else max(0, self.size - begun)


def files_for(model: str, models: Path) -> list[File]:
    """Asks the hub for names and sizes."""
    encoders = models / "text_encoders"
    if model == "demo":
        wanted = ["model.safetensors", TOKENIZER]
        return _listed(demo.TEXT_ENCODER, wanted, encoders / "flan-t5-small")
    if model not in releases.RELEASES:
        raise ATAError(f'There is no model "{model}". Choose {", ".join(MODELS)}.')
    release = releases.RELEASES[model]
    weights = [release.file]
    if not release.file.endswith(".pth"):
        weights = [f"{release.file}/*.safetensors", f"{release.file}/{INDEX}"]
    return [
        *_listed(releases.REPOSITORY, [*weights, release.vae_files[0]], models / "infinity"),
        *_listed(releases.TEXT_ENCODER, ["*.safetensors"], encoders / "flan-t5-xl"),
        *_listed("google/flan-t5-xl", [TOKENIZER], encoders / "flan-t5-xl"),
    ]


def _listed(repository: str, patterns: list[str], folder: Path) -> list[File]:
    try:
        info = HfApi().model_info(repository, files_metadata=True)
    except Exception as error:  # which kinds depends on huggingface_hub's HTTP library
        raise _unreachable(repository, error) from error
    files = []
    for pattern in patterns:
        found = [each for each in info.siblings or () if fnmatch(each.rfilename, pattern)]
        if not found:
            raise ATAError(f"{repository} no longer has {pattern}. Update ComfyUI-ATA.")
        for each in found:
            # The folder comes from our pattern, so that no listing can lead outside it.
            own = Path(PurePosixPath(each.rfilename).name).name
            facts = (each.rfilename, each.size or 0, each.lfs.sha256 if each.lfs else None)
            target = (folder / pattern).with_name(own)
            files.append(File(repository, info.sha or "main", *facts, target))
    return files


def check_room(files: list[File], models: Path) -> None:
    """Before anything is fetched."""
    for file in files:
        if file.target.exists() and not file.is_there:
            raise ATAError(
                f"{file.target} exists, but not with the released file's {file.size} bytes. "
                "Delete it or move it away, and run this again."
            )
    models.mkdir(parents=True, exist_ok=True)
    needed, free = sum(file.missing for file in files), shutil.disk_usage(models).free
    if needed > free:
        raise ATAError(
            f"The download needs {needed / 1e9:.1f} GB and {models} has {free / 1e9:.1f} free. "
            "Make room, or choose another folder."
        )


def fetch(file: File) -> None:
    """Goes on from a partial file, which `hf_hub_download` would throw away."""
    if file.is_there:
        return
    file.target.parent.mkdir(parents=True, exist_ok=True)
    with file.partial.open("ab") as stream:
        try:
            if stream.tell() < file.size:
                http_get(
                    hf_hub_url(file.repository, file.name, revision=file.revision),
                    stream,
                    resume_size=stream.tell(),
                    headers=build_hf_headers(),
                    expected_size=file.size,
                    displayed_filename=file.target.name,
                )
        except Exception as error:
            raise _unreachable(f"{file.repository}/{file.name}", error) from error
    if file.partial.stat().st_size != file.size or file.sha256 not in (None, _sha256(file.partial)):
        file.partial.unlink()
        raise ATAError(f"{file.name} arrived damaged and was deleted. Run this again.")
    file.partial.replace(file.target)


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def _unreachable(what: str, error: Exception) -> ATAError:
    return ATAError(
        f"{what} could not be fetched from Hugging Face. Check the connection and the free space, "
        f"and run this again: it goes on where it stopped. ({error})"
    )
