#include "node/health/health.hpp"

#include <deque>

#include "core/json_codec.hpp"
#include "core/report.hpp"
#include "node/health/kernel_events.hpp"
#include "node/health/pci_bus.hpp"
#include "node/health/smi_dump.hpp"
#include "node/nvml/gpu_reader.hpp"
#include "platform/interrupt.hpp"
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

Reading<KernelLog> events_of(const Reading<LogText>& text) {
  return text.map([](const LogText& log) {
    KernelLog events = parse_kernel_log(log.text);
    events.source = log.source;
    events.wrapped = log.wrapped;
    return events;
  });
}

HealthReadings import_dump(const LogText& dump) {
  try {
    HealthReadings health = parse_smi_dump(dump.text);
    health.measured_at = wall_clock();
    health.pci_bus = Absent{Cause::not_in_dump};
    health.kernel_log = Absent{Cause::not_in_dump};
    health.dump = dump.source;
    return health;
  } catch (const InputError& error) {
    throw InputError(dump.source + ": " + error.what());
  }
}

}  // namespace

HealthReadings read_gpus(Seconds driver_timeout) {
  HealthReadings health{.measured_at = wall_clock()};
  std::deque<GpuHealth> gpus;
  WorkerPool pool;
  // A worker for each GPU, so that one that hangs cannot hide the others.
  const auto start_next_gpu = [&] {
    GpuHealth& gpu = gpus.emplace_back();
    gpu.identity.index = static_cast<int>(gpus.size()) - 1;
    pool.start(
        nvml_worker(gpu, gpu.stopped, driver_timeout, [](const Nvml& nvml, GpuHealth& state) {
          GpuReader{nvml, state.identity.index}.read(state);
        }));
  };

  Inventory inventory;
  std::optional<Absent> stopped;
  const auto counter = pool.start(nvml_worker(inventory, stopped, driver_timeout, take_inventory));
  // Loading the driver is much of the time, so the first GPU does not wait to be counted.
  start_next_gpu();
  while (pool.running(counter)) pool.step();
  if (stopped) inventory.gpu_count = *stopped;
  if (stopped && !inventory.driver_version.known()) inventory.driver_version = *stopped;
  health.driver_version = inventory.driver_version;
  health.gpu_count = inventory.gpu_count;

  const int count = health.gpu_count.value_or(0);
  if (count == 0) return health;
  while (std::ssize(gpus) < count) start_next_gpu();
  pool.run_to_end();
  health.gpus.assign(gpus.begin(), gpus.begin() + count);
  if (!interrupted()) pool.abandon();
  return health;
}

HealthReadings collect_health(const HealthOptions& options) {
  HealthReadings health =
      options.smi_dump ? import_dump(*options.smi_dump) : read_gpus(options.driver_timeout);
  health.expected_gpus = options.expected_gpus;
  if (!options.smi_dump) health.pci_bus = read_pci_gpus(options.sysfs);
  if (options.kernel_log) {
    health.kernel_log = events_of(*options.kernel_log);
  } else if (!options.smi_dump) {
    health.kernel_log = events_of(read_boot_log());
  }
  return health;
}

}  // namespace assay
