#pragma once

#include "core/fleet.hpp"
#include "rules/baselines.hpp"
#include "rules/policy.hpp"

namespace assay::gate {

// What the gate knows beyond the report.
struct Memory {
  rules::Baselines baselines;
  std::vector<Finding> holds;
};

// The same arguments always give the same answer.
Answer decide(const Report& report, const rules::Policy& policy, Timestamp now,
              const Memory& memory = {});

// The findings for Memory::holds. No policy can waive them.
Finding hold_for(const RmaMark& mark, const GpuIdentity& gpu);
Finding hold_for(const Override& standing);
bool is_remembered_hold(const Finding& finding);

}  // namespace assay::gate
