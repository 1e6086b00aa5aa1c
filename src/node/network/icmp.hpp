#pragma once

#include "core/network_readings.hpp"

namespace assay {

// Sends a few ICMP echo requests to a name or address, through `interface` if one is given. Of a
// name's IPv4 and IPv6 addresses, it takes the first that has a route. Resolving can block, so call
// it in a worker. Throws Unavailable if the name is unknown or no ICMP socket is allowed.
Echoes ping(const std::string& host, const std::string& interface);

}  // namespace assay
