#include "rules/gpu_models.hpp"

#include <map>

#include "core/yaml.hpp"

namespace assay::rules {
namespace {

constexpr std::string_view kModels =
#include "data/gpu_models.yaml.inc"
    ;

std::map<std::string, GpuModel> load_models() {
  const YamlNode document = YamlNode::parse(kModels);
  std::map<std::string, GpuModel> models;
  for (const YamlNode& entry : document.at("models").members()) {
    // A figure is [value, source].
    const auto figure = [&](std::string_view key) {
      const YamlNode* pair = entry.find(key);
      if (pair == nullptr) return 0;
      document.at("sources").at(pair->items().at(1).string());
      return pair->items().at(0).integer(1, 1'000'000);
    };
    models[entry.key()] = {entry.at("name").string(), figure("sms"),
                           figure("memory_gbps"),     figure("wgmma_tflops"),
                           figure("mma_sync_tflops"), figure("min_pcie_width")};
  }
  return models;
}

}  // namespace

const GpuModel* find_model(const GpuIdentity& identity) {
  static const auto models = load_models();
  const auto model = models.find(lower(identity.pci_id.value_or("")));
  return model == models.end() ? nullptr : &model->second;
}

}  // namespace assay::rules
