import os

import pytest

from rigs.product import DEMO_POLICY, Gate


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """A FAIL leaves evidence in the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def need():
    """Skips the test if given a reason why its rig is missing. In CI, fails it."""

    def check(reason):
        if reason:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    return check


@pytest.fixture
def gate(tmp_path):
    with Gate(tmp_path, DEMO_POLICY) as running:
        yield running
