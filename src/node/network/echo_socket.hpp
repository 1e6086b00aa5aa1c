#pragma once

#include <netdb.h>

#include <optional>
#include <string>

#include "platform/clock.hpp"
#include "platform/descriptor.hpp"

namespace assay {

// Sends ICMP echo requests to one address: over a datagram socket, or a raw one for root.
class EchoSocket {
 public:
  // Throws Unavailable if this user may open neither.
  explicit EchoSocket(int family);

  // False, with errno set, if there is no route. `target` must outlive the socket.
  bool aim(const addrinfo& target, const std::string& interface);
  // `size` is that of the whole IP packet, which is never fragmented. False, with errno set, if
  // it could not be sent.
  bool send_request(std::uint16_t sequence, int size = 0) const;
  // The sequence number of a reply to us, if the next packet before the deadline is one.
  std::optional<std::uint16_t> receive_reply(Instant deadline) const;
  // The kernel's MTU for the path, which falls when a router says that a packet is too big.
  int path_mtu() const;

 private:
  bool connect_to_target(const Descriptor& socket) const;

  const addrinfo* target_ = nullptr;
  std::string interface_;
  bool ipv6_;
  bool raw_ = false;
  Descriptor socket_;
  std::uint64_t token_;
};

}  // namespace assay
