#include "node/network/dns.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/files.hpp"

namespace assay {

Addresses resolve(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    throw Unavailable(Cause::error, strf("cannot resolve {}: {}", host, gai_strerror(status)));
  }
  return {first, freeaddrinfo};
}

std::string address_text(const addrinfo& address) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address.ai_addr, address.ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return text.data();
}

bool is_numeric_address(const std::string& host) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return false;
  freeaddrinfo(first);
  return true;
}

NameLookup look_up(const std::string& name) {
  constexpr std::size_t kMostAddressesListed = 4;
  const Instant began = now();
  NameLookup lookup{name};
  try {
    const Addresses addresses = resolve(name);
    for (const addrinfo* each = addresses.get();
         each != nullptr && lookup.addresses.size() < kMostAddressesListed; each = each->ai_next) {
      lookup.addresses.push_back(address_text(*each));
    }
  } catch (const Unavailable& reason) {
    lookup.error = reason.what();
  }
  lookup.ms = seconds_since(began) * 1000;
  return lookup;
}

std::vector<std::string> name_servers() {
  constexpr std::size_t kMostUsed = 3;  // by the resolver
  std::vector<std::string> servers;
  for (const std::string& line : split(read_kernel_value("/etc/resolv.conf"), '\n')) {
    const auto parts = words(line);
    if (parts.size() >= 2 && parts[0] == "nameserver" && servers.size() < kMostUsed) {
      servers.push_back(parts[1]);
    }
  }
  return servers;
}

}  // namespace assay
