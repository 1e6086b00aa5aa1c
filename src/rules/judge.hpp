#pragma once

#include "rules/baselines.hpp"
#include "rules/policy.hpp"

namespace assay::rules {

// Judges the sections that are there. Whether any is missing is the gate's question.
std::vector<Finding> judge(const Readings& readings, const Policy& policy,
                           const Baselines& baselines = {});

// The checks that judge() cannot work out from these readings, such as a site's own.
std::vector<Finding> foreign_checks(const Report& report);

std::vector<std::string> check_names();
Section section_of_check(std::string_view name);

}  // namespace assay::rules
