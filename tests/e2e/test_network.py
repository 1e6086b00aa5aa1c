"""The network stage in namespaces, against real dnsmasq and dhclient."""

from rigs.network_lab import FAR_HOST, FAR_HOST_V6, GATEWAY
from rigs.product import ASSAY, run

STATIC = f"ip addr add 192.0.2.7/24 dev eth0; ip route add default via {GATEWAY}"


def network(lab, *flags, prefix=()):
    return run(*lab.node.enter, *prefix, ASSAY, "network", "--json", "-", *flags, cwd="/")


def echo_requests_seen(lab):
    names, values = (
        line.split() for line in lab.router.sh("grep ^Icmp: /proc/net/snmp").splitlines()
    )
    return int(dict(zip(names, values, strict=True))["InEchos"])


def test_a_leased_dual_stack_node_passes(lab):
    lab.serve_and_lease()
    for external in (FAR_HOST, FAR_HOST_V6):
        result = network(lab, "--external", external)
        assert [check["status"] for check in result.json["checks"]] == ["PASS"] * 6
        assert result.check("external_ping")["value"].startswith(f"8 of 8 replies from {external} ")
    assert result.code == 0
    assert result.check("dhcp_lease")["value"].startswith("192.0.2.")
    assert result.check("ipv6_global")["value"].startswith("2001:db8:1:")
    assert "replies from fe80:" in result.check("gateway_ping")["value"]


def test_no_dhcp_server_warns_and_never_fails(lab):
    lab.node.sh("ip addr add 169.254.3.4/16 dev eth0")
    result = network(lab, "--external", FAR_HOST)
    assert result.code == 3
    assert result.check("dhcp_lease")["value"] == "169.254.3.4/16"
    assert result.check("ipv6_link_local")["status"] == "PASS"
    assert result.check("ipv6_global")["value"] == "none"
    assert result.check("gateway_ping")["value"] == "no gateway"
    assert result.check("external_ping")["detail"] == "Network is unreachable"


def test_a_static_address_is_no_lease_unless_its_route_says_so(lab):
    lab.node.sh(STATIC)
    assert network(lab, "--passive").check("dhcp_lease")["status"] == "WARN"
    lab.node.sh(f"ip route replace default via {GATEWAY} proto dhcp")
    assert network(lab, "--passive").check("dhcp_lease")["status"] == "PASS"


def test_passive_sends_nothing_and_passes_no_probe(lab):
    lab.node.sh(STATIC)
    result = network(lab, "--passive", "--external", GATEWAY)
    assert result.check("gateway_ping")["unmeasured"]
    assert result.check("external_ping")["unmeasured"]
    assert echo_requests_seen(lab) == 0
    network(lab)
    assert echo_requests_seen(lab) == 8


def test_loss_and_a_dead_gateway_are_reported(lab):
    lab.node.sh(STATIC)
    lab.router.sh("""nft 'add table inet f'
        nft 'add chain inet f fw { type filter hook forward priority 0; }'
        nft 'add rule inet f fw icmp type echo-request numgen inc mod 4 0 drop'""")
    lossy = network(lab, "--external", FAR_HOST)
    assert lossy.check("external_ping")["detail"] == "25% loss; the limit is 20%"
    assert lossy.check("gateway_ping")["status"] == "PASS"
    lab.router.sh(f"ip addr del {GATEWAY}/24 dev lan")
    assert network(lab).check("gateway_ping")["value"] == f"0 of 8 replies from {GATEWAY}"


def test_a_multipath_default_route_has_a_gateway(lab):
    lab.node.sh(f"""ip addr add 192.0.2.7/24 dev eth0
        ip route add default nexthop via {GATEWAY} nexthop via 192.0.2.2""")
    assert network(lab).check("gateway_ping")["status"] == "PASS"


def test_an_unknown_or_dead_interface_is_named(lab):
    assert (
        "did you mean 'eth0'?" in network(lab, "--interface", "eth9").check("interface")["detail"]
    )
    lab.node.sh("ip link set eth0 down")
    assert network(lab).check("interface")["value"] == "eth0 down"


def test_without_root_it_pings_where_allowed_and_says_so_where_not(lab):
    lab.node.sh(STATIC)
    no_raw_sockets = ["setpriv", "--bounding-set=-net_raw", "--inh-caps=-all"]
    refused = network(lab, prefix=no_raw_sockets).check("gateway_ping")
    assert refused["unmeasured"] and "ping_group_range" in refused["detail"]
    lab.node.sh("echo 0 2147483647 > /proc/sys/net/ipv4/ping_group_range")
    allowed = network(lab, prefix=no_raw_sockets).check("gateway_ping")
    assert allowed["status"] == "PASS"
