"""`assay fabric` on eight hosts with two rails, in namespaces."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rigs import fabric_lab
from rigs.fabric_lab import (
    KEY,
    RACKS,
    RAIL_FLAGS,
    RAILS,
    faults_in,
    finish,
    leaf_of,
    switch_port_of,
)
from rigs.product import ASSAY, BUILD, Gate, run, wait_until, write_tree

CLEAN_RUNS = int(os.environ.get("ASSAY_CLEAN_FABRIC_RUNS", "3"))
FLAGS = [*RAIL_FLAGS, "--seconds", "1.8"]
QUICK = [*RAIL_FLAGS, "--seconds", "0.8", "--stages", "traffic"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, need):
    need(fabric_lab.why_unavailable())
    with fabric_lab.FabricLab(tmp_path_factory.mktemp("fabric")) as running:
        yield running


def only(lab, *names):
    """The flag for a run on a few of the hosts."""
    path = Path("some-hosts").absolute()
    path.write_text("".join(f"{name} {lab.hosts[name].address}\n" for name in names))
    return "--hosts", path


def verdicts(result):
    ports = result.json["port_results"]
    return {f"{port['node_id']} {port['name']}": port["verdict"] for port in ports}


@pytest.mark.parametrize("launcher", ["by_srun", "by_playbook"])
def test_bad_ports_and_swapped_cables_are_named(lab, launcher):
    with (
        lab.swapped_cables("n2"),
        lab.slow_sender("n5", 0, share=0.85),
        lab.loss("n4", 1, percent=2),
        lab.corruption("n8", 0),
    ):
        result = getattr(lab, launcher)(*FLAGS)
    assert faults_in(result) == [
        "n2 rail0 swapped",
        "n2 rail1 swapped",
        "n4 rail1 lossy",
        "n5 rail0 slow",
        "n8 rail0 corrupt",
    ]
    assert result.check("fabric_traffic", "n5 rail0")["value"].endswith("Mb/s sending")
    assert result.json["named_nodes"] == ["n2", "n4", "n5", "n8"]
    assert list(verdicts(result).values()).count("passed") == 11
    assert result.json["cables"][0] | {"why": ""} == {
        "node_id": "n2",
        "port": "rail0",
        "found_at": "leaf-1-0 port p10-2",
        "belongs_at": "leaf-0-0 port p00-2",
        "why": "",
    }
    assert (result.json["verdict"], result.code) == ("FAIL", 1 if launcher == "by_srun" else 2)
    assert "exchange the cables at leaf-1-0 port p10-2 and leaf-0-0 port p00-2" in result.err


@pytest.mark.parametrize("launcher", ["by_srun", "by_playbook"])
def test_a_slow_uplink_and_a_killed_node_are_named(lab, launcher):
    with lab.slow_uplink(rail=1, rack=1, mbps=40), ThreadPoolExecutor() as pool:
        killed = pool.submit(lab.signal_in_mid_run, "n3")
        result = getattr(lab, launcher)(*FLAGS)
        killed.result()
    assert faults_in(result) == ["leaf-1-1 bad_uplinks", "n3 died"]
    assert "during round" in result.check("fabric_hosts", "n3")["detail"]
    assert {port: verdict for port, verdict in verdicts(result).items() if verdict != "passed"} == {
        **dict.fromkeys(["n3 rail0", "n3 rail1"], "untested"),
        **dict.fromkeys(["n4 rail1", "n5 rail1", "n6 rail1"], "blamed"),
    }


@pytest.mark.parametrize("attempt", range(CLEAN_RUNS))
def test_a_clean_run_blames_nobody_and_leaves_nothing_behind(lab, attempt):
    result = lab.by_srun(*FLAGS)
    assert (faults_in(result), result.code) == ([], 0)
    assert set(verdicts(result).values()) == {"passed"}
    assert result.check("fabric_cabling")["value"] == "16 ports with their rails, on 6 leaves"
    assert result.check("fabric_uplinks")["status"] == "PASS"
    assert "bit error rate under" in result.check("fabric_bit_errors")["value"]
    for name, host in lab.hosts.items():
        assert not lab.assays_on(name)
        listening = {line.split()[3] for line in host.net.sh("ss -Hltn").splitlines()}
        assert {address.rpartition(":")[2] for address in listening} == {"22", "6818"}


def test_cables_are_held_against_the_installers_plan(lab):
    rows = {
        (name, rail): [name.upper(), f"rail{rail}", leaf_of(name, rail), switch_port_of(name, rail)]
        for name in RACKS
        for rail in RAILS
    }

    def against_plan():
        lines = ["Host;Interface;Switch;Switch Port", *map(";".join, rows.values())]
        Path("plan.csv").write_text("\r\n".join(lines), encoding="utf-16")
        return lab.by_hand(*FLAGS, "--stages", "cabling", "--cabling", "plan.csv")

    result = against_plan()
    assert result.code == 0
    assert result.check("fabric_cabling")["value"] == "16 ports as planned, on 6 leaves"
    assert set(verdicts(result).values()) == {"untested"}
    rows["n4", 0][3], rows["n6", 0][3] = rows["n6", 0][3], rows["n4", 0][3]
    del rows["n7", 1]
    assert faults_in(against_plan()) == [
        "fabric not_in_plan",
        "n4 rail0 swapped",
        "n6 rail0 swapped",
    ]


def test_a_fabric_that_is_slow_everywhere_does_not_pass(lab):
    """Without --link-gbps, the rate is the 10 Gb/s that veth reports."""
    flags = (
        *only(lab, "n1", "n2"),
        "--interface",
        "rail0",
        "--stages",
        "traffic",
        "--seconds",
        "0.8",
    )
    result = lab.by_hand(*flags, names=["n1", "n2"])
    assert (faults_in(result), result.code) == (["fabric slow_everywhere"], 3)
    assert result.json["named_nodes"] == []


def test_a_node_with_rdma_ports_does_not_pass_on_tcp(lab):
    port = "class/infiniband/mlx5_0/ports/1"
    sysfs = write_tree(
        Path("sys").absolute(), {f"{port}/state": "1: DOWN\n", f"{port}/link_layer": "Ethernet\n"}
    )
    flags = *only(lab, "n1", "n2"), *QUICK
    result, _ = finish([lab.start_on("n1", *flags), lab.start_on("n2", *flags, "--sysfs", sysfs)])
    assert faults_in(result) == ["fabric tcp_only"]
    assert verdicts(result)["n1 rail0"] == "passed"
    assert verdicts(result)["n2 rail0"] == "untested"


def test_hosts_that_hang_or_never_come_do_not_stop_the_rest(lab):
    flags = *only(lab, "n1", "n2", "n3", "n4", "n5"), *QUICK, "--wait", "3", "--timeout", "4"
    hung = lab.start_on("n3", *flags)
    others = [lab.start_on(name, *flags) for name in ("n1", "n2", "n4")]
    stranger = lab.start_on("n5", *flags, key="another key")
    try:
        lab.signal_in_mid_run("n3", signal.SIGSTOP)
        result, *_, refused = finish([*others, stranger])
    finally:
        hung.kill()
        hung.communicate()
    assert faults_in(result) == ["n3 hung", "n5 never_came"]
    assert list(verdicts(result).values()).count("passed") == 6
    assert (refused.code, refused.err) == (
        2,
        "assay: the leader, 192.0.2.10, does not have this host's key\n",
    )
    assert "Turned 192.0.2.14 away: the other end has another key" in result.err


def test_a_link_that_flaps_or_is_down_is_named(lab):
    flags = *only(lab, "n4", "n5", "n6"), *QUICK
    down, flapping = switch_port_of("n5", 1), switch_port_of("n6", 0)
    lab.switches.sh(f"ip link set {down} down")
    try:
        lab.hosts["n5"].net.wait_for("ip link show rail1", "NO-CARRIER")
        processes = [lab.start_on(name, *flags) for name in ("n4", "n5", "n6")]
        lab.signal_in_mid_run("n6", 0)
        lab.switches.sh(f"ip link set {flapping} down; ip link set {flapping} up")
        result = finish(processes)[0]
    finally:
        lab.switches.sh(f"ip link set {down} up")
    assert {"n5 rail1 down", "n6 rail0 flapped"} <= set(faults_in(result))
    assert result.json["named_nodes"] == ["n5", "n6"]


def test_a_signal_ends_the_run_with_results_and_no_pass(lab):
    processes = [lab.start_on(name, *only(lab, "n1", "n2"), *FLAGS) for name in ("n1", "n2")]
    lab.signal_in_mid_run("n2", signal.SIGTERM)
    processes[0].terminate()
    result, _ = finish(processes)
    assert (faults_in(result), result.code) == (["fabric interrupted"], 3)


def test_members_give_up_on_a_leader_that_dies(lab):
    processes = [lab.start_on(name, *only(lab, "n1", "n2"), *QUICK) for name in ("n1", "n2")]
    lab.signal_in_mid_run("n1")
    _, member = finish(processes)
    assert member.code == 2
    assert "lost the leader" in member.err
    wait_until(lambda: not lab.assays_on("n1") and not lab.assays_on("n2"), "the workers to end")


def test_mpirun_starts_it(lab):
    Path("agent").write_text(
        f"#!/bin/sh\nexec ssh -F /dev/null -i {lab.key} -o UserKnownHostsFile=/dev/null"
        ' -o StrictHostKeyChecking=no -o LogLevel=error "$@"\n'
    )
    Path("agent").chmod(0o755)
    Path("nodes").write_text("".join(f"{lab.hosts[n].address} slots=2\n" for n in ("n1", "n2")))
    mpirun = "mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", Path("agent").absolute()
    result = run(
        *(*lab.controller.enter, *mpirun, "--hostfile", "nodes", "--bind-to", "none"),
        *("-x", "ASSAY_FABRIC_KEY", ASSAY, "fabric", "--hosts", "nodes", "--json", "-", *QUICK),
        ASSAY_FABRIC_KEY=KEY,
    )
    assert (faults_in(result), result.code) == ([], 0)
    assert [host["node_id"] for host in result.json["hosts"]] == ["n1", "n2"]


@pytest.mark.unsanitized
def test_libfabric_carries_and_checks_payloads(lab):
    names = ["n4", "n5", "n6", "n7"]  # so that the survey alone gives each port two partners
    flags = *only(lab, *names), *QUICK, "--transport", "libfabric-tcp", "--policy", "policy.yaml"
    # This provider moves data only while it is polled, so busy cores set its rate.
    Path("policy.yaml").write_text("fabric: {min_peer_percent: 0, min_tcp_link_percent: 0}")
    with lab.corruption("n5", 0):
        result = lab.by_hand(*flags, names=names)
    assert faults_in(result) == ["n5 rail0 corrupt"]
    assert "7 of 8 ports over libfabric-tcp" in result.check("fabric_traffic", "fabric")["value"]


def all_reduce(lab, *flags, **spoilt):
    """On four hosts with stand-ins for the driver and NCCL. `spoilt` gives a host's settings."""
    names, folder = ["n1", "n2", "n3", "n4"], BUILD / "stand-in-nccl"
    flags = *only(lab, *names), "--stages", "nccl", *flags
    settings = {"LD_LIBRARY_PATH": str(folder)}
    library = "--nccl-library", folder / "libcuda.so.1"
    return finish(
        [
            lab.start_on(name, *flags, *library, STAND_IN_NCCL=spoilt.get(name, ""), **settings)
            for name in names
        ]
    )[0]


def test_the_all_reduce_has_a_rank_for_each_gpu(lab):
    result = all_reduce(lab, "--nccl-mib=9", **dict.fromkeys(RACKS, "two"))
    assert (faults_in(result), result.code) == ([], 0)
    assert result.check("nccl_run")["value"] == "8 ranks on 4 hosts"
    assert result.check("nccl_values")["value"] == "none wrong"
    assert result.check("nccl_transport")["value"] == "Socket, as no host has an RDMA port"
    assert result.json["nccl"]["pairs"] == []


@pytest.mark.parametrize(
    ("setting", "flags", "faults"),
    [
        ("wrong", [], ["all_reduce wrong_values", "n3 wrong_values"]),
        ("crash", [], ["all_reduce run_failed", "n3 failing_node", "n3 rank_died"]),
        ("slow", ["--floor", "0.017"], ["all_reduce below_floor", "n3 slow_node"]),
    ],
)
def test_a_bad_all_reduce_is_narrowed_to_its_node(lab, setting, flags, faults):
    Path("policy.yaml").write_text("fabric: {min_peer_percent: 0}")  # the CPUs set these rates
    result = all_reduce(lab, *flags, "--nccl-mib=1", "--policy", "policy.yaml", n3=setting)
    assert faults_in(result) == faults
    assert result.json["named_nodes"] == ["n3"]


def test_the_gate_holds_a_named_node_and_a_good_run_releases_it(lab, tmp_path):
    with Gate(tmp_path, prefix=lab.hosts["n4"].net.enter) as gate:
        flags = *only(lab, "n4", "n5", "n6"), *QUICK, "--endpoint", gate.url
        with lab.slow_sender("n6", 1, share=0.6):
            bad = lab.by_hand(*flags, names=["n4", "n5", "n6"])
        good = lab.by_hand(*flags, names=["n4", "n5", "n6"])
    assert (bad.code, good.code) == (3, 0)
    assert bad.err.endswith("Gate's verdict: WARN\n  held: n6\n")
    assert good.err.endswith("Gate's verdict: PASS\n  released: n6\n")


def test_a_missing_library_is_unmeasured_and_blames_nobody(lab):
    flags = *only(lab, "n1", "n2"), "--stages", "nccl", "--nccl-library", "/no/libnccl.so"
    result = lab.by_hand(*flags, names=["n1", "n2"])
    assert (faults_in(result), result.code) == (["all_reduce could_not_run"], 3)
    assert result.json["named_nodes"] == []


@pytest.mark.parametrize(
    ("flags", "key", "message"),
    [
        ([], KEY, "give --hosts FILE, or start it with srun"),
        (["--hosts", "hosts"], "", "give every host one key"),
        (["--hosts", "hosts"], "short", "a key has at least 8 characters"),
        (["--hosts", "hosts", "--node-id", "n9"], KEY, "n9 is not among the hosts"),
        (["--hosts", "hosts", "--transport", "verb"], KEY, "did you mean 'verbs'"),
        (["--hosts", "plan.csv"], KEY, "plan.csv: line 1: 'node,port' is not a host's name"),
        (
            ["--hosts", "hosts", "--node-id", "n1", "--cabling", "plan.csv"],
            KEY,
            "plan.csv: line 1: no column is headed 'switch'",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(lab, flags, key, message):
    write_tree(Path(), {"hosts": "n1 127.0.0.1\nn2 127.0.0.1\n", "plan.csv": "node,port\n"})
    result = run("unshare", "-n", ASSAY, "fabric", *flags, ASSAY_FABRIC_KEY=key)
    assert result.code == 2
    assert message in result.err


@pytest.mark.unsanitized
def test_the_leaders_work_on_16384_ports_fits_200_mb():
    """Planning, writing, reading back and judging, in the unit tests' simulation."""
    only_it = "--gtest_filter=FabricSimulation.Finds*"
    process = subprocess.run(
        ["time", "-f", "%M", BUILD / "bin/assay-tests", only_it], capture_output=True, text=True
    )
    assert "PASSED  ] 1 test" in process.stdout
    assert json.loads(process.stderr) * 1024 < 200e6
