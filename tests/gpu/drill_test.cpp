// Plants single faults in the real kernels, and checks that the rules name each one. All run in one
// CUDA context: a process for each would spend most of its time starting CUDA.

#include <gmock/gmock.h>

#include <random>

#include "node/burn/cuda/compute_job.hpp"
#include "node/burn/cuda/phase_runner.hpp"
#include "rules/judge.hpp"

namespace assay::burn {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// The parameter is whether to force mma.sync.
class Drill : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "no GPU";
    gpu_ = std::make_unique<Gpu>(0, BurnRequest{.force_mma_sync = GetParam()});
  }
  void TearDown() override { RecordProperty("faults", faults_); }

  PhaseRun run(std::string_view phase, const std::string& fault = "") {
    PhaseContext context{gpu_.get(), find_phase_spec(phase), now()};
    if (!fault.empty()) {
      context.fault = parse_fault(strf("{},phase={}", fault, phase));
      ++faults_;
    }
    PhaseRun result;
    run_phase(context, Seconds{20}, [&](const PhaseRun& so_far) { result = so_far; });
    return result;
  }

  // The findings on one phase, less those that only say that the other phases are missing.
  std::vector<std::string> complaints(const PhaseRun& phase) const {
    const BurnReadings burn{.gpu_count = 1, .gpus = {{.device = gpu_->facts(), .phases = {phase}}}};
    std::vector<std::string> lines;
    for (const Finding& finding : rules::judge({.burn = burn}, rules::parse_policy(""))) {
      const bool too_short_to_judge = finding.name == "tensor_speed";
      if (finding.status >= Status::warn && !finding.unmeasured && !too_short_to_judge) {
        lines.push_back(describe(finding));
      }
    }
    return lines;
  }

  std::vector<std::string_view> compute_phases() const {
    std::vector<std::string_view> names;
    for (const PhaseSpec& spec : burn_phases()) {
      const bool same_on_both_paths = spec.unit > Unit::tensor_rounding;
      if (spec.unit && has_unit(*gpu_, *spec.unit) && !(GetParam() && same_on_both_paths)) {
        names.push_back(spec.name);
      }
    }
    return names;
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  const Gpu& gpu() const { return *gpu_; }

 private:
  std::unique_ptr<Gpu> gpu_;
  std::mt19937_64 random_{20261225};
  int faults_ = 0;
};

TEST_P(Drill, EveryPhaseIsCleanWithoutAFault) {
  for (const PhaseSpec& spec : burn_phases()) {
    const PhaseRun phase = run(spec.name);
    EXPECT_TRUE(phase.complete || phase.lacks) << spec.name;
    EXPECT_THAT(complaints(phase), IsEmpty()) << spec.name;
    if (phase.compute) {
      EXPECT_EQ(phase.compute->sms_covered, gpu().facts().sm_count) << spec.name;
    }
  }
}

// One round of every kernel, which is little enough to run under compute-sanitizer.
TEST_P(Drill, EveryKernelIsRightAtSmallSizes) {
  const Sweeper& sweeper = gpu().compute_sweeper();
  for (const std::string_view name : compute_phases()) {
    const ComputeJob job{gpu(), find_phase_spec(name)->unit.value_or(Unit::tensor)};
    gpu().share_sms_with(job.kernel(), job.grid());
    const auto digest = job.prepare(7, 0);
    job.queue({.key = 7, .rounds = 1, .ticket = 1}, 0);
    sweeper.stream().synchronize();
    ComputeTally tally{1};
    tally.add({gpu().records(0), 1, 1, digest});
    EXPECT_EQ(tally.result(1).wrong_results + tally.result(1).wrong_launches, 0U) << name;
  }

  const Region region = gpu().scratch().last(3 * kSweepChunkBytes);
  using enum PatternKind;
  for (const PatternKind kind : {solid, address, walking, random, offset}) {
    const Pattern pattern{kind, 7};
    sweeper.queue(region, {pattern, SweepMode::write}, gpu().copy_grid());
    sweeper.queue_flip({&region, 1}, region.size() - 8, 63);
    sweeper.queue(region, {pattern, SweepMode::check_and_invert, true}, gpu().streaming_grid());
    sweeper.stream().synchronize();
    EXPECT_EQ(sweeper.result(region.size()).wrong_words, 1U);

    // The host reads the words too, in case the kernel wrote and checked the same wrong thing.
    std::vector<std::uint64_t> words(region.size() / 8);
    sweeper.stream().queue_copy(std::as_writable_bytes(std::span{words}), region);
    sweeper.stream().synchronize();
    for (std::size_t i = 0; i < words.size(); ++i) ASSERT_EQ(words[i], ~pattern.word(i)) << i;
  }
}

TEST_P(Drill, OneWrongResultNamesItsSmAndUnit) {
  for (const std::string_view name : compute_phases()) {
    for (int i = 0; i < 12; ++i) {
      // The first two take the first and last SM, with the lowest and the highest bit.
      const std::uint64_t sms = gpu().facts().sm_count;
      const std::uint64_t sm = i < 2 ? i * (sms - 1) : below(sms);
      const std::uint64_t bit = i < 2 ? std::uint64_t{31} * i : below(32);
      const std::string kind = i < 8 ? strf("bit:bit={},", bit) : (i < 10 ? "nan:" : "skip:");
      const std::string fault = strf("{}sm={},launch={}", kind, sm, i % 2 == 0 ? "first" : "last");
      EXPECT_THAT(complaints(run(name, fault)),
                  ElementsAre(StartsWith(strf("FAIL GPU 0 burn_compute (1 wrong result): wrong "
                                              "answers from SM {} in {}.",
                                              sm, name))))
          << fault;
    }
  }
}

TEST_P(Drill, ASlowSmIsNamed) {
  for (const std::string_view name : compute_phases()) {
    if (name == "combined" || name == "atomics" || name == "l2") continue;  // not timed
    const std::uint64_t sm = below(gpu().facts().sm_count);
    EXPECT_THAT(complaints(run(name, strf("slow:sm={}", sm))),
                ElementsAre(HasSubstr(strf("SM {} is slow in {};", sm, name))));
  }
}

// The offset, and the bits that differ, of a run's one wrong word.
template <class Run>
std::pair<std::uint64_t, std::uint64_t> only_fault(const std::optional<Run>& run) {
  if (!run || run->wrong_words == 0 || run->faults.empty()) return {};
  const WordFault& word = run->faults.front();
  return {word.offset,
          std::stoull(word.expected, nullptr, 16) ^ std::stoull(word.seen, nullptr, 16)};
}

TEST_P(Drill, AFlippedMemoryBitIsLocated) {
  if (GetParam()) GTEST_SKIP() << "the same on both paths";
  for (const std::string_view name : {"memory", "combined", "retention"}) {
    const std::uint64_t words = run(name).memory.value_or(MemoryRun{}).tested_bytes / 8;
    ASSERT_GT(words, 0U);
    for (const std::uint64_t word : {std::uint64_t{0}, words - 1, below(words), below(words)}) {
      const std::uint64_t bit = below(64);
      if (name == "retention") run("combined");  // for a filling with no earlier fault in it
      const PhaseRun phase = run(name, strf("memory:offset={},bit={}", word * 8, bit));
      EXPECT_EQ(only_fault(phase.memory), std::pair(word * 8, std::uint64_t{1} << bit)) << name;
      EXPECT_THAT(complaints(phase), ElementsAre(StartsWith("FAIL GPU 0 burn_memory"))) << name;
    }
  }
}

TEST_P(Drill, AFlippedBitInACopyNamesItsDirection) {
  for (const std::string_view name : {"pcie", "tensor", "combined"}) {
    for (const std::string_view direction : {"to_device", "to_host"}) {
      for (const std::uint64_t word : {Gpu::kCopyBytes / 8 - 1, below(Gpu::kCopyBytes / 8)}) {
        const std::uint64_t bit = below(64);
        const PhaseRun phase =
            run(name, strf("pcie:offset={},bit={},direction={}", word * 8, bit, direction));
        EXPECT_EQ(only_fault(phase.copies), std::pair(word * 8, std::uint64_t{1} << bit)) << name;
        EXPECT_THAT(complaints(phase),
                    ElementsAre(AllOf(StartsWith("FAIL GPU 0 pcie_data (1 wrong word)"),
                                      HasSubstr(strf("({})", direction)))));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Paths, Drill, testing::Bool(),
                         [](const auto& path) { return path.param ? "MmaSync" : "Native"; });

}  // namespace
}  // namespace assay::burn
