// Network faults warn by default: they are rarely the node's hardware.

#include "core/statistics.hpp"
#include "rules/checks.hpp"

namespace assay::rules {
namespace {

const Interface& interface_of(const Context& context) {
  return *present(context.readings.network).interface;
}

// The healthiest address of a kind: leased before permanent, and usable before anything else.
const Address* best_address(const Interface& interface, AddressKind kind) {
  const auto rank = [](const Address& address) {
    return std::pair{address.state, !address.valid_seconds.has_value()};
  };
  const Address* best = nullptr;
  for (const Address& address : interface.addresses) {
    if (address.kind == kind && (best == nullptr || rank(address) < rank(*best))) best = &address;
  }
  return best;
}

Outcome judge_ipv6(const Context& context, AddressKind kind, const char* if_missing) {
  const Interface& interface = interface_of(context);
  const Address* address = best_address(interface, kind);
  if (address == nullptr) return warn("none", interface.name + " has no such address", if_missing);
  if (address->state == AddressState::duplicate) {
    return warn(address->address, "another host has this address", "find that host and rerun");
  }
  if (address->state == AddressState::tentative) {
    return warn(address->address, "the address is still being checked for duplicates",
                "check the link, wait a few seconds and rerun");
  }
  return pass(address->address);
}

Outcome judge_probe(const Probe& probe, const Context& context) {
  const Echoes& echoes = *probe.echoes;
  const std::string value =
      strf("{} of {} replies from {}", echoes.received, echoes.sent, probe.target);
  const char* action = "check the cable, the routes and any firewall on the way";
  if (echoes.received <= 0 || echoes.sent <= 0) {
    return warn(value, echoes.error.value_or("no answer to ICMP echo"), action);
  }
  const double loss = 100 * ratio(echoes.sent - echoes.received, echoes.sent);
  if (const double limit = context.policy.limits.max_ping_loss_percent; loss > limit) {
    return warn(value, strf("{:.0f}% loss; the limit is {:g}%", loss, limit), action);
  }
  return pass(strf("{} in {:.2f} ms", value, echoes.median_rtt_ms.value_or(0)));
}

}  // namespace

MaybeOutcome judge_interface(const Context& context) {
  const Interface& interface = interface_of(context);
  if (interface.up) return pass(interface.name + " up");
  return warn(interface.name + " down", "the interface is off or has no carrier",
              "check the cable and the switch port, and bring the interface up");
}

MaybeOutcome judge_dhcp_lease(const Context& context) {
  const char* action = "check the DHCP server and client, or waive this check for static addresses";
  const Interface& interface = interface_of(context);
  const Address* address = best_address(interface, AddressKind::ipv4);
  if (address == nullptr) {
    const Address* fallback = best_address(interface, AddressKind::ipv4_link_local);
    return warn(fallback != nullptr ? fallback->address : "none",
                interface.name + " has no routable IPv4 address", action);
  }
  // The kernel does not mark leases. Clients show one by a lifetime or by the route's origin.
  if (address->valid_seconds) {
    return pass(strf("{}, {} s left", address->address, *address->valid_seconds));
  }
  for (const Gateway& gateway : interface.gateways) {
    if (gateway.from_dhcp) return pass(address->address + ", with a route from DHCP");
  }
  return warn(address->address, "the address is permanent, and nothing shows a lease", action);
}

MaybeOutcome judge_ipv6_link_local(const Context& context) {
  return judge_ipv6(context, AddressKind::ipv6_link_local,
                    "enable IPv6 on the interface, or waive this check");
}

MaybeOutcome judge_ipv6_global(const Context& context) {
  return judge_ipv6(context, AddressKind::ipv6_global,
                    "check router advertisements or DHCPv6, or waive this check");
}

MaybeOutcome judge_gateway_ping(const Context& context) {
  const Interface& interface = interface_of(context);
  const auto& probes = present(context.readings.network).gateways;
  if (interface.gateways.empty()) {
    return warn("no gateway", interface.name + " has no default route through a gateway",
                "check the DHCP options or the static routes");
  }
  if (probes.size() < interface.gateways.size())
    return unmeasured("a gateway was not probed", "rerun");
  std::vector<std::string> values;
  for (const Probe& probe : probes) {
    Outcome result = judge_probe(probe, context);
    if (result.finding.status != Status::pass) return result;
    values.push_back(result.finding.value);
  }
  return pass(join(values, "; "));
}

MaybeOutcome judge_external_ping(const Context& context) {
  const auto& probe = present(context.readings.network).external;
  return probe ? judge_probe(*probe, context) : not_applicable("no --external host was given");
}

}  // namespace assay::rules
