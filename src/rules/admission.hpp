#pragma once

// Whether a report can carry a decision at all. No severity setting or waiver reaches these.

#include "rules/policy.hpp"

namespace assay::rules {

// What the report lacks, or has that this version cannot judge.
std::vector<Finding> missing_evidence(const Report& report, const Policy& policy);

// For a drill or an import.
std::optional<Finding> not_live(const Report& report);

}  // namespace assay::rules
