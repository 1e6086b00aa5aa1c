#include "platform/clock.hpp"

#include <ctime>

namespace assay {

using namespace std::chrono;

Timestamp wall_clock() { return floor<milliseconds>(system_clock::now()); }

void pause_for(Seconds duration) {
  if (duration <= 0s) return;
  const auto whole = floor<seconds>(duration);
  const timespec request{whole.count(), floor<nanoseconds>(duration - whole).count()};
  nanosleep(&request, nullptr);
}

}  // namespace assay
