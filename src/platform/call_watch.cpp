#include "platform/call_watch.hpp"

#include <poll.h>

#include <atomic>
#include <csignal>

namespace assay {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod{10};
constexpr int kCrashWaitMs = 2000;

// Whether the parent has yet to hear of the call in progress.
std::atomic<bool> unreported_call{false};

// The watching thread lives on until this returns.
void crash_once_reported(int signal) {
  for (int waited = 0; unreported_call && waited < kCrashWaitMs; ++waited) poll(nullptr, 0, 1);
  std::raise(signal);
}

}  // namespace

CallWatch::CallWatch(const Channel& channel, std::function<std::string()> describe)
    : channel_(&channel), describe_(std::move(describe)), watcher_([this] { watch(); }) {
  struct sigaction action{};
  action.sa_handler = crash_once_reported;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
}

CallWatch::~CallWatch() {
  channel_->send(describe_());
  done_ = true;
  between_calls_.unlock();
  ending_.notify_one();
  watcher_.join();
}

void CallWatch::enter(std::string_view call) {
  call_ = call;
  unreported_call = true;
  between_calls_.unlock();
}

void CallWatch::leave() {
  between_calls_.lock();
  unreported_call = false;
}

void CallWatch::watch() {
  std::unique_lock in_a_call{mutex_};
  while (!ending_.wait_for(in_a_call, kWatchPeriod, [this] { return done_; })) {
    if (!unreported_call) continue;
    channel_->send(describe_());
    channel_->doing(call_);
    unreported_call = false;
  }
}

}  // namespace assay
