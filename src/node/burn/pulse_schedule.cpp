#include "node/burn/pulse_schedule.hpp"

#include <cmath>

namespace assay::burn {
namespace {

constexpr std::array kFrequenciesHz{2, 10, 50, 200};
constexpr int kFewestPulses = 2;

}  // namespace

PulseSchedule::PulseSchedule(Instant start, Seconds duration) : start_(start) {
  // A short burn has no time for the slowest trains.
  for (const int hz : kFrequenciesHz) {
    const bool fits = duration.count() / kFrequenciesHz.size() * hz >= kFewestPulses;
    if (fits || hz >= 50) trains_.push_back({.hz = hz});
  }
  train_duration_ = duration / trains_.size();
}

std::optional<Seconds> PulseSchedule::take_due(Instant time) {
  if (finished()) return std::nullopt;
  PulseTrain& train = trains_[current_];
  const Seconds period{1.0 / train.hz};
  // An edge missed by more than a quarter period would be out of step: wait for the next.
  if (!next_edge_ || time > *next_edge_ + period / 4) {
    next_edge_ = Instant{std::ceil(time.time_since_epoch() / period) * period};
  }
  const Instant train_end = start_ + train_duration_ * (current_ + 1);
  if (train.pulses >= kFewestPulses && *next_edge_ + period / 2 > train_end) {
    ++current_;
    next_edge_.reset();
    return std::nullopt;
  }
  if (time < *next_edge_) return std::nullopt;
  *next_edge_ += period;
  ++train.pulses;
  return period / 2;
}

}  // namespace assay::burn
