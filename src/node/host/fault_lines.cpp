#include "node/host/fault_lines.hpp"

#include <array>

#include "base/text.hpp"
#include "node/host/kernel_events.hpp"
#include "node/host/pci_address.hpp"
#include "node/host/wordings.hpp"

namespace assay {
namespace {

struct FaultWording {
  std::string_view marker;  // who writes it
  std::string_view phrase;  // after the marker
  EventKind kind;
  const char* fault = nullptr;
  bool continues = false;  // an earlier line names the GPU
  bool repeats = false;    // another line tells of the same occurrence
};

constexpr EventKind kNotTaken = EventKind::init_failure;

// The first that fits counts.
constexpr auto kFaultWordings = std::to_array<FaultWording>({
    {"NVRM:", "fallen off the bus", EventKind::off_the_bus, nullptr, true},
    {"NVRM:", "GPU has fallen", EventKind::off_the_bus, nullptr, true},
    {"NVRM:", "RmInitAdapter failed", kNotTaken},
    {"NVRM:", "rm_init_adapter failed", kNotTaken, nullptr, false, true},
    {"NVRM:", "postRxDetLinkMask failed", EventKind::nvlink_failure},
    {"NVRM:", "I/O region assigned to your NVIDIA device is invalid", kNotTaken,
     fault::kInvalidBar},
    {"NVRM: BAR", "M @ 0x0 (PCI:", kNotTaken, fault::kInvalidBar},
    {"NVRM:", "Failed to re-allocate BAR", kNotTaken, fault::kInvalidBar},
    {"NVRM:", "Error while attempting to resize PCIe BARs", kNotTaken, fault::kInvalidBar},
    {"NVRM:", "request_mem_region failed", kNotTaken, fault::kOtherDriver},
    {"NVRM:", "probe routine was not called", kNotTaken, fault::kOtherDriver},
    {"NVRM:", "is already bound to", kNotTaken, fault::kOtherDriver},
    {"NVRM:", "in this system is not supported by", kNotTaken, fault::kUnsupportedGpu, true},
    {"NVRM:", "requires use of the NVIDIA open kernel", kNotTaken, fault::kUnsupportedGpu, true},
    {"NVRM:", "ignoring the legacy GPU", kNotTaken, fault::kUnsupportedGpu},
    {"NVRM:", "does not have the necessary power cables", kNotTaken, fault::kPowerCable},
    {"NVRM:", "probe routine failed", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "None of the NVIDIA", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "pci_enable_device failed", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "failed to wait for bar firewall", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "Can't find an IRQ", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "No interrupts of any type", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "request_irq() failed", kNotTaken, fault::kProbeFailed},
    {"NVRM:", "Device start failed", kNotTaken, fault::kProbeFailed},
    // These come with an Xid, which a log that is cut or rate-limited may lack.
    {"NVRM:", "[NV_ERR_GPU_IS_LOST]", kNotTaken, fault::kGpuUnreachable},
    {"NVRM:", "unexpected WPR2 already up", kNotTaken, fault::kDriverStuck},
    {"NVRM:", "waiting for RPC response from GPU", kNotTaken, fault::kDriverStuck},
    {"uvm", "global fatal error", kNotTaken, fault::kDriverStuck},
    {"nvidia-modeset:", "Error while waiting for GPU progress", kNotTaken, fault::kDriverStuck},
    // The kernel's own, in its older and newer wording.
    {"nvidia: probe of ", "failed", kNotTaken, fault::kProbeFailed},
    {"nvidia-nvswitch: probe of ", "failed", kNotTaken, fault::kProbeFailed},
    {"nvidia ", "probe with driver nvidia failed", kNotTaken, fault::kProbeFailed},
    {"nvidia-nvswitch ", "probe with driver nvidia-nvswitch failed", kNotTaken,
     fault::kProbeFailed},
    {"nvidia 0", "to D0, device inaccessible", kNotTaken, fault::kGpuUnreachable},
    {"nvidia 0", "(config space inaccessible)", kNotTaken, fault::kGpuUnreachable},
    // NVML's, through nvidia-smi or another program.
    {"", ": GPU is lost", EventKind::off_the_bus, fault::kGpuLost},
    {"", ">GPU is lost<", EventKind::off_the_bus, fault::kGpuLost},
    {"", "Unable to determine the device handle for", kNotTaken, fault::kGpuUnreachable},
    // The fabric manager's, in its own log or the journal.
    {"failed to ", "multicast team", EventKind::sxid, fault::kMulticast},
    {"[ERROR] [tid ", "multicast", EventKind::sxid, fault::kMulticast},
    {"[ERROR] [tid ", "Multicast", EventKind::sxid, fault::kMulticast},
    {"NVSwitches don't match", "system topology", EventKind::sxid, fault::kSwitchTopology},
});

}  // namespace

std::optional<KernelEvent> read_fault_line(std::string_view line, const std::string& last_gpu) {
  const auto match = find_wording(kFaultWordings, line);
  if (!match) return std::nullopt;
  const auto& [wording, message] = *match;
  KernelEvent event{.kind = wording.kind,
                    .bus_id = normal_bus_id(find_pci_address(message)),
                    .count = wording.repeats ? 0U : 1U,
                    .text = std::string{after(message, "NVRM: ").value_or(message)}};
  if (event.bus_id.empty() && wording.continues) event.bus_id = last_gpu;
  if (wording.fault != nullptr) event.fault = wording.fault;
  return event;
}

}  // namespace assay
