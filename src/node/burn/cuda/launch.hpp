#pragma once

#include "node/burn/cuda/kernels.hpp"
#include "node/burn/cuda/runtime.hpp"

namespace assay::burn {

struct Grid {
  int blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
  bool one_block_per_sm = false;  // for a sweep: any further block on an SM does nothing
};

template <class Arguments>
void launch(Kernel kernel, const Grid& grid, Arguments arguments, const Stream& stream) {
  std::array<void*, 1> pointers{&arguments};
  check_cuda(cudaLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.threads), pointers.data(),
                              grid.shared_bytes, stream.get()),
             "launch a kernel");
}

}  // namespace assay::burn
