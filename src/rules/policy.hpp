#pragma once

#include <map>

#include "core/report.hpp"

namespace assay::rules {

enum class Severity : std::uint8_t { ignore, warn, fail };
constexpr auto enum_names(Severity /*tag*/) {
  return std::to_array<std::string_view>({"ignore", "warn", "fail"});
}

// data/default_policy.yaml gives the defaults and says what each key means.
struct Policy {
  struct Expect {
    int gpus = 0;
    int pcie_gen = 0;
    int pcie_width = 0;
    ASSAY_FIELDS(gpus, pcie_gen, pcie_width)
  };
  struct Limits {
    int fallback_temperature_c = 0;
    int max_temperature_c = 0;
    int min_pcie_gen = 0;
    int min_pcie_width = 0;
    double min_burn_seconds = 0;
    double min_memory_tested_percent = 0;
    double max_sm_time_percent = 0;
    double min_peer_speed_percent = 0;
    double min_peer_unit_percent = 0;
    double min_model_speed_percent = 0;
    double min_rated_speed_percent = 0;
    double min_implied_speed_percent = 0;
    double min_memory_speed_percent = 0;
    double min_late_speed_percent = 0;
    double min_pcie_rate_percent = 0;
    double min_peer_link_percent = 0;
    double min_nvlink_pair_percent = 0;
    double max_thermal_throttle_percent = 0;
    double max_correctable_ecc_per_minute = 0;
    double max_ping_loss_percent = 0;
    ASSAY_FIELDS(fallback_temperature_c, max_temperature_c, min_pcie_gen, min_pcie_width,
                 min_burn_seconds, min_memory_tested_percent, max_sm_time_percent,
                 min_peer_speed_percent, min_peer_unit_percent, min_model_speed_percent,
                 min_rated_speed_percent, min_implied_speed_percent, min_memory_speed_percent,
                 min_late_speed_percent, min_pcie_rate_percent, min_peer_link_percent,
                 min_nvlink_pair_percent, max_thermal_throttle_percent,
                 max_correctable_ecc_per_minute, max_ping_loss_percent)
  };

  std::vector<Section> require;
  double max_report_age_hours = 0;
  bool trust_node_checks = false;
  Expect expect;
  Limits limits;
  std::map<std::string, Severity, std::less<>> severity;
};

// The built-in policy with `yaml` laid over it. Throws InputError with the line and the cause.
Policy parse_policy(std::string_view yaml);

// The same for a file that a user named. An empty one is more likely a failed copy than a wish for
// the defaults, so it is refused.
Policy parse_policy_file(std::string_view yaml);

}  // namespace assay::rules
