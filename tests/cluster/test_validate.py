"""Whole runs of `assay validate` on a real control plane, with stand-ins for GPUs and operators."""

import json
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rigs.product import ASSAY, wait_until
from rigs.recipes import DYNAMO, TRAINING, ask, save
from rigs.validating import NET, NODE, NVLS, expect, judge, leftovers, recipe_with, start


@pytest.mark.parametrize(
    ("flags", "counts"), [(TRAINING, [4, 8, 2]), (DYNAMO, [4, 11, 1])], ids=["training", "dynamo"]
)
def test_from_a_snapshot_to_a_full_report(api, cluster, flags, counts):
    api.must(ASSAY, "snapshot", "-o", "snapshot.yaml")
    api.must(ASSAY, "recipe", "-s", "snapshot.yaml", *flags[-4:], "-o", "recipe.yaml")
    files = ["--junit", "junit.xml", "-o", "ctrf.json", "--evidence-dir", "evidence"]
    result = api.assay(
        "validate",
        "-r",
        "recipe.yaml",
        "-s",
        "snapshot.yaml",
        "--image",
        "a:1",
        "-n",
        f"new-{counts[1]}",
        *files,
    )
    assert result.code == 0, result.out + result.err

    report = json.loads(Path("ctrf.json").read_text())["results"]
    suites = [test["suite"][0] for test in report["tests"]]
    assert [suites.count(p) for p in ("deployment", "conformance", "performance")] == counts
    assert report["summary"]["passed"] == len(suites) and all(t["stdout"] for t in report["tests"])
    assert len(ElementTree.parse("junit.xml").findall(".//testcase")) == len(suites)
    assert "Skyhook no-op is ready" in Path("evidence/expected-resources.txt").read_text()
    assert "growing it was not tried" in result.out
    wait_until(lambda: not leftovers(api), "the clean-up")


@pytest.mark.parametrize("flags", [[], ["-n", "default"]])
def test_ctrl_c_cleans_up_and_still_reports(api, cluster, flags):
    cluster.stand_ins.faults = {"pods never start"}
    process = start(api, NVLS, *flags)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["results"]["tests"][-1]["status"]) == (3, "other")
    assert leftovers(api) == []
    assert api.call("GET", "/api/v1/namespaces/default")["status"]["phase"] == "Active"


def test_what_cannot_be_checked_is_no_pass(api, cluster, tmp_path):
    def declaring(**phase):
        return ask("recipe", *TRAINING) | {"validation": {"conformance": phase}}

    expect(judge(api, declaring(checks=["platform-helth"])), "other", "platform-health")
    expect(judge(api, declaring(checks=["inference-gateway"])), "other", "does not apply")
    expect(judge(api, declaring()), "other", "declares no check")
    floor = [{"name": NET, "value": ">= 1"}]
    expect(
        judge(api, declaring(checks=["platform-health"], constraints=floor)), "other", "enforces"
    )
    expect(judge(api, "dra-support", "--read-only"), "skipped", "read-only")
    expect(judge(api, "operator-health", "--no-cluster"), "skipped", "--no-cluster")
    empty = save({"kind": "Snapshot", "measurements": []}, "empty.json")
    expect(judge(api, "operator-health", "-s", empty), "skipped", "readiness did not pass")
    weak = api.write_kubeconfig(tmp_path / "weak", {"token": "weak"})
    api.must(ASSAY, "snapshot", "-o", "snapshot.yaml")
    expect(judge(api, "operator-health", "-k", weak, "-s", "snapshot.yaml"), "other", "forbidden")
    assert cluster.stand_ins.started == []


@pytest.mark.parametrize(
    ("path", "patch", "text"),
    [
        (
            f"{NODE}/status",
            {"status": {"nodeInfo": {"kernelVersion": "5.15.0"}}},
            "got 5.15.0 on gpu-2",
        ),
        (NODE, {"metadata": {"labels": {"nvidia.com/gpu.product": "NVIDIA-H100"}}}, "is for gb300"),
    ],
)
def test_one_odd_node_fails_readiness(api, cluster, path, patch, text):
    with cluster.changed(path, patch):
        result = api.assay("validate", "-r", save(recipe_with("operator-health")))
    assert result.code == 1 and text in result.out and "readiness did not pass" in result.out
