#pragma once

#include <memory>

#include "cluster/perf/completion.hpp"

namespace assay::perf {

// Many POST requests at once on one thread, each slot with a connection that it keeps.
class TransferLoop {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // Returning false ends the transfer.
    virtual bool on_bytes(std::size_t slot, std::string_view bytes) = 0;
    // The status is zero if no reply came. It may start the slot again.
    virtual void on_end(std::size_t slot, int status, std::optional<RequestError> error) = 0;
  };

  TransferLoop(const LoadPlan& plan, const std::string& url, std::size_t slots, Listener& listener);
  TransferLoop(const TransferLoop&) = delete;
  TransferLoop& operator=(const TransferLoop&) = delete;
  ~TransferLoop();

  void start(std::size_t slot, std::string body);
  // Waits a moment at most, and handles what has arrived. Returns the time spent waiting.
  Seconds turn();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay::perf
