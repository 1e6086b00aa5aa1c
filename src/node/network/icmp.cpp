#include "node/network/icmp.hpp"

#include <netdb.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>

#include <bit>
#include <cstring>
#include <map>
#include <memory>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "platform/clock.hpp"
#include "platform/descriptor.hpp"
#include "platform/host.hpp"

namespace assay {
namespace {

constexpr int kRequests = 8;
constexpr Seconds kInterval{0.05};
constexpr Seconds kLastWait{1.5};

struct EchoPacket {
  std::uint8_t type = 0;
  std::uint8_t code = 0;
  std::uint16_t checksum = 0;
  std::uint16_t id = 0;
  std::uint16_t sequence = 0;
  // The kernel replaces the id on a datagram socket, so replies are matched by this.
  std::uint64_t token = 0;
};

std::uint16_t internet_checksum(const EchoPacket& packet) {
  std::uint32_t sum = 0;
  for (const auto word : std::bit_cast<std::array<std::uint16_t, sizeof packet / 2>>(packet)) {
    sum += word;
  }
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return static_cast<std::uint16_t>(~sum);
}

class EchoSocket {
 public:
  explicit EchoSocket(int family) : ipv6_(family == AF_INET6) {
    const int protocol = ipv6_ ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    socket_ = Descriptor{socket(family, SOCK_DGRAM | SOCK_CLOEXEC, protocol)};
    raw_ = !socket_.valid();
    if (raw_) socket_ = Descriptor{socket(family, SOCK_RAW | SOCK_CLOEXEC, protocol)};
    if (!socket_.valid() && errno != EAFNOSUPPORT) {
      throw Unavailable(Cause::no_permission,
                        "this user may not open an ICMP socket; see net.ipv4.ping_group_range");
    }
  }

  // False, with errno set, if there is no route.
  bool aim(const addrinfo& target, const std::string& interface) const {
    if (!socket_.valid()) return false;
    const bool bound = interface.empty() ||
                       setsockopt(socket_.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.c_str(),
                                  static_cast<socklen_t>(interface.size())) == 0;
    return bound && connect(socket_.get(), target.ai_addr, target.ai_addrlen) == 0;
  }

  bool send_request(std::uint16_t sequence) const {
    EchoPacket packet{.type = ipv6_ ? std::uint8_t{ICMP6_ECHO_REQUEST} : std::uint8_t{ICMP_ECHO},
                      .id = static_cast<std::uint16_t>(token_),
                      .sequence = sequence,
                      .token = token_};
    if (!ipv6_) packet.checksum = internet_checksum(packet);  // for IPv6 the kernel fills it in
    return send(socket_.get(), &packet, sizeof packet, MSG_DONTWAIT) == sizeof packet;
  }

  // The sequence number of a reply to us, if the next packet before the deadline is one.
  std::optional<std::uint16_t> receive_reply(Instant deadline) const {
    pollfd request{.fd = socket_.get(), .events = POLLIN};
    const int wait_ms = std::max(1, static_cast<int>((deadline - now()).count() * 1000));
    if (poll(&request, 1, wait_ms) <= 0) return std::nullopt;
    std::array<std::uint8_t, 128> bytes{};
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    const int ip_header = raw_ && !ipv6_ ? (bytes[0] & 0xF) * 4 : 0;
    EchoPacket packet;
    if (size < ip_header + static_cast<ssize_t>(sizeof packet)) return std::nullopt;
    std::memcpy(&packet, &bytes[ip_header], sizeof packet);
    const int reply_type = ipv6_ ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY;
    if (packet.type != reply_type || packet.token != token_) return std::nullopt;
    return packet.sequence;
  }

 private:
  bool ipv6_;
  bool raw_ = false;
  Descriptor socket_;
  std::uint64_t token_ = random_bits();
};

void exchange(const EchoSocket& socket, Echoes& echoes) {
  std::map<std::uint16_t, Instant> unanswered;
  std::vector<double> round_trips_ms;
  for (std::uint16_t sequence = 0; sequence < kRequests; ++sequence) {
    const Instant sent_at = now();
    ++echoes.sent;
    if (socket.send_request(sequence)) {
      unanswered[sequence] = sent_at;
    } else {
      echoes.error = std::strerror(errno);
    }
    const bool last = sequence + 1 == kRequests;
    const Instant deadline = sent_at + (last ? kLastWait : kInterval);
    while (now() < deadline && (!last || !unanswered.empty())) {
      const auto reply = socket.receive_reply(deadline);
      if (!reply || !unanswered.contains(*reply)) continue;
      round_trips_ms.push_back(seconds_since(unanswered[*reply]) * 1000);
      unanswered.erase(*reply);
    }
  }
  echoes.received = static_cast<int>(round_trips_ms.size());
  if (echoes.received > 0) echoes.median_rtt_ms = median(round_trips_ms);
}

}  // namespace

Echoes ping(const std::string& host, const std::string& interface) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    throw Unavailable(Cause::error, strf("cannot resolve {}: {}", host, gai_strerror(status)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, freeaddrinfo};

  Echoes echoes;
  for (const addrinfo* target = first; target != nullptr; target = target->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(target->ai_addr, target->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    echoes = {.address = text.data()};
    const EchoSocket socket{target->ai_family};
    if (socket.aim(*target, interface)) {
      exchange(socket, echoes);
      break;
    }
    echoes.error = std::strerror(errno);
  }
  return echoes;
}

}  // namespace assay
