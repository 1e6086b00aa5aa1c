#include "node/network/network.hpp"

#include <algorithm>

#include "core/json_codec.hpp"
#include "node/network/icmp.hpp"
#include "node/network/netlink.hpp"
#include "platform/worker_pool.hpp"

namespace assay {
namespace {

constexpr Seconds kProbeLimit{20};
constexpr std::size_t kMostAddresses = 64;  // a Kubernetes node can hold thousands

// `network` has its routes in order of preference.
const KernelLink& choose_link(const KernelNetwork& network, const std::string& name) {
  const auto find = [&](auto wanted) {
    const auto link = std::find_if(network.links.begin(), network.links.end(), wanted);
    return link == network.links.end() ? nullptr : &*link;
  };
  const KernelLink* chosen = nullptr;
  if (!name.empty()) {
    chosen = find([&](const KernelLink& link) { return link.name == name; });
    if (chosen != nullptr) return *chosen;
    std::vector<std::string> names;
    names.reserve(network.links.size());
    for (const auto& link : network.links) names.push_back(link.name);
    throw Unavailable(Cause::error, unknown_word("interface", name, names));
  }
  if (!network.default_routes.empty()) {
    chosen = find([&](const auto& link) { return link.index == network.default_routes[0].link; });
  }
  if (chosen == nullptr) chosen = find([](const auto& link) { return !link.loopback && link.up; });
  if (chosen == nullptr) chosen = find([](const auto& link) { return !link.loopback; });
  if (chosen == nullptr) throw Unavailable(Cause::error, "this node has no interface but loopback");
  return *chosen;
}

Interface read_interface(const std::string& name) {
  KernelNetwork network = read_kernel_network();
  std::stable_sort(network.default_routes.begin(), network.default_routes.end(),
                   [](const DefaultRoute& a, const DefaultRoute& b) {
                     return std::pair{a.ipv6, a.metric} < std::pair{b.ipv6, b.metric};
                   });
  const KernelLink& link = choose_link(network, name);
  Interface interface{.name = link.name, .up = link.up};

  std::array<std::size_t, enum_names(AddressKind{}).size()> of_kind{};
  for (const auto& [index, address] : network.addresses) {
    if (index != link.index) continue;
    if (++of_kind.at(static_cast<std::size_t>(address.kind)) <= kMostAddresses / of_kind.size()) {
      interface.addresses.push_back(address);
    }
  }
  for (const bool ipv6 : {false, true}) {
    for (const DefaultRoute& route : network.default_routes) {
      if (route.link != link.index || route.ipv6 != ipv6 || !route.gateway) continue;
      interface.gateways.push_back(*route.gateway);
      break;
    }
  }
  return interface;
}

void start_probe(WorkerPool& pool, Probe& probe, const std::string& interface) {
  pool.start({.body =
                  [&](const Channel& channel) {
                    channel.doing("reaching " + probe.target);
                    channel.send(to_json(ping(probe.target, interface)));
                  },
              .on_message = [&](std::string_view text) { probe.echoes = from_json<Echoes>(text); },
              .on_end =
                  [&](const std::optional<Absent>& reason) {
                    if (reason) probe.echoes = *reason;
                  },
              .silence_limit = kProbeLimit,
              .time_limit = kProbeLimit});
}

}  // namespace

NetworkReadings collect_network(const NetworkOptions& options) {
  NetworkReadings readings{.measured_at = wall_clock()};
  try {
    readings.interface = read_interface(options.interface);
  } catch (const Unavailable& reason) {
    readings.interface = reason.absent();
  }
  const Interface interface = readings.interface.value_or({});

  const Absent unsent{Cause::not_collected, "--passive sends nothing"};
  for (const Gateway& gateway : interface.gateways) {
    readings.gateways.push_back({gateway.address, unsent});
  }
  if (!options.external.empty()) readings.external = Probe{options.external, unsent};
  if (options.passive) return readings;

  WorkerPool pool;
  for (Probe& probe : readings.gateways) start_probe(pool, probe, interface.name);
  if (readings.external) start_probe(pool, *readings.external, options.interface);
  pool.run_to_end();
  return readings;
}

}  // namespace assay
