#include "cli/burn_progress.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "platform/terminal.hpp"

namespace assay::cli {
namespace {

std::uint64_t errors_so_far(const GpuBurn& gpu) {
  std::uint64_t errors = 0;
  for (const PhaseRun& phase : gpu.phases) {
    if (phase.compute) errors += phase.compute->wrong_results + phase.compute->wrong_launches;
    if (phase.memory) errors += phase.memory->wrong_words;
    if (phase.copies) errors += phase.copies->wrong_words;
  }
  return errors;
}

std::string gpu_line(const burn::GpuProgress& progress) {
  const GpuBurn& gpu = *progress.gpu;
  if (gpu.stopped) {
    return strf("GPU {}  stopped: {}", gpu.identity.index, printable(describe(*gpu.stopped)));
  }
  const GpuSensors& now = progress.sensors;
  return strf("GPU {}  {:4} TFLOP/s  {:4.0f} W  {:3} C  {:4} MHz  Gen{} x{:<2}  {}",
              gpu.identity.index, progress.tensor_tflops, now.power_w.value_or(0),
              now.temperature_c.value_or(0), now.sm_clock_mhz.value_or(0), now.pcie_gen.value_or(0),
              now.pcie_width.value_or(0), counted(errors_so_far(gpu), "error"));
}

std::vector<std::string> frame(const burn::Progress& progress, Seconds duration) {
  constexpr double kBarWidth = 30;
  const std::string bar(static_cast<std::size_t>(progress.fraction * kBarWidth), '#');
  std::vector<std::string> lines{strf("burn [{:.<30}] {:.0f} of {:g} s  {}", bar,
                                      progress.fraction * duration.count(), duration.count(),
                                      progress.phase)};
  for (const auto& gpu : progress.gpus) lines.push_back("  " + gpu_line(gpu));
  return lines;
}

}  // namespace

BurnReadings burn_with_progress(const burn::BurnPlan& plan, const HealthReadings& health,
                                Instant started) {
  Terminal terminal = Terminal::err();
  const Seconds log_interval = std::min(plan.duration / 5, Seconds{60});
  Instant log_due = now() + log_interval;
  const burn::ShowProgress show = [&](const burn::Progress& progress) {
    if (terminal.interactive()) {
      terminal.redraw(frame(progress, plan.duration));
    } else if (now() >= log_due) {
      log_due = now() + log_interval;
      terminal.line(join(frame(progress, plan.duration), "\n"));
    }
  };
  BurnReadings readings = burn::run_burn(plan, health, burn::gpu_workloads(), started, show);
  if (terminal.interactive()) terminal.redraw({});
  return readings;
}

}  // namespace assay::cli
