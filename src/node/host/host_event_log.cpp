#include "node/host/host_event_log.hpp"

#include <array>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "node/host/disks.hpp"
#include "node/host/pci_address.hpp"
#include "node/host/wordings.hpp"

namespace assay {
namespace {

enum class PartIs : std::uint8_t { unnamed, word_after_marker, pci_address };

struct HostWording {
  std::string_view marker;
  std::string_view phrase;  // at or after the marker
  const char* fault;
  PartIs part = PartIs::word_after_marker;
};

// The first that fits counts.
constexpr auto kHostWordings = std::to_array<HostWording>({
    {"nvme nvme", "controller is down", "nvme_down"},
    {"nvme nvme", "Removing after probe failure", "nvme_down"},
    {"nvme nvme", "Disabling device after reset failure", "nvme_down"},
    {"nvme nvme", "Device not ready; aborting", "nvme_down"},
    {"nvme nvme", "timeout, reset controller", "nvme_timeout"},
    {"nvme nvme", "timeout, disable controller", "nvme_timeout"},
    {"nvme: probe of ", "failed", "nvme_down", PartIs::pci_address},
    {"nvme 0", "probe with driver nvme failed", "nvme_down", PartIs::pci_address},
    {"critical medium error, dev ", "", "disk_medium"},
    {"EXT4-fs error (device ", "", "file_system"},
    {"EXT4-fs (", "Remounting filesystem read-only", "file_system"},
    {"XFS (", "Shutting down filesystem", "file_system"},
    {"XFS (", "has been shut down due to log error", "file_system"},
    {"XFS (", "Corruption detected", "file_system"},
    {": Disk failure on ", "disabling device", "raid_member"},
    {"BTRFS info (device ", "forced readonly", "file_system"},
    {"mlx5_core ", "Cable error", "adapter_cable", PartIs::pci_address},
    {"mlx5_core ", "health compromised", "adapter_firmware", PartIs::pci_address},
    {"mlx5_core ", "Fatal error ", "adapter_firmware", PartIs::pci_address},
    {"mlx5_core ", "Will cause a leak of a command resource", "adapter_firmware",
     PartIs::pci_address},
    {"mlx5_core ", "Firmware over ", "adapter_firmware", PartIs::pci_address},
    {"mlx5_core ", "High temperature on sensors", "adapter_heat", PartIs::pci_address},
    {"mlx5_core ", "probe with driver mlx5_core failed", "adapter_firmware", PartIs::pci_address},
    {"mlx5_core: probe of ", "failed", "adapter_firmware", PartIs::pci_address},
    {"NETDEV WATCHDOG: ", "timed out", "adapter_stalled", PartIs::unnamed},
    {"Memory failure: 0x", "", "memory_poisoned", PartIs::unnamed},
    {"[Hardware Error]: ", "Uncorrected, software", "machine_check", PartIs::unnamed},
    {"[Hardware Error]: ", "System Fatal error", "machine_check", PartIs::unnamed},
    {"[Hardware Error]: ", "Deferred error", "machine_check", PartIs::unnamed},
});

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" :,)"));
}

std::string part_named(const HostWording& wording, std::string_view message) {
  if (wording.part == PartIs::pci_address) return lower(find_pci_address(message));
  if (wording.part == PartIs::unnamed) return "";
  const std::string_view word = first_word(message.substr(wording.marker.size()));
  return strf("{}{}", wording.marker.ends_with("nvme") ? "nvme" : "", word);
}

}  // namespace

void HostEventLog::add_line(std::string_view line, std::uint64_t number) {
  line_number_ = number;
  if (const auto edac = after(line, "EDAC MC")) return add_edac_line(*edac);
  if (const auto field = after(line, "[Hardware Error]:")) {
    if (trim(*field).starts_with("CPU")) return add_machine_check(trim(*field));
    if (trim(*field).starts_with("Unified Memory Controller")) uncount_corrected_check();
    add_firmware_line(trim(*field));
  }
  if (const auto match = find_wording(kHostWordings, line)) {
    const std::string part = part_named(match->wording, match->message);
    if (!is_tenants_volume(part)) add_here(match->wording.fault, part, match->message);
  }
}

// `message` is "0: 1 UE memory read error on LABEL (channel:1 slot:0 ...".
void HostEventLog::add_edac_line(std::string_view message) {
  const std::string_view counted_error = after(message, ": ").value_or("");
  const auto count = leading_number<std::uint32_t>(counted_error);
  const std::string_view kind = first_word(after(counted_error, " ").value_or(""));
  if (!count || (kind != "UE" && kind != "CE")) return;
  const std::string_view label = after(counted_error, " on ").value_or("");
  add_here(kind == "UE" ? "dimm_uncorrectable" : "dimm_corrected",
           label.substr(0, label.find(" (")), counted_error, std::max(*count, 1U));
}

// `message` is "CPU 3: Machine Check: 0 Bank 5: be00000000800400". AMD's decoder writes
// "CPU:3 (19:11:1) MC21_STATUS[Over|CE|...]: 0xdc2040000000011b".
void HostEventLog::add_machine_check(std::string_view message) {
  constexpr std::uint64_t kUncorrected = std::uint64_t{1} << 61;
  constexpr std::uint64_t kSignalled = std::uint64_t{1} << 60;
  constexpr std::uint64_t kContextCorrupt = std::uint64_t{1} << 57;
  if (!contains(message, "Machine Check") && !contains(message, "_STATUS[")) return;
  std::string_view digits = message.substr(message.rfind(' ') + 1);
  if (digits.starts_with("0x")) digits.remove_prefix(2);
  std::uint64_t status = kUncorrected | kSignalled;  // what a cut line must be taken for
  if (digits.size() == 16)
    std::from_chars(digits.data(), digits.data() + digits.size(), status, 16);
  // Some healthy machines' firmware leaves this in a bank, from before errors were switched on.
  if ((status & (kSignalled | kContextCorrupt)) == kContextCorrupt) return;
  const std::string cpu = strf("CPU {}", first_word(message.substr(4)));
  const bool is_corrected = (status & kUncorrected) == 0;
  add_here(is_corrected ? "machine_check_corrected" : "machine_check", cpu, message);
  corrected_on_ = is_corrected ? cpu : "";
}

// AMD's decoder names the bank a few lines on. A DIMM's errors are counted from EDAC's line.
void HostEventLog::uncount_corrected_check() {
  const std::string cpu = std::exchange(corrected_on_, "");
  const auto event = std::ranges::find_if(events_, [&](const HostEvent& each) {
    return each.fault == "machine_check_corrected" && each.part == cpu;
  });
  if (!cpu.empty() && event != events_.end() && --event->count == 0) events_.erase(event);
}

// A record has sections, each a severity, perhaps the part's name, and a type. PcieErrorLog reads
// those of PCIe.
void HostEventLog::add_firmware_line(std::string_view field) {
  if (const auto type = after(field, ", type: "); type && field.starts_with("Error ")) {
    section_is_uncorrected_ = type->starts_with("fatal") || type->starts_with("recoverable");
    section_part_.clear();
  } else if (const auto part = after(field, "fru_text: ")) {
    section_part_ = *part;
  } else if (!section_is_uncorrected_) {
    return;
  } else if (field.starts_with("section_type: memory")) {
    add_here("dimm_uncorrectable", section_part_, field);
  } else if ((field.starts_with("section_type:") && contains(field, "processor")) ||
             field.starts_with("section type: unknown, 6d5244f2")) {  // NVIDIA's own, on Grace
    add_here("machine_check", section_part_, field);
  }
}

void HostEventLog::add_here(std::string_view fault, std::string_view part, std::string_view text,
                            std::uint64_t count) {
  add({std::string{fault}, std::string{part}, count, line_number_, std::string{text}});
}

void HostEventLog::add(HostEvent event) {
  // Past this many, further parts are counted under no name, so that no kind of fault is lost.
  constexpr std::size_t kMostNamed = 48;
  constexpr std::size_t kLongest = 100;
  event.part = printable(trim(event.part).substr(0, kLongest));
  const auto find_same = [&] {
    return std::ranges::find_if(events_, [&](const HostEvent& other) {
      return other.fault == event.fault && other.part == event.part;
    });
  };
  if (events_.size() >= kMostNamed && find_same() == events_.end()) event.part.clear();
  if (const auto same = find_same(); same != events_.end()) {
    same->count += event.count;
    return;
  }
  event.text = printable(trim(event.text).substr(0, kLongest));
  events_.push_back(std::move(event));
}

}  // namespace assay
