"""The PCI bus and RDMA ports, in made-up sysfs trees."""

import json
import struct
import subprocess
import time
from pathlib import Path

import pytest

from rigs.product import ASSAY, Run, environment, health, run, write_tree


def config_space(acs_control):
    """Two extended capabilities: error reporting, then ACS."""
    chain = struct.pack("<I60xIHH", 0x140 << 20 | 0x0001, 0x000D, 0x1F, acs_control)
    return (bytes(0x100) + chain).ljust(4096, b"\0")


def pci_tree(count=2, switch_config=None, iommu=None):
    root, switch = "devices/pci0/0000:00:01.0", "devices/pci0/0000:00:01.0/0000:01:00.0"
    files = {f"{root}/class": "0x060400", f"{root}/config": config_space(0x1D)}
    files |= {f"{switch}/class": "0x060400", f"{switch}/config": switch_config or config_space(0)}
    for index in range(count):
        name = f"0000:{0x10 + index:02x}:00.0"
        files |= {f"{switch}/{name}/vendor": "0x10de", f"{switch}/{name}/class": "0x030200"}
        files[f"bus/pci/devices/{name}"] = Path(f"../../../{switch}/{name}")
        if iommu:
            files[f"{switch}/{name}/iommu_group/type"] = iommu
    return write_tree(Path("sys"), files)


@pytest.mark.parametrize(
    ("tree", "nvml", "want"),
    [
        ({"iommu": "identity"}, "", []),
        ({"count": 3}, "", ["WARN node pci_bus"]),
        ({"switch_config": config_space(0x1D)}, "", ["WARN node acs"]),
        ({"switch_config": bytes(64)}, "", ["WARN node acs"]),  # all that a user may read
        ({"iommu": "DMA-FQ"}, "", ["WARN node iommu"]),
        ({"iommu": "DMA", "switch_config": config_space(0x1D)}, "virtualization=1", []),
    ],
)
def test_the_pci_bus(tree, nvml, want):
    assert health("--sysfs", pci_tree(**tree), nvml=f"count=2 {nvml}").complaints == want


def test_gpus_on_the_bus_are_named_when_there_is_no_driver():
    detail = health("--sysfs", pci_tree(), nvml="nvmlInit_v2=9").check("pci_bus")["detail"]
    assert detail.endswith("0000:10:00.0 (no driver), 0000:11:00.0 (no driver)")


def port(name, state="4: ACTIVE", rate=400, layer="InfiniBand", **more):
    physical = "5: LinkUp" if "ACTIVE" in state else "2: Polling"
    files = {"ports/1/state": state, "ports/1/phys_state": physical, "ports/1/link_layer": layer}
    files |= {"ports/1/rate": f"{rate} Gb/sec (4X NDR)", "board_id": "MT_1"}
    files |= {key.replace("__", "/"): value for key, value in more.items()}
    return {f"class/infiniband/{name}/{path}": value for path, value in files.items()}


def efa(**more):
    return port("efa_0", rate=100, layer="Unknown", device__driver=Path("../drivers/efa"), **more)


def rdma_findings(result):
    checks = [check for check in result.json["checks"] if check["name"].startswith("rdma")]
    return [
        " ".join(check[key] for key in ("status", "subject", "value")).strip() for check in checks
    ]


TWO = port("mlx5_0") | port("mlx5_1")
TWO_UP = "PASS node infiniband, 2 ports at 400 Gb/s"


@pytest.mark.parametrize(
    ("files", "expect", "want"),
    [
        ({"kernel/none": ""}, "", "N/A node"),
        ({"kernel/none": ""}, "fabric: efa", "WARN node none"),
        (TWO, "fabric: InfiniBand, rdma_ports: 2, rdma_gbps: 400", TWO_UP),
        (TWO, "rdma_ports: 8", "WARN node infiniband, 2 ports at 400 Gb/s"),
        (TWO | port("mlx5_2", "1: DOWN"), "", "WARN mlx5_2/1 DOWN, Polling"),
        (TWO | port("mlx5_2", "1: DOWN"), "rdma_ports: 2", TWO_UP),
        (TWO | port("mlx5_2", "1: DOWN", device__physfn__x=""), "", TWO_UP),
        (TWO | port("mlx5_2", "2: INIT", device__vpd="SMDL=SW_MNG"), "", TWO_UP),
        (TWO | port("mlx5_2", rate=200), "", "WARN mlx5_2/1 200 Gb/s"),
        (
            port("mlx5_0", ports__1__counters__link_downed="3"),
            "",
            "PASS node infiniband, 1 port at 400 Gb/s",
        ),
        (port("mlx5_0", ports__1__counters__link_downed="255"), "", "WARN mlx5_0/1 not measured"),
        (port("mlx5_0"), "", "N/A node"),
        (port("mlx5_0", layer="Ethernet"), "", "PASS node roce, 1 port at 400 Gb/s"),
        (port("mlx5_0", layer="Ethernet", device__net__lo__carrier="1"), "", "N/A node"),
        (efa(), "fabric: efa", "PASS node efa, 1 port at 100 Gb/s"),
        (efa(device__net__ens5__carrier="0"), "", "WARN efa_0/1 no carrier"),
        (efa(hw_counters__no_completion_cmds="1"), "", "WARN efa_0/1 no_completion_cmds 1"),
        ({"bus/pci/devices/0000:20:00.0/class": "0x020700"}, "", "WARN node none"),
    ],
)
def test_rdma_ports(files, expect, want):
    Path("policy.yaml").write_text(f"expect: {{{expect}}}")
    flags = ["--sysfs", write_tree(Path("sys"), files), "--policy", "policy.yaml"]
    found = rdma_findings(
        run(ASSAY, "network", "--passive", "--interface", "lo", "--json", "-", *flags)
    )
    assert want in found
    assert [line for line in found if line.startswith("WARN")] == [want] * want.startswith("WARN")


def test_onboarding_watches_port_counters_from_its_start():
    sysfs = write_tree(Path("sys"), port("mlx5_0", ports__1__counters__link_downed="3"))
    command = [
        ASSAY,
        "onboard",
        "--passive",
        "--sysfs",
        sysfs,
        "--driver-timeout",
        "2",
        "--json",
        "-",
    ]
    hangs = environment("nvmlDeviceGetFanSpeed=hang")
    with subprocess.Popen(command, env=hangs, stdout=subprocess.PIPE, text=True) as process:
        time.sleep(1)
        write_tree(sysfs, port("mlx5_0", ports__1__counters__link_downed="4"))
        out = process.communicate()[0]
    assert "WARN mlx5_0/1 link_downed +1" in rdma_findings(Run(process.returncode, out, "", 0))
    assert "runtime" in json.loads(Path("assay-out/report.json").read_text())["readings"]


def test_the_folder_above_a_sysfs_is_refused():
    write_tree(Path("host/sys"), port("mlx5_0", "1: DOWN"))
    result = run(ASSAY, "network", "--passive", "--sysfs", "host")
    assert result.code == 2 and "host does not look like /sys" in result.err
