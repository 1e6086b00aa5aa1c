#pragma once

#include "core/health_readings.hpp"

namespace assay {

inline constexpr std::size_t kMaxDumpBytes = std::size_t{16} << 20;

// Reads what `nvidia-smi -q -x` printed, which is a plain message when it found no GPU or driver.
// Fills the driver's and the GPUs' readings. Throws InputError for anything else.
HealthReadings parse_smi_dump(std::string_view text);

}  // namespace assay
