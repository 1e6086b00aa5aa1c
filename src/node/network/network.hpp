#pragma once

#include "core/network_readings.hpp"

namespace assay {

struct NetworkOptions {
  std::string interface;  // by default, the one that carries the default route
  std::string external;
  bool passive = false;  // send nothing, not even a DNS query
};

// Always returns: what could not be read or reached shows in the readings.
NetworkReadings collect_network(const NetworkOptions& options);

}  // namespace assay
