#pragma once

#include "gate/api.hpp"

namespace assay::gate {

struct ListenAddress {
  std::string host;  // a numeric address
  std::uint16_t port = 0;
};

// Reads HOST:PORT. Throws InputError for anything but loopback: the gate has no access control.
ListenAddress parse_listen_address(const std::string& text);

// Serves until SIGINT or SIGTERM. `log` gets the address once it listens, and a line per request.
void serve(const ListenAddress& address, const Api& api,
           const std::function<void(const std::string&)>& log);

}  // namespace assay::gate
