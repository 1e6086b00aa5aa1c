"""The network stage in namespaces, against real dnsmasq and dhclient."""

import pytest

from rigs.network_lab import FAR_HOST, FAR_HOST_V6, GATEWAY
from rigs.product import ASSAY, run, write_tree

STATIC = f"ip addr add 192.0.2.7/24 dev eth0; ip route add default via {GATEWAY}"
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
ALLOW_PING = "echo 0 2147483647 > /proc/sys/net/ipv4/ping_group_range"


def network(lab, *flags, prefix=()):
    sysfs = write_tree(lab.folder / "sys", {"kernel/none": ""})
    return run(*lab.on_node, *prefix, ASSAY, "network", "--json", "-", "--sysfs", sysfs, *flags)


def drop(lab, hook, packets):
    lab.router.sh(f"""nft 'add table inet f'
        nft 'add chain inet f {hook} {{ type filter hook {hook} priority 0; }}'
        nft 'add rule inet f {hook} {packets} drop'""")


def narrow_the_far_link(lab):
    lab.router.sh("ip link set wan mtu 1300")
    lab.far.sh("ip link set eth0 mtu 1300")


def echo_requests_seen(lab):
    names, values = (
        line.split() for line in lab.router.sh("grep ^Icmp: /proc/net/snmp").splitlines()
    )
    return int(dict(zip(names, values, strict=True))["InEchos"])


def test_a_leased_dual_stack_node_passes(lab):
    lab.serve_and_lease()
    result = network(lab, "--external", "far.test")
    assert (result.code, result.complaints) == (0, [])
    v4, v6 = result.check("external_ping")["value"].split("; ")
    assert v4.startswith(f"40 of 40 replies from far.test ({FAR_HOST}) in ") and v4.endswith(" ms")
    assert v6.startswith(f"40 of 40 replies from far.test ({FAR_HOST_V6}) in ")
    assert ", leased by dhclient, " in result.check("dhcp_lease")["value"]
    assert result.check("ipv6_global")["value"].endswith("/64, by SLAAC")
    assert "replies from fe80:" in result.check("gateway_ping")["value"]
    assert result.check("path_mtu")["value"].count("1500 to ") == 4
    assert result.check("dns")["value"].startswith("far.test is ")
    assert result.check("link_speed")["value"] == "10000 Mb/s"
    assert result.check("link_errors")["value"].startswith("0 errors in ")


def test_a_lease_with_no_lifetime_shows_by_its_file_until_the_address_goes(lab):
    lab.serve_and_lease(lifetimes=False)
    assert network(lab, "--passive").check("dhcp_lease")["value"].endswith("leased by dhclient")
    lab.node.sh("ip -4 addr flush dev eth0")
    assert "has lapsed" in network(lab, "--passive").check("dhcp_lease")["detail"]


def test_an_ipv6_only_host_passes(lab):
    lab.serve()
    result = network(lab, "--external", FAR_HOST_V6)
    assert (result.code, result.complaints) == (0, [])
    assert result.check("dhcp_lease")["detail"] == "an IPv6-only host"


def test_a_link_local_address_alone_is_held(lab):
    result = network(lab)
    assert result.code == 3
    assert result.complaints == [
        f"WARN node {name}" for name in ("dhcp_lease", "ipv6_global", "gateway_ping")
    ]


def test_tentative_and_duplicate_addresses_are_told_apart(lab):
    lab.node.sh("""cd /proc/sys/net/ipv6; echo 1 > conf/eth0/accept_dad
        echo 100 > conf/eth0/dad_transmits; ip addr add 2001:db8:1::7/64 dev eth0""")
    assert "still being checked" in network(lab, "--passive").check("ipv6_global")["detail"]
    lab.node.sh(
        "ip addr add 2001:db8:1::8/64 dev eth0 nodad; ip addr add 2001:db8:1::1/64 dev eth0"
    )
    lab.node.wait_for("ip -6 addr", "dadfailed")
    assert (
        network(lab, "--passive").check("ipv6_global")["detail"] == "another host has this address"
    )


def test_dns_is_asked_only_for_a_given_name(lab):
    lab.serve_and_lease()
    assert network(lab).check("dns")["status"] == "N/A"
    missing = network(lab, "--resolve", "far.test", "--resolve", "nobody.test").check("dns")
    assert (missing["status"], missing["value"]) == ("WARN", "nobody.test")
    assert missing["detail"].endswith(f"servers: {GATEWAY}")
    assert network(lab, "--passive", "--resolve", "far.test").check("dns")["unmeasured"]


@pytest.mark.parametrize("host", [FAR_HOST, FAR_HOST_V6])
@pytest.mark.parametrize("prefix", [(), WITHOUT_PRIVILEGES])
def test_a_black_hole_is_told_from_a_router_that_reports_its_mtu(lab, host, prefix):
    lab.serve_and_lease()
    narrow_the_far_link(lab)
    if prefix:
        lab.node.sh(ALLOW_PING)
    drop(lab, "output", "icmp type destination-unreachable")
    drop(lab, "output", "icmpv6 type packet-too-big")
    silent = network(lab, "--external", host, prefix=prefix)
    assert (silent.code, silent.complaints) == (3, ["WARN node path_mtu"])
    assert silent.check("path_mtu")["value"] == f"1300 to {host}"
    lab.router.sh("nft flush ruleset")
    reported = network(lab, "--external", host, prefix=prefix)
    assert reported.code == 0
    assert reported.check("path_mtu")["value"].endswith(f"1300 to {host}")


def test_a_gateway_that_answers_only_arp_passes_until_it_dies(lab):
    lab.serve_and_lease()
    drop(lab, "input", "icmp type echo-request")
    drop(lab, "input", "icmpv6 type echo-request")
    for _ in range(2):  # the second time, the kernel has the answer cached
        result = network(lab)
        assert result.code == 0
        assert result.check("gateway_ping")["value"].count("answers ARP, but not ping") == 2
    lab.router.sh(f"ip addr del {GATEWAY}/24 dev lan")
    assert network(lab).check("gateway_ping")["detail"] == "no answer to ping or to ARP"


def test_no_dhcp_server_warns_and_never_fails(lab):
    lab.node.sh("ip addr add 169.254.3.4/16 dev eth0")
    result = network(lab, "--external", FAR_HOST)
    assert result.code == 3
    assert result.check("dhcp_lease")["value"] == "169.254.3.4/16"
    assert "no DHCP server answered" in result.check("dhcp_lease")["detail"]
    assert result.check("ipv6_link_local")["status"] == "PASS"
    assert result.check("ipv6_global")["value"] == "none"
    assert result.check("gateway_ping")["value"] == "no gateway"
    assert result.check("external_ping")["detail"] == "Network is unreachable"


def test_a_static_address_is_no_lease_unless_its_route_says_so(lab):
    lab.node.sh(STATIC)
    assert network(lab, "--passive").check("dhcp_lease")["detail"].startswith("a static address")
    lab.node.sh(f"ip route replace default via {GATEWAY} proto dhcp")
    assert network(lab, "--passive").check("dhcp_lease")["status"] == "PASS"


def test_passive_sends_nothing_and_passes_no_probe(lab):
    lab.node.sh(STATIC)
    result = network(lab, "--passive", "--external", GATEWAY)
    assert result.check("gateway_ping")["unmeasured"]
    assert result.check("external_ping")["unmeasured"]
    assert echo_requests_seen(lab) == 0
    network(lab)
    assert echo_requests_seen(lab) == 40 + 1  # and one of full size


def test_loss_and_a_dead_gateway_are_reported(lab):
    lab.node.sh(STATIC)
    drop(lab, "forward", "icmp type echo-request numgen inc mod 4 0")
    lossy = network(lab, "--external", FAR_HOST)
    assert lossy.check("external_ping")["detail"] == "25% loss; the limit is 10%"
    assert lossy.check("gateway_ping")["status"] == lossy.check("path_mtu")["status"] == "PASS"
    lab.router.sh(f"ip addr del {GATEWAY}/24 dev lan")
    assert network(lab).check("gateway_ping")["value"] == f"0 of 40 replies from {GATEWAY}"


def test_every_hop_of_a_multipath_default_route_is_probed(lab):
    lab.node.sh(f"""ip addr add 192.0.2.7/24 dev eth0
        ip route add default nexthop via {GATEWAY} nexthop via 192.0.2.2
        ip route add default via 192.0.2.3 metric 500""")
    dead = network(lab).check("gateway_ping")
    assert dead["status"] == "WARN" and "192.0.2.2" in dead["value"] + dead["detail"]
    lab.router.sh("ip addr add 192.0.2.2/24 dev lan")
    assert network(lab).check("gateway_ping")["status"] == "PASS"


def test_an_unknown_or_dead_interface_is_named(lab):
    assert (
        "did you mean 'eth0'?" in network(lab, "--interface", "eth9").check("interface")["detail"]
    )
    lab.node.sh("ip link set eth0 down")
    assert network(lab).check("interface")["value"] == "eth0 down"


def test_without_root_it_pings_where_allowed_and_says_so_where_not(lab):
    lab.node.sh(STATIC)
    refused = network(lab, prefix=WITHOUT_PRIVILEGES).check("gateway_ping")
    assert refused["unmeasured"] and "ping_group_range" in refused["detail"]
    lab.node.sh(ALLOW_PING)
    allowed = network(lab, prefix=WITHOUT_PRIVILEGES).check("gateway_ping")
    assert allowed["status"] == "PASS"
