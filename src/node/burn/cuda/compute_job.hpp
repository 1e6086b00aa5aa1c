#pragma once

#include "node/burn/cuda/gpu.hpp"

namespace assay::burn {

bool has_unit(const Gpu& gpu, Unit unit);

// How one unit is exercised on one GPU: its kernel, its inputs and their answer.
class ComputeJob {
 public:
  ComputeJob(const Gpu& gpu, Unit unit);

  Kernel kernel() const { return kernel_; }
  const Grid& grid() const { return grid_; }
  double ops_per_round() const;

  // The host's part: makes the inputs for `key`, and returns a round's digest if it can know it.
  std::optional<std::uint64_t> prepare(std::uint32_t key, std::size_t slot) const;
  // Queues the kernel on the inputs that were prepared last.
  void queue(ComputeArguments arguments, std::size_t slot) const;

 private:
  const Gpu* gpu_;
  Unit unit_;
  std::optional<TensorFormat> format_;
  int columns_ = 0;
  std::uint32_t bytes_ = 0;
  Kernel kernel_ = nullptr;
  Grid grid_;
  // Apart from the compute stream, where an upload would wait its turn on a busy link.
  Stream uploads_;
  Event uploaded_;
};

}  // namespace assay::burn
