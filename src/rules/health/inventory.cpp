// Whether the driver and the expected GPUs are there, and each GPU can be read whole.

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "rules/gpu_models.hpp"
#include "rules/health/pcie_view.hpp"
#include "rules/rule_lists.hpp"

namespace assay::rules {
namespace {

// A card, or a dump's schema, that knows no such mode is not in it.
bool is_on(const Reading<bool>& mode) {
  return !mode.unsupported() && mode.why().absent != Cause::not_in_dump && *mode;
}

MaybeOutcome judge_profile(const Context& context) {
  const Policy& policy = context.policy;
  if (!policy.profile_name.empty()) return pass(policy.profile_name);
  if (policy.profiles.empty()) return std::nullopt;
  return warn("no_profile", "none", "no profile of the policy fits this node's name or GPUs",
              "check the node's type, or add a profile with assay profile");
}

MaybeOutcome judge_driver(const Context& context) {
  const auto& version = present(context.readings.health).driver_version;
  if (!version.known() && version.why().absent == Cause::error) {
    const auto on_bus = present(context.readings.health).pci_bus.value_or({});
    const bool is_amd = std::ranges::count(on_bus, std::optional{Vendor::amd}, &PciGpu::vendor) > 0;
    return unmeasured(
        Code::of(Cause::error), describe(version.why()),
        strf("install or repair the {} driver, and rerun", is_amd ? "amdgpu" : "NVIDIA"));
  }
  const ReleaseRange& wanted = context.policy.expect.driver;
  if (!wanted.text().empty() && !wanted.holds(parse_release(*version).value_or(Release{}))) {
    return warn("wrong_version", *version, "expected " + wanted.text(),
                "install a driver in that range");
  }
  return pass(*version);
}

MaybeOutcome judge_gpu_count(const Context& context) {
  const HealthReadings& health = present(context.readings.health);
  if (!health.gpu_count.known() && is_hardware_evidence(health.gpu_count.why())) {
    return stopped_early(health.gpu_count.why());
  }
  if (!health.gpu_count.known() && health.driver_version.known()) {
    return unmeasured(health.gpu_count.why());
  }
  const int count = health.gpu_count.value_or(0);
  if (count <= 0) {
    return unmeasured("no_gpu", "no GPU was found",
                      "check the driver, and that lspci lists the GPUs");
  }
  if (count != std::ssize(health.gpus)) {
    return unmeasured(
        "readings_missing",
        strf("the driver counts {}, but the {} has readings of {}", counted(count, "GPU"),
             health.dump ? "dump" : "report", health.gpus.size()),
        "rerun");
  }
  for (const int expected : {context.policy.expect.gpus, health.expected_gpus.value_or(0)}) {
    if (expected > 0 && count != expected) {
      return warn("wrong_count", counted(count, "GPU"), strf("expected {}", expected),
                  "reboot; if a GPU is still missing, reseat it");
    }
  }
  return pass(counted(count, "GPU"));
}

MaybeOutcome judge_pci_bus(const Context& context) {
  const HealthReadings& health = present(context.readings.health);
  if (health.pci_bus.unsupported() || (health.pci_bus->empty() && health.gpus.empty())) {
    return not_applicable("no NVIDIA or AMD Instinct GPU is on a PCI bus that this system shows");
  }
  const auto& on_bus = *health.pci_bus;
  std::vector<std::string> unseen;
  for (const PciGpu& device : on_bus) {
    const bool seen =
        std::any_of(health.gpus.begin(), health.gpus.end(),
                    [&](const GpuHealth& gpu) { return gpu.identity.bus_id.is(device.bus_id); });
    if (seen) continue;
    unseen.push_back(
        strf("{} ({})", device.bus_id, device.driver.empty() ? "no driver" : device.driver));
  }
  const std::string value = counted(on_bus.size(), "GPU") + " on the bus";
  const char* action = "see the kernel log, reboot and rerun; if a GPU is still missing, reseat it";
  if (!unseen.empty()) {
    return warn("not_in_driver", value, "the driver does not answer for " + join_some(unseen, 8),
                action);
  }
  std::vector<std::string> gone;
  std::set<const PciGpu*> taken;
  for (const GpuHealth& gpu : health.gpus) {
    // gpu_access already reports a GPU that cannot be read.
    const PciGpu* device = find_on_bus(health, gpu.identity);
    if (gpu.stopped || (device != nullptr && taken.insert(device).second)) continue;
    gone.push_back(strf("GPU {} ({})", gpu.identity.index, *gpu.identity.bus_id));
  }
  if (gone.empty()) return pass(value);
  return unmeasured("not_on_bus",
                    strf("the driver has {}, which the PCI bus lacks", join_some(gone, 8)), action);
}

MaybeOutcome judge_gpu_access(const GpuHealth& gpu, const Context& /*context*/) {
  if (gpu.stopped) return stopped_early(*gpu.stopped);
  const GpuIdentity& id = gpu.identity;
  require(id.pci_id);
  const std::string serial = id.serial.known() ? ", serial " + *id.serial : "";
  return pass(strf("{}{}, {}", *id.name, serial, *id.uuid));
}

MaybeOutcome judge_gpu_model(const GpuHealth& gpu, const Context& context) {
  const std::string& wanted = context.policy.expect.model;
  if (wanted.empty()) return std::nullopt;
  const std::string value = strf("{} ({})", *gpu.identity.name, *gpu.identity.pci_id);
  if (is_model(gpu.identity, wanted)) return pass(value);
  return warn("wrong_model", value, "expected " + wanted,
              "check the node's type, or correct the policy");
}

MaybeOutcome judge_gpu_mode(const GpuHealth& gpu, const Context& /*context*/) {
  if (is_on(gpu.modes.vgpu)) {
    return suspect("vgpu", "vGPU", "a virtual GPU hides the card's link, power and errors",
                   "qualify the card from its host");
  }
  if (is_on(gpu.modes.mig)) {
    return suspect("mig", "MIG", "MIG mode splits the GPU and hides some of its readings",
                   "turn MIG off and rerun");
  }
  require_if_offered(gpu.modes.c2c, gpu.passed_through);
  return pass("whole GPU");
}

}  // namespace

std::vector<Rule> inventory_rules() {
  return {
      {.name = "profile",
       .section = Section::health,
       .judge = judge_profile,
       .warns = "The policy has profiles, and none fits the node",
       .next = "Add a profile for this node type"},
      {.name = "driver",
       .section = Section::health,
       .judge = judge_driver,
       .warns = "No driver, or it hangs or crashes; outside `expect.driver`",
       .next = "Install or reload the driver"},
      {.name = "gpu_count",
       .section = Section::health,
       .judge = judge_gpu_count,
       .fails = "The driver cannot count them, as one is lost or faulty",
       .warns = "No GPU, or not the expected number",
       .next = "Compare with `pci_bus`, and reseat a GPU that is missing"},
      {.name = "pci_bus",
       .section = Section::health,
       .judge = judge_pci_bus,
       .warns = "A GPU is on the bus and not in the driver, or in the driver and not on the bus",
       .next = "Read the kernel log for why the driver gave it up"},
      {.name = "gpu_access",
       .section = Section::health,
       .judge = judge_gpu_access,
       .vendor = std::nullopt,
       .fails = "The GPU is lost, or lacks a power cable",
       .warns = "A call hung, crashed or was refused",
       .next = "Check its power cables and reboot"},
      {.name = "gpu_model",
       .section = Section::health,
       .judge = judge_gpu_model,
       .vendor = std::nullopt,
       .warns = "Not `expect.model`",
       .next = "Correct the profile, or the card"},
      {.name = "gpu_mode",
       .section = Section::health,
       .judge = judge_gpu_mode,
       .tags = {Tag::onboarding},
       .warns = "MIG or vGPU †",
       .next = "Switch MIG off, or test from the host"},
  };
}

}  // namespace assay::rules
