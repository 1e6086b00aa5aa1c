#!/usr/bin/env python3
"""Times the read-only checks on 1,000 nodes and 10,000 pods against kubectl listing the same.
It starts the tests' control plane, so run scripts/test first, and run it as root."""

import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import SIGSTOP
from typing import Any

from rows import Row

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from rigs.gpu_cluster import GpuCluster, add_node  # noqa: E402
from rigs.kube import ControlPlane  # noqa: E402
from rigs.product import ASSAY  # noqa: E402
from rigs.recipes import DYNAMO, ask  # noqa: E402

NODES = 1000
PODS = 10_000


def add_pod(api: Any, number: int) -> None:
    """In the operator's namespace, which is the worst case: its health check reads every one."""
    settings = [{"name": f"SETTING_{n}", "value": "a value of a usual length"} for n in range(20)]
    spec = {
        "nodeName": f"real-{number % NODES}",
        "containers": [{"name": "a", "image": "rig.test/operand:1.0", "env": settings}],
    }
    path = api.create("v1", "Pod", f"gpu-operator/operand-{number}", spec=spec)
    api.call("PATCH", f"{path}/status", {"status": {"phase": "Running"}})


def main() -> int:
    recipe = ask("recipe", *DYNAMO)
    with tempfile.TemporaryDirectory() as name, ControlPlane(Path(name)) as api:
        GpuCluster(api, [recipe])
        # They would spend the two cores on the new objects.
        for process in (api.controllers, api.scheduler):
            process.send_signal(SIGSTOP)
        labels = {f"feature.node.kubernetes.io/cpu-feature-{n}": "true" for n in range(100)}
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: add_node(api, f"real-{n}", labels=labels), range(NODES)))
            list(pool.map(lambda n: add_pod(api, n), range(PODS)))
        path = Path(name, "recipe.json")
        path.write_text(json.dumps(recipe))
        timed = ["/usr/bin/time", "-f", "%M"]
        ours = api.tool(*timed, ASSAY, "validate", "-r", path, "--read-only")
        theirs = api.tool("kubectl", "get", "nodes,pods", "-A", "-o", "name")
    counts = re.search(r"^[1-9]\d* passed, 0 failed, 0 could not run.*", ours.out, re.MULTILINE)
    if not counts:
        sys.exit(f"the checks did not pass, so their time would say nothing:\n{ours.out}{ours.err}")
    if theirs.code != 0:
        sys.exit(f"kubectl failed, so its time would say nothing:\n{theirs.err}")
    print(counts[0])
    both = f"{ours.seconds:.1f} / {theirs.seconds:.1f} s"
    rows = [
        Row("read-only checks, s", "", ours.seconds, at_most=10),
        Row("read-only checks / kubectl get nodes,pods", both, ours.seconds / theirs.seconds),
        Row("peak memory, MB", "", int(ours.err.split()[-1]) / 1000, at_most=300),
    ]
    print(*rows, sep="\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
