#pragma once

// What the gate remembers of nodes, cards and cohorts. These are stored as they are, so a new
// member must be optional, or come with a migration.

#include <array>
#include <map>

#include "gate/transitions/service_state.hpp"
#include "rules/burn/baselines.hpp"
#include "schema/fleet.hpp"
#include "schema/inventory.hpp"
#include "schema/rma_case.hpp"

namespace assay::gate {

// By the node's clock. Older readings of that section cannot make the node's standing better.
struct SectionDate {
  Section section = Section::health;
  Timestamp at;
  ASSAY_FIELDS(section, at)
};

// The latest report to count against a node since it last passed. Times are the gate's.
struct Setback {
  std::string boot_id;
  Timestamp arrived;
  int seconds_ahead = 0;  // its date, against the gate's clock
  // When the latest one arrived that this boot's clock cannot place: it was out of order, or from
  // another boot.
  std::optional<Timestamp> unplaced;
  ASSAY_FIELDS(boot_id, arrived, seconds_ahead, unplaced)
};

// The card that was last seen at one PCI address.
struct Slot {
  std::string slot;
  std::string uuid;
  std::string serial;
  std::string model;
  ASSAY_FIELDS(slot, uuid, serial, model)
};

// The part of a node's record that the API does not serve.
struct NodeMemory {
  std::string reason;  // the current report's own, which a hold may hide in the NodeState
  std::vector<std::string> causes;
  std::vector<SectionDate> newest;
  std::optional<Setback> setback;
  std::vector<std::string> absent_gpus;   // still its cards, though its last report lacked them
  std::optional<std::string> held_since;  // the report with which it lost or was refused PROVISION
  std::optional<std::string> profile;     // of the policy, as of its latest readings
  // What an operator's PROVISION has accepted, and a heartbeat therefore does not hold again.
  std::optional<std::vector<std::string>> accepted;
  std::optional<int> most_devices;  // at its last onboarding that was not held for fewer
  std::optional<ServiceMemory> service;
  std::optional<Labels> own_labels;
  std::optional<std::vector<Slot>> slots;
  // Serials that are not on its order, and are fit all the same.
  std::optional<std::vector<std::string>> replacements;
  std::optional<std::vector<std::string>> accepted_serials;
  ASSAY_FIELDS(reason, causes, newest, setback, absent_gpus, held_since, profile, accepted,
               most_devices, service, own_labels, slots, replacements, accepted_serials)
};

struct NodeRecord {
  NodeState state;
  NodeMemory memory;
  std::optional<Pulse> pulse;
  std::optional<Inventory> inventory;

  std::vector<std::string> cards() const {
    std::vector<std::string> all = memory.absent_gpus;
    for (const std::string& uuid : state.gpu_uuids) {
      if (std::ranges::count(memory.absent_gpus, uuid) == 0) all.push_back(uuid);
    }
    return all;
  }
  bool has_report() const { return !state.report_id.empty(); }
  bool is_accepted() const {
    return state.override && state.override->decision == Decision::provision;
  }
};

struct PastBurn {
  std::string report_id;
  Timestamp at;
  rules::Rates rates;
  ASSAY_FIELDS(report_id, at, rates)
};

// The widest PCIe link that a card has held under load, in the slot where it last was.
struct PastLink {
  std::string node_id;
  std::string bus_id;
  int width = 0;
  Timestamp at;
  ASSAY_FIELDS(node_id, bus_id, width, at)
};

// The last report that showed uncorrectable memory errors in a card.
struct PastError {
  std::string report_id;
  std::string boot_id;
  Timestamp at;
  std::optional<std::uint64_t> lifetime_errors;
  std::optional<std::uint64_t> remapped_rows;
  bool repaired = false;  // a later report showed none, and no repair pending
  ASSAY_FIELDS(report_id, boot_id, at, lifetime_errors, remapped_rows, repaired)
};

// The phases that a card last passed at one time.
struct Coverage {
  Timestamp at;
  std::vector<std::string> phases;
  ASSAY_FIELDS(at, phases)
};

// Summed over a card's live burns, whole and spot, in every node. Nothing ever resets it.
struct VerifiedWork {
  std::uint64_t burns = 0;
  std::uint64_t spot_burns = 0;
  // Whole numbers, as a fraction is stored with six digits and a large sum would stop growing.
  std::uint64_t load_ms = 0;
  std::uint64_t tera_ops = 0;
  std::uint64_t memory_gb = 0;
  std::uint64_t wrong_results = 0;
  std::optional<Timestamp> last_wrong_at;
  std::vector<Coverage> coverage;
  ASSAY_FIELDS(burns, spot_burns, load_ms, tera_ops, memory_gb, wrong_results, last_wrong_at,
               coverage)
};

struct GpuRecord {
  std::string uuid;
  std::optional<RmaMark> mark;
  std::optional<bool> mark_confirmed;  // by another report or an operator
  std::optional<Timestamp> cleared_at;
  std::vector<PastBurn> counted;  // its latest burn in each cohort, which that cohort counts
  std::vector<PastBurn> past;     // its last few that were not slow
  std::optional<std::vector<PastBurn>> first;  // its earliest in each cohort, once `past` lacks it
  std::optional<std::string> slow_in;          // the cohort that it last fell short of
  std::optional<std::string> declined_in;  // the one in which it last fell short of its own past
  std::optional<std::vector<std::string>> seen_in;  // its last few nodes, the latest last
  std::optional<std::vector<std::string>> owners;   // the nodes that have it now; normally one
  std::optional<PastLink> link;
  std::optional<PastError> uncorrectable;
  std::optional<VerifiedWork> work;
  std::optional<std::vector<ErrorCounter>> counters;
  std::optional<std::vector<RmaCase>> cases;  // the latest last
  ASSAY_FIELDS(uuid, mark, mark_confirmed, cleared_at, counted, past, first, slow_in, declined_in,
               seen_in, owners, link, uncorrectable, work, counters, cases)
};

// The fleet's rates in one cohort, so that judging a GPU costs the same in any fleet.
using Histograms = std::array<rules::Histogram, rules::kMeasures.size()>;

// The whole record, or the part of it that is in one event's Scope.
struct State {
  std::map<std::string, NodeRecord> nodes;
  std::map<std::string, GpuRecord> gpus;
  std::map<std::string, Histograms> cohorts;

  // A blank record for a card that the gate has not seen.
  GpuRecord& gpu(const std::string& uuid) {
    return gpus.try_emplace(uuid, GpuRecord{.uuid = uuid}).first->second;
  }
};

// The value, made first if there is none.
template <class T>
T& made_in(std::optional<T>& value) {
  return value ? *value : value.emplace();
}

template <class T>
std::vector<T>& list_in(std::optional<std::vector<T>>& list) {
  return made_in(list);
}

// The list, or an empty one.
template <class T>
const std::vector<T>& items_of(const std::optional<std::vector<T>>& list) {
  static const std::vector<T> none;
  return list ? *list : none;
}

}  // namespace assay::gate
