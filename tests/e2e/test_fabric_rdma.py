"""`assay fabric` on real verbs and real InfiniBand management, neither with real hardware."""

from pathlib import Path

import pytest

from rigs import infiniband_lab, roce_guests
from rigs.fabric_lab import faults_in

pytestmark = pytest.mark.unsanitized

# The rate is far under what the ports state, and emulation drops packets when it falls behind.
ANY_SPEED = "fabric: {min_peer_percent: 0, min_rdma_link_percent: 0, %s}"
ANY_LATENCY = "rdma_latency_slack_us: 1000000"


def transfers_of(result):
    names = "from to end bytes us latency_ns wrong_bytes packets resent".split()
    return [
        dict(zip(names, map(int, line.split()), strict=True))
        for each in result.json["rounds"]
        for line in each["transfers"]
    ]


def test_verbs_run_between_guests_on_soft_roce(tmp_path, need):
    need(roce_guests.why_unavailable())
    flags = "--stages traffic --seconds 2 --timeout 90 --policy policy.yaml"
    with roce_guests.RoceGuests(tmp_path) as pair:
        leader, other = pair.guests
        limits = ANY_SPEED % f"{ANY_LATENCY}, max_rdma_resent_percent: 100"
        leader.run(f"echo '{limits}' > policy.yaml")
        result = pair.fabric(flags)
        assert (result.json["transport"], faults_in(result), result.code) == ("verbs", [], 0)
        assert [port["name"] for port in result.json["ports"]] == ["rxe0/1"] * 2
        assert len(transfers_of(result)) == 4
        for transfer in transfers_of(result):
            assert transfer["bytes"] >= 65536
            assert transfer["packets"] == transfer["bytes"] // 4096
            assert (transfer["end"], transfer["wrong_bytes"]) == (0, 0)

        leader.run(f"echo '{ANY_SPEED % ANY_LATENCY}' > policy.yaml")
        assert other.run("/bin/tc qdisc change dev eth0 root netem rate 30mbit loss 3%").code == 0
        result = pair.fabric(flags.replace("--seconds 2", "--seconds 4"))
        assert "resent" in result.check("fabric_traffic", "g2 rxe0/1")["value"]


def test_cabling_is_read_from_a_subnet_of_1024_adapters(tmp_path, need):
    need(infiniband_lab.why_unavailable())
    design, built = infiniband_lab.as_designed(), infiniband_lab.as_designed()
    built[37, 2], built[37, 5] = built[37, 5], built[37, 2]
    built[90, 6][2] = "1xHDR"
    built[8, 1], built[9, 1] = built[9, 1], built[8, 1]  # within a leaf, so only a plan shows it
    rows = [f"n{h:03},ibsim{r},{leaf},{port}\n" for (h, r), (leaf, port, _) in design.items()]
    Path("plan.csv").write_text("node,port,switch,switch_port\n" + "".join(rows))
    with infiniband_lab.InfinibandLab(tmp_path, built, narrow_uplink=("leaf-4-3", 2)) as lab:
        unplanned, planned = lab.fabric(), lab.fabric("--cabling", "plan.csv")

    found = [
        "leaf-4-3 port 35 slow_switch_link",
        "n037 ibsim2/1 swapped",
        "n037 ibsim5/1 swapped",
        "n090 ibsim6/1 narrow",
    ]
    assert faults_in(unplanned) == found
    assert [(port["leaf"], port["switch_port"]) for port in unplanned.json["ports"]] == [
        (leaf, str(port)) for leaf, port, _ in built.values()
    ]
    assert faults_in(planned) == sorted([*found, "n008 ibsim1/1 swapped", "n009 ibsim1/1 swapped"])
    assert (
        planned.check("fabric_cabling", "fabric")["value"] == "1020 ports as planned, on 32 leaves"
    )
