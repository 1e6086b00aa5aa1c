#pragma once

#include "core/health_readings.hpp"

namespace assay::rules {

// An entry of data/gpu_models.yaml. A figure of zero is not known.
struct GpuModel {
  std::string name;
  int sms = 0;
  int memory_gbps = 0;
  int wgmma_tflops = 0;
  int mma_sync_tflops = 0;
  int rated_tflops = 0;
  int nvlink_gbps = 0;
  int nvlinks = 0;
  int min_pcie_width = 0;
  bool remaps_rows = true;
};

// By PCI id, since names overlap: "GH200" contains "H200". Null for an unknown model.
const GpuModel* find_model(const GpuIdentity& identity);

// `model` is a PCI id, the driver's name for the card or ours, in any letter case.
bool is_model(const GpuIdentity& identity, std::string_view model);

// Whether a reading is missing because the card has no such feature. The listed models have all
// that this is asked about, so for them "not supported" means that the driver could not look.
template <class T>
bool card_lacks(const Reading<T>& reading, const GpuIdentity& identity) {
  return reading.unsupported() && find_model(identity) == nullptr;
}
bool card_lacks(const Reading<RowRemap>& reading, const GpuIdentity& identity);

}  // namespace assay::rules
