"""`assay host`, on made-up sysfs trees of a bare-metal server and a cloud machine."""

import json
import struct
from pathlib import Path

import pytest
import yaml

from rigs.product import (
    ASSAY,
    DEMO_POLICY,
    FIXTURES,
    GATE,
    find_check,
    health,
    recording,
    run,
    write_tree,
)

ROOT_PORT = "devices/pci0000:10/0000:10:01.0"
SWITCH = f"{ROOT_PORT}/0000:11:00.0"
NIC = f"{SWITCH}/0000:12:00.0/0000:13:00.0"
GPU = f"{SWITCH}/0000:12:01.0/0000:14:00.0"
FAR_GPU = "devices/pci0000:90/0000:90:01.0/0000:91:00.0"
EDAC = "devices/system/edac/mc/mc0"
CPU = "devices/system/cpu"


def smbios_dimm(slot, megabytes):
    fields = bytearray(0x28)
    fields[:2] = 17, len(fields)
    struct.pack_into("<H", fields, 0x0C, min(megabytes, 0x7FFF))
    struct.pack_into("<IH", fields, 0x1C, megabytes, 4800)
    fields[0x10], fields[0x17], fields[0x18], fields[0x1A] = 1, 2, 3, 4
    return bytes(fields) + f"{slot}\0Acme\0SN-{slot}\0M321  \0\0".encode()


def aer(folder, corrected=0, nonfatal=0):
    return {
        f"{folder}/aer_dev_correctable": f"RxErr 0\nTOTAL_ERR_COR {corrected}\n",
        f"{folder}/aer_dev_nonfatal": f"Undefined 0\nTOTAL_ERR_NONFATAL {nonfatal}\n",
        f"{folder}/aer_dev_fatal": "Undefined 0\nTOTAL_ERR_FATAL 0\n",
    }


def pci(folder, kind, vendor, node=0):
    files = {"class": kind, "vendor": vendor, "device": "0x1021", "numa_node": str(node)}
    for state in ("max", "current"):
        files |= {f"{state}_link_speed": "32.0 GT/s PCIe", f"{state}_link_width": "16"}
    link = {f"bus/pci/devices/{Path(folder).name}": Path("../../..", folder)}
    return {f"{folder}/{name}": text for name, text in files.items()} | link | aer(folder)


def server():
    files = {"class/dmi/id/sys_vendor": "Acme", "class/dmi/id/bios_version": "2.10"}
    files[f"{CPU}/modalias"] = "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,009E,00C0"
    for cpu in range(8):
        files[f"{CPU}/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        files[f"{CPU}/cpu{cpu}/topology/physical_package_id"] = str(cpu % 4 // 2)
    dimms = [smbios_dimm("A1", 65536), smbios_dimm("A2", 0), smbios_dimm("B1", 16384)]
    files["firmware/dmi/tables/DMI"] = b"".join(dimms)
    files |= {
        f"{EDAC}/{name}_count": "0" for name in ("ce", "ue", "dimm0/dimm_ce", "dimm0/dimm_ue")
    }
    files[f"{EDAC}/dimm0/dimm_label"] = "DIMM_A1"
    for bridge in (ROOT_PORT, SWITCH, *(Path(each).parent for each in (NIC, GPU, FAR_GPU))):
        files |= pci(bridge, "0x060400", "0x1000")
    files |= pci(NIC, "0x020700", "0x15b3") | pci(GPU, "0x030200", "0x10de")
    files |= pci(FAR_GPU, "0x030200", "0x10de", node=1)
    files[f"{NIC}/infiniband/mlx5_0/fw_ver"] = "28.39.1002"
    files[f"{NIC}/vpd"] = b"\x82\x03\0CX7\x90\x0e\0PN\x02X1SN\x06MT2301\x78"
    return files


def disk(state="live"):
    files = {"transport": "pcie", "state": state, "model": "Acme 4T", "serial": "D1"}
    files |= {"firmware_rev": "1.0", "address": "0000:61:00.0", "nvme0n1/size": "7501476528"}
    return {f"class/nvme/nvme0/{name}": text for name, text in files.items()}


GUEST = {f"{CPU}/modalias": "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,009F,00C0"}


def host(changes=None, policy=""):
    Path("site.yaml").write_text("limits: {max_disk_full_percent: 0}\n" + policy)
    sysfs = write_tree(Path("sys"), server() | (changes or {}))
    flags = ["--sysfs", sysfs, "--kernel-log", FIXTURES / "quiet-boot.log", "--policy", "site.yaml"]
    return run(ASSAY, "host", "--seconds", "0.3", "--json", "-", *flags)


def test_the_inventory_of_a_healthy_server():
    result = host()
    assert (result.complaints, result.code) == ([], 0)
    found = result.json["readings"]["host"]
    assert [found["cpus"][key] for key in ("sockets", "cores", "threads")] == [2, 4, 8]
    assert [list(dimm.values()) for dimm in found["memory"]["dimms"]] == [
        ["A1", 65536, 4800, "Acme", "M321", "SN-A1"],
        ["B1", 16384, 4800, "Acme", "M321", "SN-B1"],
    ]
    assert [(each["name"], each["firmware"], each["serial"]) for each in found["devices"]] == [
        ("mlx5_0", "28.39.1002", "MT2301")
    ]
    assert found["devices"][0]["is_fabric"]
    assert [
        (each["numa_node"], each["adapter"], each["shares"]) for each in found["gpu_places"]
    ] == [
        (0, "mlx5_0", "pcie_switch"),
        (1, "mlx5_0", "host"),
    ]
    assert found["load"]["products"] > 0 and found["load"]["tested_bytes"] > 0


FAULTS = {
    "a DIMM lost data": (
        {f"{EDAC}/ue_count": "1", f"{EDAC}/dimm0/dimm_ue_count": "1"},
        "WARN DIMM_A1 host_memory",
    ),
    "no DIMM is named": ({f"{EDAC}/ue_count": "1"}, "WARN mc0 host_memory"),
    "a few corrected": ({f"{EDAC}/ce_count": "9", f"{EDAC}/dimm0/dimm_ce_count": "9"}, None),
    "a storm": ({f"{EDAC}/dimm0/dimm_ce_count": "900000"}, "WARN DIMM_A1 host_memory"),
    "an unreadable count": ({f"{EDAC}/ue_count": ""}, "WARN node host_memory"),
    "a PCIe error": (aer(NIC, nonfatal=1), "WARN 0000:13:00.0 host_pcie_errors"),
    "on its port": (aer(Path(NIC).parent, corrected=10**7), "WARN 0000:13:00.0 host_pcie_errors"),
    "a few on the link": (aer(NIC, corrected=12), None),
    "a narrowed link": ({f"{NIC}/current_link_width": "8"}, "WARN 0000:13:00.0 host_pcie_links"),
    "a slowed link": (
        {f"{NIC}/current_link_speed": "8.0 GT/s"},
        "WARN 0000:13:00.0 host_pcie_links",
    ),
    "a narrow slot": ({f"{NIC}/current_link_width": "8", f"{NIC}/../max_link_width": "8"}, None),
    "a switch's uplink": (
        {f"{SWITCH}/current_link_width": "4"},
        "WARN 0000:13:00.0 host_pcie_links",
    ),
    "errors on that": (aer(ROOT_PORT, nonfatal=3), "WARN 0000:13:00.0 host_pcie_errors"),
    "a disk that never started": (
        pci("devices/pci0000:60/0000:61:00.0", "0x010802", "0x144d"),
        "WARN 0000:61:00.0 nvme",
    ),
    "asleep": ({f"{NIC}/current_link_speed": "2.5 GT/s", f"{NIC}/power_state": "D3hot"}, None),
    "a dead disk": (disk("dead"), "WARN nvme0 nvme"),
    "a disk that cannot be opened": (disk(), "WARN nvme0 nvme"),
    "a BMC with no driver": ({"firmware/dmi/entries/38-0/type": "38"}, "WARN node bmc_log"),
    "what a guest hides": (GUEST | disk() | {f"{NIC}/current_link_width": "1"}, None),
    "a guest's dead disk": (GUEST | disk("dead"), "WARN nvme0 nvme"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_holds_and_names_its_part(case):
    changes, want = FAULTS[case]
    assert host(changes).complaints == [want] * bool(want)


def test_a_site_can_return_a_server_for_its_dimm():
    result = host(FAULTS["a DIMM lost data"][0], "severity: {host_memory: fail}")
    assert result.code == 1 and result.check("host_memory")["subject_type"] == "dimm"
    parts = run("sh", "-c", "tar xzOf assay-out/*.tar.gz --wildcards '*/parts.csv'").out
    assert "dimm,A1,Acme M321,SN-A1" in parts


@pytest.mark.parametrize(
    ("purchase", "codes"),
    [
        ("cpu_sockets: 2, cpu_cores: 4, dimms: 2, bios: 2.10, adapter_firmware: '28.39.*'", []),
        ("bios: [2.1, '2.11']", ["bios"]),
        ("cpu_cores: 112, memory_gib: 900000, dimms: 32", ["cpu_cores", "memory_gib", "dimms"]),
        ("cpu_model: '*Z80*', disks: 8, disk_gb: 30000", ["cpu_model", "disks", "disk_gb"]),
        ("adapter_firmware: 28.40.1000", ["adapter_firmware"]),
        ("bmc_firmware: 1.02", ["unsupported"]),
    ],
)
def test_the_purchase_specification(purchase, codes):
    checks = host(policy=f"purchase: {{{purchase}}}").json["checks"]
    assert [check["code"] for check in checks if check["status"] == "WARN"] == codes
    assert any(check["name"] == "host_spec" for check in checks)


def whole_report():
    report = recording("healthy")
    report["readings"]["host"] = host().json["readings"]["host"] | {"file_systems": []}
    return report


def held_for(report, policy):
    Path("gate.yaml").write_text(f"max_report_age_hours: 0\n{policy}")
    answer = run(GATE, "decide", "-", "--policy", "gate.yaml", stdin=json.dumps(report)).json
    return [(each["name"], each["code"]) for each in answer["findings"] if each["status"] == "WARN"]


def test_a_profile_writes_the_specification():
    good = whole_report()
    plain, new = (
        run(ASSAY, "profile", "-", *f, stdin=json.dumps(good)).out for f in ([], ["--new"])
    )
    [profile] = yaml.safe_load(plain)["profiles"].values()
    assert profile["purchase"].items() >= {"dimms": 2, "cpu_cores": 4, "bios": ["2.10"]}.items()
    assert held_for(good, plain) == held_for(good, new) == []

    gpu = good["readings"]["health"]["gpus"][0]
    gpu["ecc"]["aggregate_uncorrectable"] = gpu["row_remap"]["rows"] = 1
    gpu["past_slowdown"]["power_brake_ms"] = 200
    assert held_for(good, plain) == []
    assert [code for _, code in held_for(good, new)] == [
        "remapped_rows",
        "lifetime_uncorrectable",
        "power_brake",
    ]
    good["readings"]["host"]["memory"]["dimms"].pop()
    assert held_for(good, plain) == [("host_spec", "dimms")]
    del good["readings"]["host"]
    assert held_for(good, plain) == [("evidence", "missing_section")]


POLICIES = {
    "no profiles": "# ours\nlimits: {min_burn_seconds: 55}",
    "an empty list": "profiles:\n# ours\nlimits: {min_burn_seconds: 55}\n",
    "in the middle": "profiles:  # ours\n    old:\n        nodes: [a]\n\nmin_suite: 1\n",
    "Windows": "\ufeff# ours\r\nprofiles:\r\n  old: {nodes: [a]}\r\n",
}


@pytest.mark.parametrize("case", POLICIES)
def test_a_profile_is_appended_and_the_rest_kept(case):
    policy = Path("policy.yaml")
    policy.write_bytes(POLICIES[case].encode())
    command = [ASSAY, "profile", "-", "--name", "new", "--out", policy, "--append"]
    assert run(*command, stdin=json.dumps(recording("healthy"))).code == 0
    before, after = yaml.safe_load(POLICIES[case]), yaml.safe_load(policy.read_text())
    assert list(after["profiles"]) == [*(before.get("profiles") or {}), "new"]
    assert after | {"profiles": 0} == before | {"profiles": 0} and "# ours" in policy.read_text()
    again = run(*command, stdin=json.dumps(recording("healthy")))
    assert again.code == 2 and "has a profile 'new' already" in again.err


def test_a_policy_that_cannot_take_a_profile_is_left_alone():
    Path("policy.yaml").write_text("{min_suite: 1}")
    report = json.dumps(recording("healthy"))
    result = run(ASSAY, "profile", "-", "--out", "policy.yaml", "--append", stdin=report)
    assert result.code == 2 and "'profiles:'" in result.err
    assert Path("policy.yaml").read_text() == "{min_suite: 1}"


def test_onboarding_has_the_stage_and_names_a_logged_fault_once():
    log = (FIXTURES / "quiet-boot.log").read_text() + "[ 9.000000] nvme nvme3: controller is down\n"
    Path("boot.log").write_text(log)
    flags = ["--passive", "--json", "-", "--kernel-log", "boot.log"]
    result = run(ASSAY, "onboard", *flags, "--sysfs", FIXTURES / "bare-sysfs", nvml="")
    assert find_check(result.json, "host_log")["subject"] == "nvme3"
    assert Path("assay-out/host.json").exists() and list(Path("assay-out").glob("*.tar.gz"))
    assert "host" not in run(ASSAY, "onboard", *flags, "--no-host", nvml="").json["readings"]


def test_only_a_suite_that_has_the_section_needs_it():
    now = health(nvml="").json
    assert held_for(now, "require: [health, host]") == [("evidence", "missing_section")]
    assert held_for(now | {"suite": 2}, "require: [health, host]") == []


def test_two_runs_on_one_host_do_not_differ():
    for name in ("a.json", "b.json"):
        run("rm", "-rf", "sys")
        Path(name).write_text(host().out)
    assert run(ASSAY, "diff", "a.json", "b.json").code == 0


def test_an_rdma_port_has_its_guid_firmware_and_traffic():
    files = {"fw_ver": "28.39.1002", "ports/1/gids/0": "fe80:0000:0000:0000:a088:c203:0012:3456"}
    files |= {"ports/1/counters/port_rcv_packets": "77", "ports/1/link_layer": "InfiniBand"}
    write_tree(Path("sys/class/infiniband/mlx5_0"), files)
    result = run(
        ASSAY, "network", "--passive", "--interface", "lo", "--sysfs", "sys", "--json", "-"
    )
    [port] = result.json["readings"]["network"]["rdma"]["ports"]
    assert (port["guid"], port["firmware"]) == ("a088:c203:0012:3456", "28.39.1002")
    assert [(each["name"], each["total"]) for each in port["traffic"]] == [("port_rcv_packets", 77)]


def test_a_gpu_of_an_unknown_vendor_gets_a_decision_whatever_its_readings(gate):
    report = recording("healthy")
    health_gpu, burn_gpu = (report["readings"][name]["gpus"][0] for name in ("health", "burn"))
    health_gpu["identity"]["vendor"] = burn_gpu["identity"]["vendor"] = "acme"
    burn_gpu["device"] = {"architecture": "a1", "tiles": 4}
    health_gpu["row_remap"] = "none"
    answer = gate.submit(report)
    assert (answer["decision"], find_check(answer, "suite")["code"]) == ("HOLD", "unknown_vendor")
    del burn_gpu["identity"]["vendor"]
    refused = run(GATE, "decide", "-", "--policy", DEMO_POLICY, stdin=json.dumps(report))
    assert refused.code == 2 and "compute_capability" in refused.err
