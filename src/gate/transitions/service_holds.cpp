#include "gate/transitions/service_holds.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "gate/decide.hpp"
#include "gate/transitions/holds.hpp"
#include "gate/transitions/pulse.hpp"
#include "gate/transitions/service_findings.hpp"
#include "rules/judge.hpp"

namespace assay::gate {
namespace {

constexpr std::ptrdiff_t kMostServiceHolds = 12;  // of one kind

bool is_of_a_state(const Hold& hold) {
  return hold.code && (hold.until == Until::quiet || hold.until == Until::next_report);
}

// A restart would wipe these from the readings, and prove nothing.
bool needs_burn(const Finding& finding) {
  if (finding.unmeasured) return false;
  if (finding.name == "bmc_log") return is_one_of(finding.code, {"cpu", "dimm", "bus"});
  if (finding.name == "host_pcie_errors") return finding.code == "uncorrected";
  return finding.status == Status::fail || finding.name == kUntestedCard ||
         finding.code == "narrowed_in_service" ||
         rules::has_tag(finding.name, rules::Tag::needs_burn);
}

// Whether these readings would show the state: they have its section, and its check could be made.
bool looks_for(const Readings& readings, const std::vector<Finding>& findings,
               const std::string& cause, const std::string& part) {
  if (cause == kMissingDevices) return count_devices(readings).has_value();
  const auto is_in = [&](const Readings& sections) {
    return rules::can_judge(cause, sections) || !has(rules::check_names(), cause);
  };
  const bool needs_driver = is_in({.health = HealthReadings{}});
  return is_in(readings) && std::ranges::none_of(findings, [&](const Finding& each) {
           const std::string hidden = hold_from(each, Until::quiet, {}).part.value_or("");
           return each.unmeasured && (hidden.empty() || part.empty() || hidden == part) &&
                  (each.name == cause ||
                   (needs_driver && is_one_of(each.name, {"driver", "gpu_access"})));
         });
}

// A port or disk that dies altogether is no longer listed, and so no longer has a fault.
bool has_vanished(const Hold& hold, const Readings& readings) {
  if (hold.part && hold.cause == "rdma_ports" && readings.network) {
    return std::ranges::count(readings.network->rdma.value_or({}).ports, *hold.part,
                              &RdmaPort::name) == 0;
  }
  return hold.part && hold.cause == "nvme" && readings.host &&
         std::ranges::none_of(readings.host->disks.value_or({}), [&](const NvmeDisk& disk) {
           return disk.name == hold.part || disk.bus_id == hold.part;
         });
}

// What an operator accepted counts again once it has been seen to go, and comes back.
void forget_gone_acceptances(NodeRecord& node, const std::vector<Finding>& findings,
                             const Readings& readings) {
  if (!node.is_accepted()) node.memory.accepted.reset();
  if (!node.memory.accepted) return;
  std::erase_if(*node.memory.accepted, [&](const std::string& key) {
    const std::vector<std::string> fields = split(key, '\n');  // cause, code, part and more
    return looks_for(readings, findings, fields.at(0), fields.at(2)) &&
           std::ranges::none_of(findings, [&](const Finding& each) {
             return accepted_key(hold_from(each, Until::quiet, {})) == key;
           });
  });
}

// False if its kind is full. One that is from an earlier boot or has gone gives way, as whatever
// ends the new one ends that too.
bool add_if_room(NodeRecord& node, const Hold& hold) {
  const auto alike = [&](const Hold& other) {
    return other.code && other.until == hold.until && other.decision == hold.decision;
  };
  std::vector<Hold>& holds = list_in(node.state.holds);
  if (std::ranges::count_if(holds, alike) >= kMostServiceHolds) {
    const auto spent = std::ranges::find_if(holds, [&](const Hold& other) {
      return alike(other) && (other.gone_since || other.boot_id != hold.boot_id);
    });
    if (spent == holds.end()) return false;
    holds.erase(spent);
  }
  add_hold(node, hold);
  return true;
}

}  // namespace

std::string accepted_key(const Hold& hold) {
  return strf("{}\n{}", fault_key(hold), hold.extent.value_or(""));
}

bool was_accepted(const NodeRecord& node, const Finding& finding) {
  return node.is_accepted() &&
         has(items_of(node.memory.accepted), accepted_key(hold_from(finding, Until::quiet, {})));
}

void note_gone_states(NodeRecord& node, const std::vector<Finding>& findings,
                      const Readings& readings, Timestamp now) {
  forget_gone_acceptances(node, findings, readings);
  if (!node.state.holds) return;
  std::vector<std::string> shown;
  for (const Finding& finding : findings)
    shown.push_back(fault_key(hold_from(finding, Until::quiet, now)));
  for (Hold& hold : *node.state.holds) {
    if (!is_of_a_state(hold)) continue;
    if (has(shown, fault_key(hold)) || has_vanished(hold, readings)) {
      hold.gone_since.reset();
    } else if (!hold.gone_since &&
               looks_for(readings, findings, hold.cause, hold.part.value_or(""))) {
      hold.gone_since = now;
    }
  }
}

void end_quiet_states(NodeRecord& node, const rules::Policy& policy, Timestamp now, News& news) {
  lift_holds(node, [&](const Hold& hold) {
    const bool ends = hold.until == Until::quiet && hold.gone_since &&
                      now >= minutes_after(*hold.gone_since, policy.watch.quiet_minutes);
    if (ends) {
      news.notes.push_back(strf("{}{} has cleared", hold.part ? *hold.part + ' ' : "", hold.cause));
    }
    return ends;
  });
}

void take_states(NodeRecord& node, const std::vector<Finding>& findings, const Report& report,
                 Timestamp now, News& news) {
  for (const Finding& finding : findings) {
    Hold hold = hold_from(finding, needs_burn(finding) ? Until::next_report : Until::quiet, now);
    if (was_accepted(node, finding)) continue;
    std::vector<Hold>& holds = list_in(node.state.holds);
    const auto same = std::ranges::find_if(holds, [&](const Hold& other) {
      return is_of_a_state(other) && fault_key(other) == fault_key(hold);
    });
    if (same != holds.end()) {
      if (std::exchange(same->extent, hold.extent) != hold.extent) same->reason = hold.reason;
      continue;
    }
    if (hold.until == Until::next_report) hold.report_id = report.report_id;
    if (!add_if_room(node, hold)) continue;
    if (hold.until == Until::next_report) news.lasting.push_back(finding);
    news.has_new_state = true;
    news.notes.push_back(hold.reason);
  }
}

void take_events(NodeRecord& node, const std::vector<Finding>& findings, const Report& report,
                 Timestamp now, News& news) {
  for (const Finding& finding : findings) {
    Hold hold = hold_from(finding, Until::remedy, now);
    hold.boot_id = report.boot_id;
    hold.report_id = report.report_id;
    const auto repeats = [&](const Hold& other) {
      return other.boot_id == hold.boot_id && fault_key(other) == fault_key(hold);
    };
    if (std::ranges::any_of(items_of(node.state.holds), repeats) || !add_if_room(node, hold))
      continue;
    news.lasting.push_back(finding);
    news.notes.push_back(hold.reason);
  }
}

}  // namespace assay::gate
