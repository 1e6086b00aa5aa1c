#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

#include "base/format.hpp"
#include "fabric/control/link.hpp"
#include "fabric/control/socket.hpp"
#include "fabric/transport/lane.hpp"
#include "fabric/transport/payload.hpp"
#include "platform/crypto.hpp"

namespace assay::fabric {
namespace {

// The stream repeats with this period. It fits a core's cache, and being prime, no run of lost or
// repeated packets fits it.
constexpr std::size_t kStreamPeriod = 262'139;
// What may wait in the socket. More would make a slow link run far past the transfer's end.
constexpr int kMostUnsentBytes = 256 << 10;
// Waking the receiver for each packet costs far more than checking it. The stream's end wakes it
// too.
constexpr int kLeastBytesToWake = 256 << 10;

class TcpLane final : public Lane {
 public:
  explicit TcpLane(LaneSetup setup)
      : setup_(std::move(setup)), payload_(kStreamPeriod), inbox_(kStreamPeriod) {
    fill_payload(payload_, setup_.secret);
    // The caller opens one too, which shows before any traffic that the interface can be used.
    listener_ = listen_on({setup_.port.address}, setup_.port.interface);
    if (setup_.calls) listener_ = Descriptor{};
  }

  std::string address() override {
    return strf("{} {} {}", setup_.port.address, local_end(listener_).port, nonce_);
  }

  void connect(const std::string& peer) override {
    setup_.calls ? call(words(peer)) : answer();
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsentBytes,
               sizeof kMostUnsentBytes);
  }

  void ping() override { write_some("?", 1); }

  void await_ping() override {
    if (read_some(inbox_.data(), 1) == 0) throw PathFailed("the connection closed");
  }

  std::uint64_t send_until(Instant end) override {
    std::uint64_t sent = 0;
    do {
      const std::size_t at = sent % kStreamPeriod;
      sent += write_some(&payload_[at], kStreamPeriod - at);
    } while (now() < end);
    shutdown(socket_.get(), SHUT_WR);
    return sent;
  }

  void receive(Received& received) override {
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVLOWAT, &kLeastBytesToWake,
               sizeof kLeastBytesToWake);
    for (;;) {
      const std::size_t at = received.bytes % kStreamPeriod;
      const std::size_t size = read_some(inbox_.data(), kStreamPeriod - at);
      if (size == 0) return;
      received.wrong_bytes += count_wrong_bytes(inbox_.data(), &payload_[at], size);
      received.bytes += size;
    }
  }

  PacketTally packets() override {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    // What the receiver got twice was resent for a late acknowledgement, and was never lost.
    return {std::max<std::uint64_t>(info.tcpi_data_segs_out,
                                    info.tcpi_bytes_acked / std::max(info.tcpi_snd_mss, 1U)),
            info.tcpi_total_retrans - std::min(info.tcpi_total_retrans, info.tcpi_dsack_dups)};
  }

 private:
  void call(const std::vector<std::string>& peer) {
    try {
      socket_ = connect_to({peer.at(0), parse_number<int>(peer.at(1)).value_or(0)},
                           now() + setup_.patience, setup_.port.address, setup_.port.interface);
    } catch (const std::system_error& error) {
      throw PathFailed(error.what());
    }
    const std::string ticket = hmac_sha256(setup_.secret, peer.at(2));
    for (std::size_t done = 0; done < ticket.size();)
      done += write_some(&ticket[done], ticket.size() - done);
  }

  // A caller that does not show the ticket is hung up on.
  void answer() {
    const std::string ticket = hmac_sha256(setup_.secret, nonce_);
    const Instant deadline = now() + setup_.patience;
    std::vector<Descriptor> callers;
    while (now() < deadline) {
      constexpr std::size_t kMostCallers = 16;
      wait_for_events(callers.empty() ? listener_ : callers.back(), POLLIN, now() + Seconds{0.01});
      if (Descriptor caller = accept_from(listener_); caller.valid())
        callers.push_back(std::move(caller));
      if (callers.size() > kMostCallers) callers.erase(callers.begin());
      for (Descriptor& caller : callers) {
        std::string shown(ticket.size(), '\0');
        if (recv(caller.get(), shown.data(), shown.size(), MSG_PEEK) != std::ssize(shown)) continue;
        recv(caller.get(), shown.data(), shown.size(), 0);
        if (is_same_secret(shown, ticket)) socket_ = std::move(caller);
        caller = Descriptor{};
      }
      std::erase_if(callers, [](const Descriptor& caller) { return !caller.valid(); });
      if (socket_.valid()) break;
    }
    listener_ = Descriptor{};
    if (!socket_.valid()) throw PathFailed("no connection came");
  }

  template <class Call>
  std::size_t when_ready(short event, Call call) {
    for (;;) {
      const ssize_t size = call();
      if (size >= 0) return size;
      if (errno != EAGAIN && errno != EINTR)
        throw PathFailed(std::generic_category().message(errno));
      if (!wait_for_events(socket_, event, now() + setup_.patience))
        throw PathFailed("the connection stalled");
    }
  }

  std::size_t write_some(const char* data, std::size_t size) {
    return when_ready(POLLOUT, [&] { return send(socket_.get(), data, size, MSG_NOSIGNAL); });
  }
  std::size_t read_some(char* data, std::size_t size) {
    return when_ready(POLLIN, [&] { return recv(socket_.get(), data, size, 0); });
  }

  LaneSetup setup_;
  std::vector<char> payload_;
  std::vector<char> inbox_;
  std::string nonce_ = random_token();
  Descriptor listener_;
  Descriptor socket_;
};

}  // namespace

std::unique_ptr<Lane> open_tcp_lane(const LaneSetup& setup) {
  return std::make_unique<TcpLane>(setup);
}

}  // namespace assay::fabric
