#pragma once

// Groups of flags that the cluster verbs share.

#include "cluster/admit/admission.hpp"
#include "cluster/kube/scratch.hpp"
#include "cluster/recipe/catalog_files.hpp"
#include "platform/command_line.hpp"
#include "platform/terminal.hpp"

namespace assay {
struct GateAddress;
}

namespace assay::cli {

struct CatalogFlags {
  std::string catalog;
  std::string data;
  void add_to(Command& command);
  cluster::CatalogFiles files() const { return cluster::CatalogFiles{catalog, data}; }
};

struct KubeFlags {
  std::string kubeconfig;
  std::string context;
  void add_to(Command& command);
  cluster::Kube connect() const { return cluster::Kube{{kubeconfig, context}}; }
  // YAML or JSON from a file, from standard input, from a URL or from cm://NAMESPACE/NAME.
  Value load(const std::string& location) const;
};

struct PodFlags {
  cluster::PodOptions pods;
  std::vector<std::string> selectors;
  std::vector<std::string> tolerations;
  std::string timeout;
  std::string image;
  void add_to(Command& command);
  cluster::PodOptions options() const;
};

struct DocumentFlags {
  std::string output = "-";
  std::string format;
  void add_to(Command& command);
  // As asked, or else as the file's name suggests. Throws InputError.
  std::string chosen_format(std::string_view usual = "yaml") const;
  void write(const Value& document) const;
};

struct MaxAgeFlag {
  std::string max_age = "24h";
  void add_to(Command& command);
  cluster::GateRecord read(const GateAddress& gate) const;
};

}  // namespace assay::cli
