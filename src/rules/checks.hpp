#pragma once

// Every check, by the file that holds it. judge.cpp gives each its name and its place in a report.

#include "rules/rule.hpp"

namespace assay::rules {

// health.cpp
MaybeOutcome judge_driver(const Context& context);
MaybeOutcome judge_gpu_count(const Context& context);
MaybeOutcome judge_gpu_access(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_gpu_mode(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_power(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_memory(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_fan(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_clocks(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_ecc(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_row_remap(const GpuHealth& gpu, const Context& context);

// temperature.cpp
MaybeOutcome judge_temperature(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_throttle(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_burn_temperature(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_burn_throttle(const GpuBurn& gpu, const Context& context);

// pcie_link.cpp
MaybeOutcome judge_pcie_link(const GpuHealth& gpu, const Context& context);
MaybeOutcome judge_burn_only_pcie_link(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_pcie_bandwidth(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_pcie_replays(const GpuBurn& gpu, const Context& context);

// burn_evidence.cpp
MaybeOutcome judge_burn_coverage(const Context& context);
MaybeOutcome judge_burn_complete(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_sm_coverage(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_memory_coverage(const GpuBurn& gpu, const Context& context);

// burn_results.cpp
MaybeOutcome judge_burn_compute(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_burn_memory(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_pcie_data(const GpuBurn& gpu, const Context& context);

// burn_speed.cpp
MaybeOutcome judge_sm_speed(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_tensor_speed(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_unit_speed(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_memory_speed(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_sustained_speed(const GpuBurn& gpu, const Context& context);

// burn_counters.cpp
MaybeOutcome judge_burn_ecc(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_burn_row_remap(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_nvlink_errors(const GpuBurn& gpu, const Context& context);
MaybeOutcome judge_burn_xids(const GpuBurn& gpu, const Context& context);

// gpu_links.cpp
MaybeOutcome judge_peer_copies(const Context& context);
MaybeOutcome judge_all_reduce(const Context& context);

// network.cpp
MaybeOutcome judge_interface(const Context& context);
MaybeOutcome judge_dhcp_lease(const Context& context);
MaybeOutcome judge_ipv6_link_local(const Context& context);
MaybeOutcome judge_ipv6_global(const Context& context);
MaybeOutcome judge_gateway_ping(const Context& context);
MaybeOutcome judge_external_ping(const Context& context);

}  // namespace assay::rules
