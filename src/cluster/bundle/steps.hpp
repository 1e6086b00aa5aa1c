#pragma once

#include "cluster/recipe/recipe.hpp"

namespace assay::cluster {

// By their paths in a bundle.
using BundleFiles = std::map<std::string, std::string>;

struct Step {
  enum class Kind : std::uint8_t { chart, local_chart, kustomization };
  Kind kind = Kind::chart;
  std::string release;
  std::string folder;
  std::string name_space;
  std::string source;   // the repository
  std::string chart;    // or a kustomization's path
  std::string version;  // or its tag
  BundleFiles files;    // from its folder
};

// In the order of deployment. Throws InputError for anything that is not pinned.
std::vector<Step> steps_of(const Recipe& recipe, const CatalogFiles& files);

}  // namespace assay::cluster
