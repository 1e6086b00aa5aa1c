#pragma once

#include "core/answer.hpp"
#include "rules/policy.hpp"

namespace assay::gate {

// Judges the report's readings by `policy`. The node's own statuses count only for checks that
// cannot be worked out from those readings.
Answer decide(const Report& report, const rules::Policy& policy, Timestamp now);

}  // namespace assay::gate
