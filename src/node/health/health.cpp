#include "node/health/health.hpp"

#include "core/json_codec.hpp"
#include "core/report.hpp"
#include "node/nvml/gpu_reader.hpp"
#include "platform/worker_pool.hpp"

namespace assay {
namespace {

struct Inventory {
  Reading<std::string> driver_version;
  Reading<int> gpu_count;
  ASSAY_FIELDS(driver_version, gpu_count)
};

// A worker that fills a `State` through NVML. The parent's copy is brought up to date before every
// call, so it holds all that was read when a call hangs.
template <class State, class Fill>
WorkerSpec nvml_worker(State& state, std::optional<Absent>& stopped, Seconds timeout, Fill fill) {
  return {.body =
              [&state, fill](const Channel& channel) {
                const Nvml nvml{[&](std::string_view function) {
                  channel.send(to_json(state));
                  channel.doing(function);
                }};
                fill(nvml, state);
                channel.send(to_json(state));
              },
          .on_message = [&state](std::string_view message) { state = from_json<State>(message); },
          .on_end = [&stopped](const std::optional<Absent>& reason) { stopped = reason; },
          .silence_limit = timeout,
          .time_limit = 4 * timeout};
}

void take_inventory(const Nvml& nvml, Inventory& inventory) {
  constexpr unsigned kSize = NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE;
  std::array<char, kSize + 1> version{};
  const NvmlStatus status = ASSAY_NVML(nvml, nvmlSystemGetDriverVersion, version.data(), kSize);
  inventory.driver_version = status.then(std::string{version.data()});

  unsigned count = 0;
  ASSAY_NVML(nvml, nvmlDeviceGetCount_v2, &count).require();
  if (count > kMaxGpus) throw Unavailable(Cause::error, "the driver counts too many GPUs");
  inventory.gpu_count = static_cast<int>(count);
}

}  // namespace

HealthReadings collect_health(const HealthOptions& options) {
  HealthReadings health{.measured_at = wall_clock(), .expected_gpus = options.expected_gpus};
  WorkerPool pool;

  Inventory inventory;
  std::optional<Absent> stopped;
  pool.start(nvml_worker(inventory, stopped, options.driver_timeout, take_inventory));
  pool.run_to_end();
  if (stopped) inventory.gpu_count = *stopped;
  if (stopped && !inventory.driver_version.known()) inventory.driver_version = *stopped;
  health.driver_version = inventory.driver_version;
  health.gpu_count = inventory.gpu_count;

  // A worker for each GPU, so that one that hangs cannot hide the others.
  health.gpus.resize(health.gpu_count.value_or(0));
  int index = 0;
  for (GpuHealth& gpu : health.gpus) {
    gpu.identity.index = index++;
    pool.start(nvml_worker(gpu, gpu.stopped, options.driver_timeout,
                           [](const Nvml& nvml, GpuHealth& state) {
                             GpuReader{nvml, state.identity.index}.read(state);
                           }));
  }
  pool.run_to_end();
  return health;
}

}  // namespace assay
