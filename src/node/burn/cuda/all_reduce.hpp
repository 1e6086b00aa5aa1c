#pragma once

#include <functional>

#include "node/burn/cuda/link_end.hpp"
#include "platform/clock.hpp"

namespace assay::burn {

// A verified NCCL all-reduce over all the ends, repeated for `duration`. `unsupported` on a node
// with no libnccl. `on_round` gets the results so far.
Reading<AllReduce> test_all_reduce(const std::vector<LinkEnd>& ends, Seconds duration,
                                   const std::function<void(const AllReduce&)>& on_round);

}  // namespace assay::burn
