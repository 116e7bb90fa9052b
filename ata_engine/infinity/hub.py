"""Flan-T5 from the Hugging Face cache, or from the hub when a download was asked for."""

from pathlib import Path

from ..errors import ATAError
from .checkpoints import INDEX
from .text import TOKENIZER

WEIGHTS = ("model.safetensors", INDEX)


def cached_file(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name)
    return Path(found) if isinstance(found, str) else None


def cached_text_encoder(repository: str) -> Path | None:
    """Contacts nobody."""
    tokenizer = cached_file(repository, TOKENIZER)
    if tokenizer and any(tokenizer.with_name(name).is_file() for name in WEIGHTS):
        return tokenizer.parent
    return None


def fetch_text_encoder(repository: str) -> Path:
    """Downloads it once, with a progress bar."""
    from huggingface_hub import snapshot_download

    if folder := cached_text_encoder(repository):
        return folder
    try:
        files = ["model*.safetensors", INDEX, TOKENIZER]
        return Path(snapshot_download(repository, allow_patterns=files))
    except (OSError, ValueError) as error:
        raise ATAError(
            f"The text encoder {repository} is neither on this computer nor could it be downloaded "
            f"from huggingface.co. Check the name and the connection. ({error})"
        ) from error
