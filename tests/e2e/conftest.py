import os

import pytest

from rigs import network_lab
from rigs.product import EXAMPLES, Gate


@pytest.fixture
def gate(tmp_path):
    with Gate(tmp_path, EXAMPLES / "demo-policy.yaml") as running:
        yield running


@pytest.fixture
def lab(tmp_path):
    if reason := network_lab.why_unavailable():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"network lab: {reason}")
    with network_lab.Lab(tmp_path) as running:
        yield running
