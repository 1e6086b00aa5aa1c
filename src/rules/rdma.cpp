// InfiniBand, RoCE and EFA ports.

#include <algorithm>
#include <map>

#include "rules/checks.hpp"

namespace assay::rules {
namespace {

// What a counter may gain in a minute. The limits are NVSentinel's.
double allowed_a_minute(std::string_view counter) {
  if (counter == "symbol_error") return 2;
  if (counter == "link_error_recovery") return 5;
  return counter == "port_rcv_errors" ? 600 : 0;
}

// InfiniBand's counters have 4, 8 or 16 bits, and stop when they are full.
bool is_full(const PortCounter& counter) {
  const std::string& name = counter.name;
  if (is_one_of(name, {"symbol_error", "port_rcv_errors"})) return counter.total == 0xFFFF;
  if (is_one_of(name, {"link_downed", "link_error_recovery"})) return counter.total == 0xFF;
  return name.ends_with("_errors") && counter.total == 0xF;
}

MaybeOutcome judge_counters(const RdmaPort& port, double watched_s) {
  for (const PortCounter& counter : port.errors) {
    if (counter.name == "no_completion_cmds") {
      return warn(strf("{} {}", counter.name, counter.total),
                  "the adapter has stopped answering its driver", "replace the instance");
    }
    const double allowed = allowed_a_minute(counter.name) * std::max(1.0, watched_s / 60);
    if (static_cast<double>(counter.growth) <= allowed) continue;
    return warn(strf("{} +{}", counter.name, counter.growth),
                strf("it rose in {:.0f} s; the limit is {:.0f}", watched_s, allowed),
                "clean or replace the cable, and check the switch port");
  }
  if (const auto full = std::ranges::find_if(port.errors, is_full); full != port.errors.end()) {
    return unmeasured(strf("{} has stopped at its maximum of {}", full->name, full->total),
                      "reset the port's counters with perfquery -R, and rerun");
  }
  return std::nullopt;
}

MaybeOutcome judge_port(const RdmaPort& port, const Rdma& rdma, const Policy::Expect& expect) {
  // Where the policy counts the ports, it has allowed for spare and slower ones.
  if (!port.up) {
    if (expect.rdma_ports > 0) return std::nullopt;
    return warn(port.state, "the port is not up",
                "check its cable and the subnet manager; if it is spare, set expect.rdma_ports");
  }
  if (auto errors = judge_counters(port, rdma.watched_s)) return errors;
  for (const RdmaPort& peer : rdma.ports) {
    const bool alike =
        peer.up && !peer.management && peer.kind == port.kind && peer.board == port.board;
    if (alike && port.gbps < peer.gbps && expect.rdma_gbps == 0) {
      return warn(strf("{:g} Gb/s", port.gbps),
                  strf("{}, on the same kind of adapter, runs at {:g}", peer.name, peer.gbps),
                  "reseat or replace the cable; if it is so by design, set expect.rdma_gbps");
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeOutcome judge_rdma_fabric(const Context& context) {
  const Rdma& rdma = *present(context.readings.network).rdma;
  const Policy::Expect& expect = context.policy.expect;
  std::map<std::pair<FabricKind, double>, int> groups;
  int wanted_up = 0;
  for (const RdmaPort& port : rdma.ports) {
    if (port.management || !port.up) continue;
    ++groups[{port.kind, port.gbps}];
    if (expect.fabric.value_or(port.kind) == port.kind && port.gbps >= expect.rdma_gbps)
      ++wanted_up;
  }
  std::vector<std::string> parts;
  for (const auto& [group, ports] : groups) {
    parts.push_back(
        strf("{}, {} at {:g} Gb/s", name_of(group.first), counted(ports, "port"), group.second));
  }
  const std::string value = parts.empty() ? "none" : join(parts, "; ");

  const int least = std::max(expect.rdma_ports, expect.fabric || expect.rdma_gbps > 0 ? 1 : 0);
  if (wanted_up < least) {
    return warn(value,
                strf("expected {} up{}{}", counted(least, "port"),
                     expect.fabric ? strf(" on {}", name_of(*expect.fabric)) : "",
                     expect.rdma_gbps > 0 ? strf(" at {:g} Gb/s", expect.rdma_gbps) : ""),
                "check the adapters' drivers, their cables and the subnet manager");
  }
  if (!rdma.driverless_nics.empty() && expect.rdma_ports == 0) {
    return warn(value, "no RDMA driver has the adapter at " + join_some(rdma.driverless_nics, 4),
                "install or load its driver, and rerun");
  }
  return parts.empty() ? not_applicable("no InfiniBand, RoCE or EFA port is up") : pass(value);
}

std::vector<Outcome> judge_rdma_ports(const Context& context) {
  const auto& rdma = present(context.readings.network).rdma;
  if (!rdma.known()) return {};
  std::vector<Outcome> outcomes;
  int healthy = 0;
  int uncounted = 0;
  for (const RdmaPort& port : rdma->ports) {
    if (port.management) continue;
    if (auto problem = judge_port(port, *rdma, context.policy.expect)) {
      problem->finding.subject = port.name;
      outcomes.push_back(*problem);
    } else if (port.up) {
      ++(port.has_counters.value_or(true) ? healthy : uncounted);
    }
  }
  if (healthy > 0) {
    outcomes.push_back(pass(strf("{} up, with quiet counters for {:.0f} s",
                                 counted(healthy, "port"), rdma->watched_s)));
  }
  if (uncounted > 0)
    outcomes.push_back(not_applicable(counted(uncounted, "port") + " up, with no error counters"));
  return outcomes;
}

}  // namespace assay::rules
