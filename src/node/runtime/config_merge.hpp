#pragma once

#include "node/runtime/config_files.hpp"

namespace assay {

// What a release of containerd makes of its files: whether it starts, which runtimes its CRI
// plugin gets, and which settings are lost on the way.
ContainerdConfig merge_config(const ConfigFiles& files, const ReleaseRules& rules);

}  // namespace assay
