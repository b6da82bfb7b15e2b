import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import simnet as sn

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("SIMNET_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return sn.datasets.sample()


@pytest.fixture(scope="session")
def small():
    """60 users with labels and low ratings: small enough for dense references."""
    frame = sn.synthetic.ratings(60, 50, 700, groups=3, seed=1)
    return sn.Interactions.from_frame(frame, labels=sn.synthetic.titles(50, 3))


@pytest.fixture(scope="session")
def medium():
    """Large enough for bit sets, panels and single precision."""
    return sn.Interactions.from_frame(sn.synthetic.ratings(1500, 900, 45_000, seed=2))


@pytest.fixture(scope="session")
def real():
    folder = os.environ.get("SIMNET_TEST_DATA")
    if not folder:
        pytest.skip("SIMNET_TEST_DATA is not set, so there is no real data")
    return Path(folder)


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a ratings file."""

    def read(content, name="ratings.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sn.read_interactions(path, **options)

    return read


@pytest.fixture(autouse=True)
def _clean_state():
    yield
    sn.configure()
