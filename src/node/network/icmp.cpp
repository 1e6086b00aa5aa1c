#include "node/network/icmp.hpp"

#include <cstring>
#include <map>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "node/network/dns.hpp"
#include "node/network/echo_socket.hpp"
#include "node/network/neighbour.hpp"

namespace assay {
namespace {

// Forty pings all come back from a path with 10% loss once in 70 times. Any loss is then measured
// on enough more to be judged.
constexpr int kFirstRequests = 40;
constexpr int kMoreRequests = 160;
constexpr Seconds kProbeInterval{0.02};
constexpr Seconds kLastWait{1.5};

void exchange(const EchoSocket& socket, int requests, Echoes& echoes,
              std::vector<double>& round_trips_ms) {
  std::map<std::uint16_t, Instant> unanswered;
  for (int i = 0; i < requests; ++i) {
    const Instant sent_at = now();
    const auto sequence = static_cast<std::uint16_t>(echoes.sent++);
    if (socket.send_request(sequence)) {
      unanswered[sequence] = sent_at;
    } else {
      echoes.error = std::strerror(errno);
    }
    const bool last = i + 1 == requests;
    const Instant deadline = sent_at + (last ? kLastWait : kProbeInterval);
    while (now() < deadline && (!last || !unanswered.empty())) {
      const auto reply = socket.receive_reply(deadline);
      if (!reply || !unanswered.contains(*reply)) continue;
      round_trips_ms.push_back(seconds_since(unanswered[*reply]) * 1000);
      unanswered.erase(*reply);
    }
  }
  echoes.received = static_cast<int>(round_trips_ms.size());
}

void measure_loss(const EchoSocket& socket, Echoes& echoes) {
  std::vector<double> round_trips_ms;
  exchange(socket, kFirstRequests, echoes, round_trips_ms);
  if (echoes.received == 0) return;
  if (echoes.received < echoes.sent) exchange(socket, kMoreRequests, echoes, round_trips_ms);
  echoes.median_rtt_ms = median(round_trips_ms);
}

// A packet's size is its sequence number, so a late reply cannot be taken for another size's.
bool answers_size(const EchoSocket& socket, int size, Seconds patience) {
  constexpr int kTries = 6;  // so that ordinary loss is not taken for a limit
  for (int i = 0; i < kTries && size <= socket.path_mtu(); ++i) {
    socket.send_request(static_cast<std::uint16_t>(size), size);
    for (const Instant deadline = now() + patience; now() < deadline;) {
      if (socket.receive_reply(deadline) == size) return true;
    }
  }
  return false;
}

std::optional<PathMtu> find_path_mtu(const EchoSocket& socket, double rtt_ms) {
  constexpr int kSurelyPasses = 56;  // the size of the first pings
  const Seconds patience{std::min(0.03 + 2 * rtt_ms / 1000, 0.6)};
  int believed = socket.path_mtu();
  if (believed <= kSurelyPasses) return std::nullopt;
  // Follow the routers' corrections, of which there can be one from each.
  for (int tried = 0; believed != tried; believed = socket.path_mtu()) {
    tried = believed;
    if (answers_size(socket, believed, patience)) return PathMtu{believed, believed};
  }
  int passes = kSurelyPasses;
  for (int fails = believed; fails - passes > 1;) {
    const int size = (passes + fails) / 2;
    (answers_size(socket, size, patience) ? passes : fails) = size;
  }
  // The first silence may have been loss after all.
  if (passes + 1 == believed && answers_size(socket, believed, 4 * patience)) passes = believed;
  return PathMtu{socket.path_mtu(), passes};
}

Probe probe_address(const std::string& name, const addrinfo& target, const std::string& interface,
                    bool on_link) {
  const Instant began = now();
  Probe probe{name};
  Echoes echoes{.address = address_text(target)};
  EchoSocket socket{target.ai_family};
  if (socket.aim(target, interface)) {
    measure_loss(socket, echoes);
    if (echoes.median_rtt_ms) {
      probe.mtu = find_path_mtu(socket, *echoes.median_rtt_ms);
    } else if (on_link) {
      probe.answers_arp =
          neighbour_answers(echoes.address, interface, began, [&] { socket.send_request(0); });
    }
  } else {
    echoes.error = std::strerror(errno);
  }
  probe.echoes = echoes;
  return probe;
}

}  // namespace

std::vector<Probe> probe_host(const std::string& host, const std::string& interface) {
  const Addresses addresses = resolve(host);
  std::map<int, Probe> by_family;
  Probe unrouted;
  for (const addrinfo* target = addresses.get(); target != nullptr; target = target->ai_next) {
    if (by_family.contains(target->ai_family)) continue;
    Probe probe = probe_address(host, *target, interface, false);
    (probe.echoes->sent > 0 ? by_family[target->ai_family] : unrouted) = std::move(probe);
  }
  if (by_family.empty()) return {unrouted};
  std::vector<Probe> probes;
  probes.reserve(by_family.size());
  for (const auto& [family, probe] : by_family) probes.push_back(probe);
  return probes;
}

Probe probe_gateway(const std::string& address, const std::string& interface) {
  return probe_address(address, *resolve(address), interface, true);
}

}  // namespace assay
