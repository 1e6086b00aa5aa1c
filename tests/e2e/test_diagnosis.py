"""`assay explain`, `assay diff` and `assay profile`."""

import json
from pathlib import Path

import pytest

from rigs.product import ASSAY, EXAMPLES, GATE, health, recording, run
from rigs.smi import dump

WROTE = 'level=info msg="Wrote updated config to /etc/containerd/conf.d/99-nvidia.toml"'
FAILED = "Job for containerd.service failed because the control process exited with error code."
TIMED_OUT = "error: timed out waiting for the condition on nodes/gpu-worker"
XID = "NVRM: Xid (PCI:0000:1b:00): {}, pid=7, name=x, text"


def explain(*lines, flags=()):
    return run(ASSAY, "explain", "-", *flags, stdin="\n".join(lines))


def test_a_node_timeout_is_traced_to_the_drop_in():
    result = explain(WROTE, FAILED, TIMED_OUT)
    first, rest = result.out.split("What to do, in order:\n")
    assert result.code == 3
    assert first.startswith(
        "First cause: containerd did not restart after the NVIDIA toolkit wrote its drop-in"
    )
    assert "line 1: " in first and "99-nvidia.toml" in first
    assert rest.startswith("  1. On the node, run: assay runtime.")
    assert "line 3: a node did not become ready [symptom]" in rest


@pytest.mark.parametrize(
    ("lines", "code", "order"),
    [
        ([WROTE, "all is well"], 0, []),
        ([FAILED, WROTE], 3, ["containerd-down"]),
        ([TIMED_OUT.upper()], 3, ["node-not-ready"]),
        (
            [WROTE, FAILED, "drop-in config version 4 higher than root config version 2"],
            3,
            ["containerd-drop-in-version", "containerd-drop-in", "containerd-down"],
        ),
        (
            ["x: Test NCCL failure", XID.format(13), XID.format(79)],
            1,
            ["Xid 79", "nccl-failure", "Xid 13"],
        ),
        (
            ["NCCL INFO Channel 00 : 0 -> 1 via NET/Socket/0", XID.format(119)],
            3,
            ["nccl-socket-fallback", "Xid 119"],
        ),
        (["drop-in config version 4", "higher than root config version 2"], 0, []),
    ],
)
def test_causes_come_first_in_the_order_of_the_log(lines, code, order):
    result = explain(*lines, flags=["--json", "-"])
    assert (result.code, [each["signature"] for each in result.json["failures"]]) == (code, order)


def test_a_site_adds_signatures():
    site = Path("site.yaml")
    site.write_text("lustre: {when: ['evicted by *-OST'], cause: storage, remedies: [remount]}")
    result = run(ASSAY, "explain", "--signatures", site, "-", stdin="\x1b[2J evicted by fs-OST01\a")
    assert result.out.startswith("First cause: storage\n  line 1: evicted by fs-OST01?")
    site.write_text("lustre: {wen: [x], cause: storage, remedies: []}")
    assert "site.yaml: line 1" in (message := explain("x", flags=["--signatures", site]).err)
    assert "did you mean 'when'?" in message
    assert explain("").code == 2


def diff(before, after):
    for name, report in (("a.json", before), ("b.json", after)):
        Path(name).write_text(json.dumps(report))
    result = run(ASSAY, "diff", "a.json", "b.json", "--json", "-")
    changes = result.json["checks"] + result.json["readings"]
    return result.code, {each["what"]: (each["before"], each["after"]) for each in changes}


def report_of(text):
    return health("--from-smi", "-", stdin=text).json


def test_diff_shows_what_changed_and_not_what_always_does():
    good = recording("healthy")
    bad = recording("healthy")
    gpu = bad["readings"]["burn"]["gpus"][0]
    gpu["phases"][0]["compute"]["tera_ops_per_s"] *= 0.95
    gpu["telemetry"]["max_temperature_c"] += 3
    assert diff(good, bad) == (0, {})
    bad["readings"]["health"]["driver_version"] = "590.1"
    gpu["phases"][0]["compute"]["tera_ops_per_s"] = 400
    del bad["readings"]["runtime"]
    code, changes = diff(good, bad)
    assert (code, changes["health.driver_version"][1], changes["runtime"]) == (
        3,
        "590.1",
        ("present", "-"),
    )
    assert changes["burn.gpus[GPU 0].phases[tensor].compute.tera_ops_per_s"][1] == "400"
    assert len(changes) == 3
    assert next(iter(diff(good, recording("drill"))[1])) == "GPU 0 burn_compute"


def test_diff_follows_gpus_that_were_renumbered():
    head, first, _second, third = dump(3).split("<gpu ")
    without_second = "<gpu ".join([head.replace(">3<", ">2<"), first, third])
    assert diff(report_of(dump(3)), report_of(without_second))[1] == {
        "health.gpu_count": ("3", "2"),
        "health.gpus[GPU 1]": ("present", "-"),
    }


def test_diff_shows_a_narrowed_link():
    narrow = report_of(dump(1).replace("current_link_width>16x", "current_link_width>8x"))
    assert diff(report_of(dump(1)), narrow)[1] == {
        "health.gpus[GPU 0].sensors.pcie_width": ("16", "8")
    }


def test_one_gpus_fault_does_not_become_the_profile():
    narrow = json.dumps(report_of(dump(changes={"current_link_width": "8x"})))
    result = run(ASSAY, "profile", "-", stdin=narrow)
    assert "pcie_width: 16" in result.out and "would be held: WARN GPU 1 pcie_link" in result.err


def held_for(report, policy="policy.yaml"):
    findings = run(GATE, "decide", "-", "--policy", policy, stdin=json.dumps(report)).json[
        "findings"
    ]
    ignored = ("evidence", "origin", "report_age")
    return {
        each["name"]
        for each in findings
        if each["status"] == "WARN" and each["name"] not in ignored
    }


def test_a_profile_holds_nodes_to_the_good_one():
    good = report_of(dump(4))
    assert run(ASSAY, "profile", "-", "--out", "policy.yaml", stdin=json.dumps(good)).err == ""
    assert held_for(good) == set()
    assert held_for(report_of(dump(3))) == {"gpu_count"}
    assert held_for(report_of(dump(4).replace("580.65.06", "570.86"))) == {"driver"}
    assert held_for(report_of(dump(4).replace("link_gen>5", "link_gen>4"))) == {"pcie_link"}
    assert held_for(report_of(dump(4).replace("233010DE", "233510DE"))) == {"profile"}


def test_a_profile_can_go_by_name_and_a_failed_node_gives_none():
    healthy = EXAMPLES / "recorded-healthy.json"
    assert run(ASSAY, "profile", "--nodes", "Recorded-*", healthy, "--out", "policy.yaml").code == 0
    assert held_for(recording("healthy")) == set()
    assert held_for(recording("healthy") | {"node_id": "other"}) == {"profile"}
    assert "gpu_model" in held_for(report_of(dump(1)) | {"node_id": "recorded-2"})
    refused = run(ASSAY, "profile", EXAMPLES / "recorded-drill.json")
    assert refused.code == 2 and "no good node: FAIL GPU 0 burn_compute" in refused.err


def test_a_profile_says_what_it_accepts_and_keeps_the_earlier_policy():
    report = recording("healthy")
    port = {"kind": "infiniband", "board": "a", "management": False, "gbps": 400, "errors": []}
    report["readings"]["network"]["rdma"]["ports"] = [
        port | {"name": "mlx5_0/1", "up": True, "state": "ACTIVE, LinkUp"},
        port | {"name": "mlx5_1/1", "up": False, "state": "DOWN, Polling"},
    ]
    Path("policy.yaml").write_text("limits: {min_burn_seconds: 55}")
    result = run(ASSAY, "profile", "-", "--out", "policy.yaml", stdin=json.dumps(report))
    assert result.code == 0 and "takes this as normal: WARN mlx5_1/1" in result.err
    assert Path("policy.yaml.1.bak").read_text() == "limits: {min_burn_seconds: 55}"
