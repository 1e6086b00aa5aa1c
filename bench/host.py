#!/usr/bin/env python3
"""Onboards this node with and without the host stage, in turns, and compares time and rates."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from rows import Row

# Those that run longest, and those that lean on the host's cores and memory.
PHASES = "tensor,memory,combined,pcie"
RATES = {
    "compute": ["tera_ops_per_s"],
    "memory": ["verify_gbps"],
    "copies": ["to_device_gbps", "to_host_gbps"],
}


def onboard(assay: Path, flags: list[str]) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(assay), "onboard", "--passive", "--out", out, "--json", "-", *flags]
        start = time.monotonic()
        done = subprocess.run(command, capture_output=True)
        seconds = time.monotonic() - start
    readings = json.loads(done.stdout)["readings"]
    gpus = readings["burn"]["gpus"]
    if not gpus or any("stopped" in gpu for gpu in gpus):
        sys.exit("the burn does not run here, so its rates would say nothing")
    return seconds, readings


def rates_of(readings: Any) -> dict[str, float]:
    return {
        f"{phase['name']} {key}": phase[part][key]
        for phase in readings["burn"]["gpus"][0]["phases"]
        for part, keys in RATES.items()
        for key in keys
        if phase.get(part, {}).get(key)
    }


def paired(name: str, ratios: list[float]) -> Row:
    """The median, and the ratios between which the true one lies with 95% confidence.

    On a shared host PCIe's rate moves by a tenth from one run to the next, so it takes many pairs.
    """
    ratios = sorted(ratios)
    outside = max(0, round(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5) - 1)
    interval = f"{ratios[outside]:.3f} to {ratios[-1 - outside]:.3f}"
    return Row(name, interval, statistics.median(ratios), at_least=0.98)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default_bin = Path(__file__).resolve().parents[1] / "build/bin"
    parser.add_argument("--bin", type=Path, default=default_bin, help="holds the built programs")
    parser.add_argument("--seconds", default="1.5", help="of each burn")
    parser.add_argument("--phases", default=PHASES)
    parser.add_argument("--rounds", type=int, default=64, help="each is a pair of burns")
    options = parser.parse_args()

    runs: dict[bool, list[tuple[float, Any]]] = {True: [], False: []}
    for turn in range(2 * options.rounds):
        with_host = turn % 4 in (1, 2)  # so that a card which warms up favours neither
        flags = ["--seconds", options.seconds, "--phases", options.phases]
        flags += [] if with_host else ["--no-host"]
        runs[with_host].append(onboard(options.bin / "assay", flags))
    load = runs[True][0][1]["host"]["load"]
    if not load.get("products"):
        sys.exit(f"the host's load did not run, so the rates would say nothing: {load}")
    print(f"The load had {load['threads']} CPUs and {load['tested_bytes'] >> 20} MiB.")

    ours, bare = (statistics.median(seconds for seconds, _ in runs[key]) for key in (True, False))
    rows = [Row("Seconds added to onboard", f"{ours:.2f} - {bare:.2f} s", ours - bare, at_most=1)]
    pairs = [(rates_of(a), rates_of(b)) for (_, a), (_, b) in zip(*runs.values(), strict=True)]
    rows += [paired(name, [a[name] / b[name] for a, b in pairs]) for name in pairs[0][0]]
    print(*rows, sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
