#pragma once

#include "cluster/perf/findings.hpp"
#include "cluster/perf/nccl_judge.hpp"

namespace assay::perf {

// Takes what follows "NCCL INFO ".
void read_nccl_info(std::string_view message, NcclPaths& paths);

// Whether the intended transport carried this test's traffic.
Finding judge_transport(const Check& check, const NcclTest& test, Transport intended);

}  // namespace assay::perf
