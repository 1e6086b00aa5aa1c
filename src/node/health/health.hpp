#pragma once

#include "core/health_readings.hpp"
#include "platform/clock.hpp"

namespace assay {

struct HealthOptions {
  std::optional<int> expected_gpus;
  Seconds driver_timeout{30};  // for any one driver call
};

// Always returns: a missing, hung or crashing driver shows in the readings.
HealthReadings collect_health(const HealthOptions& options);

}  // namespace assay
