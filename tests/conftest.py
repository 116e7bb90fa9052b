import pytest
from hypothesis import settings

import ata_engine as ata
from support.checkpoints import write_small_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def small_files(tmp_path_factory):
    return write_small_model(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small(small_files):
    """Seeded weights: right for everything but what pictures look like."""
    return ata.load(**small_files, device="cpu")


@pytest.fixture(scope="session")
def demo():
    return ata.load("demo", device="cpu")
