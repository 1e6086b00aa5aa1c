#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace assay::gate {

// Connections that threads borrow. One that was in use when something threw is closed, and so a
// store recovers by itself.
template <class Connection>
class Pool {
 public:
  using Open = std::function<std::unique_ptr<Connection>()>;
  explicit Pool(Open open) : open_(std::move(open)) {}

  template <class Work>
  auto with(Work work) {
    std::unique_ptr<Connection> connection = take();
    auto result = work(*connection);
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(connection));
    return result;
  }

 private:
  std::unique_ptr<Connection> take() {
    for (std::unique_lock lock{mutex_}; !idle_.empty();) {
      std::unique_ptr<Connection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->usable()) return connection;
    }
    return open_();
  }

  Open open_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace assay::gate
