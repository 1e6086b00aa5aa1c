#pragma once

#include "cluster/bundle/steps.hpp"

namespace assay::cluster {

// Writes the files and their checksums, and removes what an earlier bundle there had besides.
// Throws InputError rather than replace a file that no bundle wrote.
void write_bundle(const BundleFiles& bundle, const std::string& folder);

// Each file that is changed, missing or unlisted. Throws InputError if the checksums are unusable.
std::vector<std::string> verify_bundle(const std::string& folder);

}  // namespace assay::cluster
