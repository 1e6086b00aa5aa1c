#pragma once

// What a check is written with: the Rule that declares it, the Context that it reads, and the
// Outcomes that it can return.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "rules/burn/baselines.hpp"
#include "rules/code.hpp"
#include "rules/policy.hpp"
#include "rules/tag.hpp"

namespace assay::rules {

struct Context {
  const Readings& readings;
  const Policy& policy;
  const Baselines& baselines;

  Suite suite() const { return suite_numbered(readings.suite); }
};

struct Outcome {
  Finding finding;
  // The readings fit a cause other than hardware too, so no policy may make this a FAIL.
  bool inconclusive = false;
};
// Nothing where another check already says all there is to say.
using MaybeOutcome = std::optional<Outcome>;

inline Outcome pass(std::string value) {
  return {{.value = std::move(value), .status = Status::pass}};
}
inline Outcome not_applicable(std::string why) {
  return {{.status = Status::not_applicable, .detail = std::move(why)}};
}
// For a figure that has no limit to be judged by. That is N/A, never PASS.
inline Outcome not_judged(const std::string& value, std::string_view why) {
  return {{.value = value, .status = Status::not_applicable, .detail = strf("{}; {}", value, why)}};
}

// A WARN or a FAIL: the value seen, what is wrong with it, and the next step.
inline Outcome warn_or_fail(Status status, Code code, std::string value, std::string detail,
                            std::string action) {
  return {{.code = std::string{code.word()},
           .value = std::move(value),
           .status = status,
           .detail = std::move(detail),
           .action = std::move(action)}};
}
inline Outcome warn(Code code, std::string value, std::string detail, std::string action) {
  return warn_or_fail(Status::warn, code, std::move(value), std::move(detail), std::move(action));
}
inline Outcome fail(Code code, std::string value, std::string detail, std::string action) {
  return warn_or_fail(Status::fail, code, std::move(value), std::move(detail), std::move(action));
}
// An inconclusive WARN.
inline Outcome suspect(Code code, std::string value, std::string detail, std::string action) {
  return {warn(code, std::move(value), std::move(detail), std::move(action)).finding, true};
}
inline Outcome unmeasured(Code code, std::string detail, std::string action) {
  Outcome result = suspect(code, "not measured", std::move(detail), std::move(action));
  result.finding.unmeasured = true;
  return result;
}
// With the cause as its code, and the next step for that cause.
Outcome unmeasured(const Absent& why);
// FAIL if the cause is the hardware's, and unmeasured otherwise.
Outcome stopped_early(const Absent& why);

inline constexpr const char* kReturnGpu =
    "drain the node, confirm with NVIDIA's field diagnostic, and return the GPU";
inline constexpr const char* kResetAndBurn =
    "reset the GPU and burn it; if the errors come back, return it";
inline constexpr const char* kReseatGpu = "reseat the GPU, check its riser and slot, and rerun";
inline constexpr const char* kCheckCooling = "check the fans, airflow and heat sink, then rerun";

using NodeJudge = MaybeOutcome (*)(const Context&);
// For a check that names its own subjects, of which there may be none.
using SubjectsJudge = std::vector<Outcome> (*)(const Context&);
// Runs once for each GPU: a GpuHealth or a GpuBurn.
template <class Gpu>
using GpuJudge = MaybeOutcome (*)(const Gpu&, const Context&);

// The whole declaration of a check.
struct Rule {
  std::string_view name;
  Section section = Section::health;  // the rule runs only on a report that has it
  std::variant<NodeJudge, SubjectsJudge, GpuJudge<GpuHealth>, GpuJudge<GpuBurn>> judge;
  std::vector<Tag> tags;
  // Whose GPUs it judges; none for those of every vendor that this version knows.
  std::optional<Vendor> vendor = Vendor::nvidia;
  // The text of `assay checks` and docs/checks.md. A name in braces is a limit of the policy, and
  // a dagger marks an inconclusive warning. Of two rules with one name, the first has the text.
  std::string_view fails;
  std::string_view warns;
  std::string_view next;
};

// A rule that reads an absent Reading with `*` comes out as unmeasured, with that reading's cause.
// Only a rule that tests for `unsupported` itself can answer N/A, except for what a dump lacks.
std::vector<Outcome> run(const Rule& rule, const Context& context);

// Makes a finding one about this GPU.
Outcome about(const GpuIdentity& gpu, Outcome outcome);

// A finding that no rule makes, about the report itself.
Finding about_report(const char* name, Outcome outcome);

// Two GPUs of one model.
inline bool are_peers(const GpuIdentity& a, const GpuIdentity& b) {
  return a.index != b.index && a.pci_id.known() && b.pci_id.is(*a.pci_id);
}

// Leaves the check unmeasured unless the reading is there.
template <class T>
void require(const Reading<T>& reading) {
  if (!reading.known()) throw Unavailable(reading.why());
}

// The same for readings that a check can do without, but only if the card or the dump has none.
template <class... T>
void require_if_offered(const Reading<T>&... readings) {
  const auto look = [](const auto& one) {
    if (!one.unsupported() && one.why().absent != Cause::not_in_dump) require(one);
  };
  (look(readings), ...);
}

// The same GPU in another section, by UUID.
template <class Gpu>
const Gpu* find_gpu(const std::vector<Gpu>& gpus, const GpuIdentity& identity) {
  for (const Gpu& gpu : gpus) {
    if (identity.uuid.known() && gpu.identity.uuid.is(*identity.uuid)) return &gpu;
  }
  return nullptr;
}

// A section that the rule's own `section` guarantees.
template <class Part>
const Part& present(const std::optional<Part>& part) {
  if (!part) throw Unavailable(Absent{});
  return *part;
}

}  // namespace assay::rules
