#pragma once

#include <vector>

#include "core/reading.hpp"
#include "core/timestamp.hpp"

namespace assay {

enum class AddressKind : std::uint8_t { ipv4, ipv4_link_local, ipv6_link_local, ipv6_global };
constexpr auto enum_names(AddressKind /*tag*/) {
  return std::to_array<std::string_view>(
      {"ipv4", "ipv4_link_local", "ipv6_link_local", "ipv6_global"});
}

enum class AddressState : std::uint8_t { usable, tentative, duplicate };
constexpr auto enum_names(AddressState /*tag*/) {
  return std::to_array<std::string_view>({"usable", "tentative", "duplicate"});
}

struct Address {
  std::string address;  // with its prefix length
  AddressKind kind = AddressKind::ipv4;
  AddressState state = AddressState::usable;
  std::optional<std::uint64_t> valid_seconds;  // none for a permanent address
  ASSAY_FIELDS(address, kind, state, valid_seconds)
};

struct Gateway {
  std::string address;
  bool from_dhcp = false;
  ASSAY_FIELDS(address, from_dhcp)
};

struct Interface {
  std::string name;
  bool up = false;  // enabled, with a carrier
  std::vector<Address> addresses;
  std::vector<Gateway> gateways;  // of the best default route, one for each IP version at most
  ASSAY_FIELDS(name, up, addresses, gateways)
};

struct Echoes {
  std::string address;
  int sent = 0;
  int received = 0;
  std::optional<double> median_rtt_ms;
  std::optional<std::string> error;  // the kernel's reason for not sending
  ASSAY_FIELDS(address, sent, received, median_rtt_ms, error)
};

struct Probe {
  std::string target;
  Reading<Echoes> echoes;
  ASSAY_FIELDS(target, echoes)
};

struct NetworkReadings {
  Timestamp measured_at;
  Reading<Interface> interface;
  std::vector<Probe> gateways;
  std::optional<Probe> external;
  ASSAY_FIELDS(measured_at, interface, gateways, external)
};

}  // namespace assay
