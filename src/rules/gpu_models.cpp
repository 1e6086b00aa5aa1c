#include "rules/gpu_models.hpp"

#include <map>

#include "core/yaml.hpp"

namespace assay::rules {
namespace {

constexpr std::string_view kModels =
#include "data/gpu_models.yaml.inc"
    ;

std::map<std::string, GpuModel> load_models() {
  const Value document = parse_yaml(kModels);
  std::map<std::string, GpuModel> models;
  for (const Value& entry : document.at("models").members()) {
    // A figure is [value, source].
    const auto figure = [&](std::string_view key) {
      const Value* pair = entry.find(key);
      if (pair == nullptr) return 0;
      document.at("sources").at(pair->items().at(1).string());
      return pair->items().at(0).integer(1, 1'000'000);
    };
    const Value* remaps = entry.find("remaps_rows");
    models[entry.key()] = {.name = entry.at("name").string(),
                           .sms = figure("sms"),
                           .memory_gbps = figure("memory_gbps"),
                           .wgmma_tflops = figure("wgmma_tflops"),
                           .mma_sync_tflops = figure("mma_sync_tflops"),
                           .rated_tflops = figure("rated_tflops"),
                           .nvlink_gbps = figure("nvlink_gbps"),
                           .nvlinks = figure("nvlinks"),
                           .min_pcie_width = figure("min_pcie_width"),
                           .remaps_rows = remaps == nullptr || remaps->boolean()};
  }
  return models;
}

}  // namespace

const GpuModel* find_model(const GpuIdentity& identity) {
  static const auto models = load_models();
  const auto model = models.find(lower(identity.pci_id.value_or("")));
  return model == models.end() ? nullptr : &model->second;
}

bool is_model(const GpuIdentity& identity, std::string_view model) {
  const GpuModel* listed = find_model(identity);
  const std::string name = lower(identity.name.value_or(""));
  return is_one_of(lower(model), {lower(identity.pci_id.value_or("")), name,
                                  after(name, "nvidia ").value_or(name),
                                  listed != nullptr ? lower(listed->name) : name});
}

bool card_lacks(const Reading<RowRemap>& reading, const GpuIdentity& identity) {
  const GpuModel* model = find_model(identity);
  return reading.unsupported() && (model == nullptr || !model->remaps_rows);
}

}  // namespace assay::rules
