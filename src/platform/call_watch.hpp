#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "platform/worker_pool.hpp"

namespace assay {

// Keeps a worker's parent told of the call in progress and of all that was read before it, from a
// second thread. Sending between calls would do the same, but a GPU's firmware answers a call that
// follows a pause of some microseconds in 0.4 ms instead of 0.16.
//
// `describe` runs only between enter() and leave(), and once more at the end, so what it reads must
// not change during a call. A crash waits for the report. A process can have one watch at a time.
class CallWatch {
 public:
  CallWatch(const Channel& channel, std::function<std::string()> describe);
  CallWatch(const CallWatch&) = delete;
  CallWatch& operator=(const CallWatch&) = delete;
  ~CallWatch();

  // `call` must last until leave().
  void enter(std::string_view call);
  void leave();

 private:
  void watch();

  const Channel* channel_;
  std::function<std::string()> describe_;
  std::string_view call_;
  bool done_ = false;
  std::mutex mutex_;
  std::unique_lock<std::mutex> between_calls_{mutex_};
  std::condition_variable ending_;
  std::thread watcher_;
};

}  // namespace assay
