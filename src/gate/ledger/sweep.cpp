#include "gate/ledger/sweep.hpp"

#include <algorithm>

#include "gate/ledger/records.hpp"
#include "gate/ledger/waivers.hpp"
#include "gate/transitions/on_overdue.hpp"
#include "gate/transitions/pulse.hpp"

namespace assay::gate {
namespace {

struct Listening {
  Timestamp since;
  Timestamp swept_at;
  Timestamp aged_at;  // when onboardings were last looked at, which costs more
  ASSAY_FIELDS(since, swept_at, aged_at)
};

// Of the policy and its profiles. Zero if none has one.
double shortest(const rules::Policy& policy, double rules::Policy::Watch::* limit) {
  double least = policy.watch.*limit;
  for (const rules::Policy& profile : policy.profiles) {
    if (const double own = profile.watch.*limit; own > 0 && (least == 0 || own < least))
      least = own;
  }
  return least;
}

Listening update_listening(Store& store, const std::function<void(Listening&)>& change) {
  Listening result;
  transact(store, [&](Batch& batch) {
    Loaded<Listening> listening{store, keys::kListening};
    change(listening.value);
    put(batch, listening.key, result = listening.value, listening.version);
  });
  return result;
}

struct Stopped {};

void hold_overdue(const Ledger& ledger, const Sweep& how) {
  Store& store = *ledger.store;
  const double max_days = shortest(ledger.policy, &rules::Policy::Watch::max_onboarding_days);
  if (max_days == 0 && store.list({.group = keys::kPulses, .limit = 1}).empty()) return;

  const Seconds longest_gap = 3 * how.period + Seconds{2};
  const Listening listening = update_listening(store, [&](Listening& times) {
    const Timestamp now = how.clock();
    if (how.has_just_started || now - times.swept_at > longest_gap) times.since = now;
    times.swept_at = now;
  });
  const Timestamp began = listening.swept_at;
  const auto hold_those = [&](const std::string& group, auto is_overdue) {
    for_each_item(store, group, [&](const Item& item) {
      if (how.must_stop && how.must_stop()) throw Stopped{};
      if (is_overdue(item))
        commit_event(ledger, OverdueEvent{item.key.name, listening.since}, {"gate", how.clock()});
    });
  };
  constexpr double kMostMinutesBetweenAges = 60;
  const double between_ages = std::min(24 * 60 * max_days / 10, kMostMinutesBetweenAges);
  bool looks_at_ages = max_days > 0 && began >= minutes_after(listening.aged_at, between_ages);
  try {
    hold_those(keys::kPulses, [&](const Item& item) {
      return is_silent(decode<Pulse>(item), listening.since, began);
    });
    if (looks_at_ages) {
      hold_those(keys::nodes_with(Decision::provision), [&](const Item& item) {
        return has_expired(decode<NodeState>(item), max_days, began);
      });
    }
  } catch (const Stopped&) {
    looks_at_ages = false;
  }
  // A long sweep is no gap.
  if (!looks_at_ages && how.clock() - began < how.period) return;
  update_listening(store, [&](Listening& times) {
    times.swept_at = how.clock();
    if (looks_at_ages) times.aged_at = began;
  });
}

}  // namespace

Seconds sweep_period(const rules::Policy& policy) {
  constexpr double kLongest = 30;
  double period = kLongest;
  for (const double limit :
       {60 * shortest(policy, &rules::Policy::Watch::silence_minutes),
        86'400 * shortest(policy, &rules::Policy::Watch::max_onboarding_days)}) {
    if (limit > 0) period = std::min(period, limit / 10);
  }
  return Seconds{std::max(period, 0.1)};
}

void sweep(const Ledger& ledger, const Sweep& how) {
  hold_overdue(ledger, how);
  // A waiver of many nodes takes several sweeps, so that it makes no gap between them. It gets a
  // moment even if the search above has used up the time.
  const Timestamp began = how.clock();
  settle_waivers(ledger, began, [&] {
    constexpr Seconds kLeastForWaivers{2};
    const bool is_late = how.must_stop && how.must_stop();
    return how.clock() - began > (is_late ? std::min(kLeastForWaivers, how.period) : how.period);
  });
}

}  // namespace assay::gate
