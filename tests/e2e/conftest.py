import os

import pytest

from rigs import network_lab, stores
from rigs.product import DEMO_POLICY, Gate


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, need):
    need(stores.Postgres.why_unavailable())
    with stores.Postgres(tmp_path_factory.mktemp("postgres")) as running:
        yield running


@pytest.fixture(scope="session")
def moto(need):
    need(stores.Moto.why_unavailable())
    with stores.Moto() as running, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in running.environment.items():
            patch.setenv(name, value)
        yield running


@pytest.fixture(params=["sqlite", "postgres", "moto"])
def any_store(request, tmp_path):
    """The address of a new, empty store of each kind."""
    if request.param == "sqlite":
        return tmp_path / "gate.db"
    return request.getfixturevalue(request.param).new_store()


@pytest.fixture
def any_gate(tmp_path, any_store):
    with Gate(tmp_path, DEMO_POLICY, store=any_store) as running:
        yield running


@pytest.fixture
def lab(tmp_path, need):
    need(network_lab.why_unavailable())
    with network_lab.Lab(tmp_path) as running:
        yield running
