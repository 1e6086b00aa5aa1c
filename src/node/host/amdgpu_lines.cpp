#include "node/host/amdgpu_lines.hpp"

#include <array>

#include "base/text.hpp"
#include "node/host/kernel_events.hpp"
#include "node/host/pci_address.hpp"

namespace assay {
namespace {

// A pattern and its word in data/xids.yaml. The first that fits counts.
constexpr auto kAmdgpuWordings = std::to_array<std::pair<std::string_view, const char*>>({
    {"*exceeds 90% of threshold*", "amd_bad_pages_near"},
    {"*RAS records*exceed threshold*", "amd_bad_pages"},
    {"*bad pages*reaches threshold value*", "amd_bad_pages"},
    {"*in BAD status*", "amd_bad_pages"},
    {"*ERREVENT_ATHUB_INTERRUPT*", "amd_fatal_event"},
    {"*uncorrectable hardware errors detected*", "amd_uncorrectable"},
    {"*deferred hardware errors*", "amd_uncorrectable"},
    {"*poison consumption*", "amd_uncorrectable"},
    {"*correctable hardware errors*", "amd_corrected"},
    {"*device lost from bus*", "amd_lost"},
    {"*GPU reset(*) failed*", "amd_lost"},
    {"*Fatal error during GPU init*", "amd_lost"},
    {"*probe *failed with error*", "amd_lost"},
    {"*XGMI: Failed*", "amd_xgmi"},
    {"*SW CTF*", "amd_overheated"},
    {"*GPU is throttled*decrease. PPT.*", "amd_power_capped"},
    {"*GPU is throttled*", "amd_throttled"},
    {"*GPU thermal throttling*", "amd_throttled"},
    {"*ring * timeout*", "amd_hang"},
    {"*ueue preemption failed*", "amd_hang"},
    {"*GPU reset begin*", "amd_hang"},
    {"*page fault*", "amd_application"},
    {"*Runlist is getting oversubscribed*", "amd_application"},
});

}  // namespace

std::optional<KernelEvent> read_amdgpu_line(std::string_view line) {
  constexpr std::size_t kLongestQuote = 400;
  // A host's own name may hold the word, so it needs what the driver puts after it.
  const std::size_t start =
      std::min({line.find("amdgpu 0"), line.find("amdgpu: "), line.find("[amdgpu]] ")});
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view message = line.substr(start, kLongestQuote);
  // The driver gives the totals of every die, also of those that have none.
  for (const char* none : {" 0 uncorrectable", " 0 deferred", " 0 correctable", " 0 new"}) {
    if (contains(message, none)) return std::nullopt;
  }
  for (const auto& [pattern, word] : kAmdgpuWordings) {
    if (!matches_wildcard(pattern, message)) continue;
    return KernelEvent{.kind = EventKind::init_failure,
                       .bus_id = normal_bus_id(find_pci_address(message)),
                       .count = contains(message, " in total ") ? 0U : 1U,
                       .text = std::string{after(message, ": ").value_or(message)},
                       .fault = word};
  }
  return std::nullopt;
}

}  // namespace assay
