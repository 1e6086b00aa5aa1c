#pragma once

#include "node/network/rdma.hpp"

namespace assay {

struct NetworkOptions {
  std::string interface;  // by default, the one that carries the default route
  std::vector<std::string> external;
  std::vector<std::string> resolve;  // names to look up, beside those in `external`
  bool passive = false;              // send nothing, not even a DNS query
};

// Always returns: what could not be read or reached shows in the readings.
NetworkReadings collect_network(const NetworkOptions& options, const RdmaWatch& ports);

}  // namespace assay
