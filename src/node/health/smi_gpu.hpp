#pragma once

#include "core/health_readings.hpp"
#include "node/health/smi_element.hpp"

namespace assay {

// One <gpu> element of a dump, in schemas v11 to v13.
GpuHealth read_smi_gpu(pugi::xml_node node);

}  // namespace assay
