#pragma once

#include "cli/flags.hpp"
#include "rules/policy.hpp"

namespace assay::cli {

// The steps that every checking command shares around its measuring.
class Reporter {
 public:
  // Checks the flags now, so that a mistake does not cost a long run, and catches interrupts.
  explicit Reporter(const OutputFlags& output, const NodeFlags& node = {});

  // This node's report of `readings`, judged.
  Report make(const Readings& readings) const;
  // Gives a report a new id, and checks and a verdict that match its readings.
  void judge(Report& report) const;
  // Prints the table and writes --json. Returns the exit code of the verdict.
  int publish(const Report& report) const;

 private:
  std::string json_path_;
  std::string node_id_;
  rules::Policy policy_;
};

}  // namespace assay::cli
