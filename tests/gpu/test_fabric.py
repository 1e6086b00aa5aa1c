"""`assay fabric --nccl`: three ranks on one GPU, posing as three nodes, in a network namespace."""

import contextlib
import ctypes.util
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rigs.fabric_lab import KEY, faults_in, finish
from rigs.product import ASSAY, environment, wait_until

NODES = ["a", "b", "c"]
# Not every GPU machine has iproute2.
RAISE_LOOPBACK = """import fcntl, socket, struct, time
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x49))
print(flush=True)
time.sleep(3600)"""


@pytest.fixture(scope="module")
def library():
    wheels = [
        path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib/libnccl.so.2")
    ]
    found = os.environ.get("ASSAY_NCCL_LIBRARY") or ctypes.util.find_library("nccl")
    if not found and not wheels:
        pytest.skip("no libnccl here; ASSAY_NCCL_LIBRARY names one")
    return found or wheels[0]


@pytest.fixture
def start(gpu, library):
    """Gives a way to start the three nodes."""
    if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode != 0:
        pytest.skip("making namespaces needs root")
    command = ["unshare", "-n", sys.executable, "-c", RAISE_LOOPBACK]
    holder = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert holder.stdout.readline()
    Path("hosts").write_text("".join(f"{name} 127.0.0.1\n" for name in NODES))
    started = [holder]

    def start_node(name, flags):
        settings = {"NCCL_HOSTID": name, "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
        Path(name).mkdir()
        settings["TMPDIR"] = str(Path(name).absolute())  # where its ranks' logs go
        command = ["nsenter", f"--net=/proc/{holder.pid}/ns/net", ASSAY, "fabric", "--json", "-"]
        command += ["--hosts", "hosts", "--node-id", name, "--stages", "nccl"]
        command += ["--sysfs", Path(__file__).parents[1] / "fixtures/bare-sysfs"]
        started.append(
            subprocess.Popen(
                [*command, "--nccl-library", library, *flags],
                env=environment(ASSAY_FABRIC_KEY=KEY, CUDA_VISIBLE_DEVICES="0", **settings),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield lambda *flags: [start_node(name, flags) for name in NODES]
    for process in started:
        process.kill()
        process.wait()


def connected_rank_of(nodes, name):
    """The process id of a node's rank, once its log shows that it has joined the others."""
    if not any("Init COMPLETE" in log.read_text() for log in Path(name).glob("*/0.log")):
        return None
    parent = str(nodes[NODES.index(name)].pid)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (process / "cmdline").read_text().split("\0")
            if words[1:3] == ["--worker", "fabric-rank"] and words[4] == parent:
                return int(process.name)
    return None


def test_three_ranks_give_right_sums(start):
    result, *others = finish(start("--nccl-mib", "32"))
    print(result.err)
    assert (faults_in(result), result.code, {other.code for other in others}) == ([], 0, {0})
    assert result.check("nccl_run")["value"] == "3 ranks on 3 hosts"
    assert result.check("nccl_values")["value"] == "none wrong"
    assert result.check("nccl_transport")["value"].startswith("Socket")
    assert result.json["nccl"]["whole"]["bus_gbps"] > 0
    assert result.json["nccl"]["paths"]["nodes"] == 3


def test_a_killed_rank_is_named_and_the_others_are_cleared(start):
    nodes = start("--nccl-mib", "128")
    os.kill(wait_until(lambda: connected_rank_of(nodes, "b"), "b's rank", 120), signal.SIGKILL)
    result = finish(nodes, 400)[0]
    print(result.err)
    assert faults_in(result) == ["all_reduce run_failed", "b rank_died"]
    assert result.json["named_nodes"] == ["b"]
    assert result.check("nccl_pairs")["value"] == "every pair that was run afterwards passed"
    assert all(pair["finished"] for pair in result.json["nccl"]["pairs"])


def test_a_killed_node_is_named(start):
    nodes = start("--nccl-mib", "128")
    wait_until(lambda: connected_rank_of(nodes, "c"), "c's rank", 120)
    nodes[2].kill()
    result = finish(nodes, 400)[0]
    print(result.err)
    assert faults_in(result) == ["all_reduce run_failed", "c died"]
    assert [(pair["hosts"], pair["finished"]) for pair in result.json["nccl"]["pairs"]] == [
        ([0, 1], True)
    ]


def test_a_run_under_its_floor_everywhere_blames_no_node(start):
    result = finish(start("--nccl-mib", "8", "--floor", "100000"), 400)[0]
    assert faults_in(result) == ["all_reduce below_floor"]
    assert "no pair of nodes was fast" in result.check("nccl_pairs")["value"]
