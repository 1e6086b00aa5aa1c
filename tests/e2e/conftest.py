import os

import pytest

from rigs import network_lab
from rigs.product import EXAMPLES, Gate


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """A FAIL leaves evidence in the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def need():
    """Skips the test if given a reason why its rig is missing. In CI, fails it."""

    def check(reason):
        if reason:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    return check


@pytest.fixture
def gate(tmp_path):
    with Gate(tmp_path, EXAMPLES / "demo-policy.yaml") as running:
        yield running


@pytest.fixture
def lab(tmp_path, need):
    need(network_lab.why_unavailable())
    with network_lab.Lab(tmp_path) as running:
        yield running
