#include "node/network/netlink.hpp"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <cstring>
#include <map>

#include "core/format.hpp"
#include "platform/descriptor.hpp"

namespace assay {
namespace {

using Bytes = std::string_view;

[[noreturn]] void fail(std::string_view why) {
  throw Unavailable(Cause::error, strf("cannot read the kernel's network state: {}", why));
}

template <class T>
T read_as(Bytes bytes) {
  if (bytes.size() < sizeof(T)) fail("a message is cut short");
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// Takes a record of `length` bytes, and its padding, off the front. Returns what follows its
// header.
Bytes take_record(Bytes& bytes, std::size_t length, std::size_t header) {
  if (length < header || length > bytes.size()) fail("a message has a wrong length");
  const Bytes payload = bytes.substr(header, length - header);
  bytes.remove_prefix(std::min(bytes.size(), (length + 3) / 4 * 4));
  return payload;
}

class Attributes {
 public:
  explicit Attributes(Bytes bytes) {
    while (bytes.size() >= sizeof(rtattr)) {
      const auto header = read_as<rtattr>(bytes);
      values_[header.rta_type] = take_record(bytes, header.rta_len, sizeof header);
    }
  }
  bool has(int type) const { return values_.contains(type); }
  Bytes bytes(int type) const { return has(type) ? values_.at(type) : Bytes{}; }
  std::uint32_t number(int type, std::uint32_t fallback) const {
    return has(type) ? read_as<std::uint32_t>(bytes(type)) : fallback;
  }

 private:
  std::map<int, Bytes> values_;
};

std::string address_text(Bytes raw) {
  if (raw.size() != sizeof(in_addr) && raw.size() != sizeof(in6_addr)) fail("a malformed address");
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(raw.size() == sizeof(in_addr) ? AF_INET : AF_INET6, std::data(raw), text.data(),
            text.size());
  return text.data();
}

void add_link(Bytes message, KernelNetwork& network) {
  const auto header = read_as<ifinfomsg>(message);
  const Bytes name = Attributes{message.substr(sizeof header)}.bytes(IFLA_IFNAME);
  constexpr unsigned kUsable = IFF_UP | IFF_RUNNING;
  network.links.push_back({.index = header.ifi_index,
                           .name = std::string{name.substr(0, name.find('\0'))},
                           .up = (header.ifi_flags & kUsable) == kUsable,
                           .loopback = (header.ifi_flags & IFF_LOOPBACK) != 0});
}

void add_address(Bytes message, KernelNetwork& network) {
  constexpr std::uint32_t kForever = 0xFFFFFFFF;
  const auto header = read_as<ifaddrmsg>(message);
  const bool ipv6 = header.ifa_family == AF_INET6;
  if ((!ipv6 && header.ifa_family != AF_INET) || header.ifa_scope == RT_SCOPE_HOST) return;
  const Attributes attributes{message.substr(sizeof header)};
  // On a point-to-point link IFA_ADDRESS is the peer's.
  const std::string text =
      address_text(attributes.bytes(attributes.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS));

  Address address{.address = strf("{}/{}", text, header.ifa_prefixlen)};
  if (ipv6) {
    address.kind =
        header.ifa_scope == RT_SCOPE_LINK ? AddressKind::ipv6_link_local : AddressKind::ipv6_global;
  } else if (text.starts_with("169.254.")) {
    address.kind = AddressKind::ipv4_link_local;
  }
  const std::uint32_t flags = attributes.number(IFA_FLAGS, header.ifa_flags);
  if ((flags & IFA_F_TENTATIVE) != 0) address.state = AddressState::tentative;
  if ((flags & IFA_F_DADFAILED) != 0) address.state = AddressState::duplicate;
  if (attributes.has(IFA_CACHEINFO)) {
    const auto valid = read_as<ifa_cacheinfo>(attributes.bytes(IFA_CACHEINFO)).ifa_valid;
    if (valid != kForever) address.valid_seconds = valid;
  }
  network.addresses.push_back({static_cast<int>(header.ifa_index), address});
}

void add_route(Bytes message, KernelNetwork& network) {
  const auto header = read_as<rtmsg>(message);
  const Attributes attributes{message.substr(sizeof header)};
  if ((header.rtm_family != AF_INET && header.rtm_family != AF_INET6) || header.rtm_dst_len != 0 ||
      header.rtm_type != RTN_UNICAST ||
      attributes.number(RTA_TABLE, header.rtm_table) != RT_TABLE_MAIN) {
    return;
  }
  const auto add_hop = [&](int link, const Attributes& hop) {
    DefaultRoute route{link, header.rtm_family == AF_INET6, attributes.number(RTA_PRIORITY, 0)};
    // RTA_VIA is an IPv6 gateway for an IPv4 route, after two bytes of family.
    const Bytes via = hop.bytes(RTA_VIA);
    const Bytes gateway = via.size() > 2 ? via.substr(2) : hop.bytes(RTA_GATEWAY);
    if (!gateway.empty()) {
      route.gateway = Gateway{address_text(gateway), header.rtm_protocol == RTPROT_DHCP};
    }
    network.default_routes.push_back(route);
  };

  if (attributes.has(RTA_OIF)) add_hop(static_cast<int>(attributes.number(RTA_OIF, 0)), attributes);
  for (Bytes hops = attributes.bytes(RTA_MULTIPATH); !hops.empty();) {
    const auto hop = read_as<rtnexthop>(hops);
    add_hop(hop.rtnh_ifindex, Attributes{take_record(hops, hop.rtnh_len, sizeof hop)});
  }
}

void dump(std::uint16_t request_type, KernelNetwork& network) {
  const Descriptor kernel{socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)};
  // All zero in the body asks for every family.
  const struct {
    nlmsghdr header;
    ifinfomsg body;
  } request{{sizeof request, request_type, NLM_F_REQUEST | NLM_F_DUMP, 1, 0}, {}};
  if (!kernel.valid() || send(kernel.get(), &request, sizeof request, 0) < 0) {
    fail(std::strerror(errno));
  }
  std::string datagram(std::size_t{1} << 20, '\0');
  for (bool done = false; !done;) {
    const ssize_t size = recv(kernel.get(), datagram.data(), datagram.size(), 0);
    if (size <= 0) fail(std::strerror(errno));
    done = parse_netlink(Bytes{datagram}.substr(0, size), network);
  }
}

}  // namespace

bool parse_netlink(std::string_view datagram, KernelNetwork& network) {
  while (!datagram.empty()) {
    const auto header = read_as<nlmsghdr>(datagram);
    const Bytes message = take_record(datagram, header.nlmsg_len, sizeof header);
    switch (header.nlmsg_type) {
      case NLMSG_DONE: return true;
      case NLMSG_ERROR: fail(strf("the kernel answered {}", read_as<int>(message)));
      case RTM_NEWLINK: add_link(message, network); break;
      case RTM_NEWADDR: add_address(message, network); break;
      case RTM_NEWROUTE: add_route(message, network); break;
      default: break;
    }
  }
  return false;
}

KernelNetwork read_kernel_network() {
  KernelNetwork network;
  dump(RTM_GETLINK, network);
  dump(RTM_GETADDR, network);
  dump(RTM_GETROUTE, network);
  return network;
}

}  // namespace assay
