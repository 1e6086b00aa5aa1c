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
  int min_pcie_width = 0;
};

// By PCI id, since names overlap: "GH200" contains "H200". Null for an unknown model.
const GpuModel* find_model(const GpuIdentity& identity);

}  // namespace assay::rules
