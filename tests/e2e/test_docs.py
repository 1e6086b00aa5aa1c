"""The manual names every check and phase that a real report has."""

import re

from rigs.product import EXAMPLES, GATE, ROOT, recording, run


def test_every_check_is_documented(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("severity: {nothing-like-any-check: warn}")
    message = run(GATE, "decide", EXAMPLES / "recorded-healthy.json", "--policy", policy).err
    checks = set(message.split("choose from ")[1].strip().split(", "))
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/checks.md").read_text(), re.M)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == checks


def test_every_phase_is_documented():
    page = (ROOT / "docs/burn.md").read_text()
    phases = recording("healthy")["readings"]["burn"]["gpus"][0]["phases"]
    assert [phase["name"] for phase in phases if f"`{phase['name']}`" not in page] == []
