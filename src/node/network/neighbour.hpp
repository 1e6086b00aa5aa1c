#pragma once

#include <functional>
#include <string>

#include "platform/clock.hpp"

namespace assay {

inline constexpr Seconds kLongestNeighbourWait{65};

// Whether a host on the link has answered ARP or neighbour discovery since `since`. An older entry
// proves nothing, so this waits for the kernel to ask again, calling `nudge` to send the traffic
// that makes it. Root can have it ask at once; others wait up to a minute for the entry to age.
bool neighbour_answers(const std::string& address, const std::string& interface, Instant since,
                       const std::function<void()>& nudge);

}  // namespace assay
