"""Trains the demo model. Each stage runs for a set time; the defaults suit two cores."""

from pathlib import Path

import typer

from ata_engine import demo

from .train_transformer import encode_examples, train_transformer
from .train_vae import train_vae


def main(
    folder: Path, vae_minutes: float = 19, transformer_minutes: float = 65, examples: int = 24_000
) -> None:
    """Writes the two weight files into FOLDER. A VAE that is there already is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    vae = folder / demo.VAE.name
    if not vae.exists():
        train_vae(vae, vae_minutes)
    train_transformer(folder / demo.MODEL.name, encode_examples(vae, examples), transformer_minutes)


if __name__ == "__main__":
    typer.run(main)
