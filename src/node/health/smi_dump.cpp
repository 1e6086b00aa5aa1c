#include "node/health/smi_dump.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/report.hpp"
#include "core/text.hpp"
#include "node/health/kernel_events.hpp"
#include "node/health/smi_gpu.hpp"

namespace assay {
namespace {

constexpr std::string_view kOpening = "<nvidia_smi_log";
constexpr std::string_view kClosing = "</nvidia_smi_log>";

void read_document(std::string_view whole, std::size_t start, HealthReadings& health) {
  const auto line_at = [&](std::size_t offset) {
    const std::string_view before = whole.substr(0, offset);
    return 1 + std::count(before.begin(), before.end(), '\n');
  };
  const auto end = whole.find(kClosing, start);
  if (end == std::string_view::npos) {
    throw InputError(strf("line {}: the dump is cut short", line_at(whole.size())));
  }
  if (const auto second = whole.find(kOpening, start + 1); second != std::string_view::npos) {
    throw InputError(strf("line {}: a second dump begins; give one at a time", line_at(second)));
  }
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(whole.data() + start, end + kClosing.size() - start, pugi::parse_default,
                           pugi::encoding_utf8);
  if (!result) {
    throw InputError(
        strf("line {}: not valid XML: {}", line_at(start + result.offset), result.description()));
  }

  bool ignored = false;
  const SmiElement root{document.document_element(), ignored};
  health.driver_version = root.text({"driver_version", "kmd_version"});
  std::set<std::string> uuids;
  for (const pugi::xml_node& node : root.node().children("gpu")) {
    if (health.gpus.size() == kMaxGpus) throw InputError(strf("more than {} GPUs", kMaxGpus));
    const GpuIdentity& id = health.gpus.emplace_back(read_smi_gpu(node)).identity;
    if (id.uuid.known() && !uuids.insert(*id.uuid).second) {
      throw InputError(
          strf("line {}: {} is listed twice", line_at(start + node.offset_debug()), *id.uuid));
    }
  }
  health.gpu_count = root.integer({"attached_gpus"}).value_or(static_cast<int>(health.gpus.size()));
}

GpuHealth* gpu_at(HealthReadings& health, const std::string& bus_id) {
  for (GpuHealth& gpu : health.gpus) {
    if (gpu.identity.bus_id.is(bus_id)) return &gpu;
  }
  return nullptr;
}

// "Unable to determine the device handle for GPU2: 0000:3B:00.0: Unknown Error"
void add_unreachable_gpu(std::string_view rest, HealthReadings& health) {
  std::string bus_id = normal_bus_id(trim(rest));
  if (bus_id.empty()) bus_id = normal_bus_id(after(rest, ": ").value_or(""));
  if (gpu_at(health, bus_id) != nullptr || health.gpus.size() == kMaxGpus) return;
  const Cause cause = contains(rest, "GPU is lost") ? Cause::gpu_lost : Cause::error;
  const std::string why = printable(trim(rest).substr(0, 120));
  health.gpus.push_back({.identity = {.bus_id = bus_id},
                         .stopped = Absent{cause, "nvidia-smi cannot reach GPU " + why}});
  health.gpu_count = std::max(health.gpu_count.value_or(0), static_cast<int>(health.gpus.size()));
}

// nvidia-smi prints these as plain lines, beside the XML or in place of it.
bool read_messages(std::string_view text, HealthReadings& health) {
  bool any = false;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (const auto rest = after(line, "Unable to determine the device handle for GPU")) {
      add_unreachable_gpu(*rest, health);
    } else if (const auto where = after(line, "infoROM is corrupted at gpu ")) {
      if (GpuHealth* gpu = gpu_at(health, normal_bus_id(*where))) gpu->inforom_valid = false;
      continue;
    } else if (contains(line, "No devices were found")) {
      health.gpu_count = static_cast<int>(health.gpus.size());
    } else if (contains(line, "NVIDIA-SMI has failed") ||
               contains(line, "Failed to initialize NVML")) {
      const Absent why{Cause::error, printable(line.substr(0, 200))};
      health.driver_version = why;
      health.gpu_count = why;
    } else {
      continue;
    }
    any = true;
  }
  return any;
}

}  // namespace

HealthReadings parse_smi_dump(std::string_view text) {
  HealthReadings health{.driver_version = Absent{Cause::not_in_dump}};
  const auto start = text.find(kOpening);
  if (start != std::string_view::npos) read_document(text, start, health);
  if (!read_messages(text, health) && start == std::string_view::npos) {
    throw InputError(contains(text, "NVSMI LOG")
                         ? "this is nvidia-smi's text form; make the dump with nvidia-smi -q -x"
                         : "no <nvidia_smi_log> in it; make the dump with nvidia-smi -q -x");
  }
  int index = 0;
  for (GpuHealth& gpu : health.gpus) gpu.identity.index = index++;
  return health;
}

}  // namespace assay
