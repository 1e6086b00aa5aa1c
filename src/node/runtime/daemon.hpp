#pragma once

#include "core/runtime_readings.hpp"

namespace assay {

// That of the containerd program on this host. `unsupported` if there is none.
Reading<std::string> installed_containerd_version();

// Asks a running containerd, through its own client, whether its CRI plugin loaded. A broken CRI
// leaves the daemon up and `containerd config dump` content, so nothing else shows it.
Reading<CriState> ask_about_cri(const std::string& socket);

}  // namespace assay
