#include "node/network/netlink.hpp"

#include <gtest/gtest.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstring>

namespace assay {
namespace {

// A default route through 192.0.2.1 on link 3, as the kernel sends it.
std::string route_message() {
  const struct {
    nlmsghdr header;
    rtmsg route;
    rtattr gateway_attribute;
    std::array<std::uint8_t, 4> gateway;
    rtattr link_attribute;
    std::uint32_t link;
  } message{{.nlmsg_len = sizeof message, .nlmsg_type = RTM_NEWROUTE},
            {.rtm_family = AF_INET,
             .rtm_table = RT_TABLE_MAIN,
             .rtm_protocol = RTPROT_DHCP,
             .rtm_type = RTN_UNICAST},
            {8, RTA_GATEWAY},
            {192, 0, 2, 1},
            {8, RTA_OIF},
            3};
  std::string bytes(sizeof message, '\0');
  std::memcpy(bytes.data(), &message, sizeof message);
  return bytes;
}

TEST(Netlink, ReadsADefaultRoute) {
  KernelNetwork network;
  EXPECT_FALSE(parse_netlink(route_message(), network));
  ASSERT_EQ(network.default_routes.size(), 1U);
  EXPECT_EQ(network.default_routes[0].link, 3);
  const Gateway gateway = network.default_routes[0].gateway.value_or(Gateway{});
  EXPECT_EQ(gateway.fields(), std::tuple("192.0.2.1", true));
}

TEST(Netlink, RefusesEveryTruncation) {
  const std::string message = route_message();
  for (std::size_t size = 1; size < message.size(); ++size) {
    KernelNetwork network;
    EXPECT_THROW(parse_netlink(message.substr(0, size), network), Unavailable) << size;
  }
}

}  // namespace
}  // namespace assay
