#!/usr/bin/env python3
"""Rewrites the tables of docs/checks.md from what `assay checks` says."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/checks.md"


def current_page(assay: Path) -> str:
    said = subprocess.run([assay, "checks", "--json", "-"], capture_output=True, check=True)
    checks = json.loads(said.stdout)["checks"]

    def table(marker: re.Match[str]) -> str:
        rows = [
            f"| `{check['name']}` | {check['fails']} | {check['warns']} | {check['next']} |\n"
            for check in checks
            if check["section"] == marker[2]
        ]
        heading = "| Check | FAIL | WARN | Next step |\n|---|---|---|---|\n"
        return f"{marker[1]}\n\n{heading}{''.join(rows)}"

    return re.sub(r"(<!-- generated: (\w+) -->)\n\n(\|.*\n)+", table, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page(ROOT / "build/bin/assay"))
