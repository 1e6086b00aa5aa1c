#include "platform/worker_pool.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "platform/interrupt.hpp"

namespace assay {
namespace {

struct Ending {
  std::vector<std::string> messages;
  std::string how = "still running";
};

Ending run_worker(const std::function<void(const Channel&)>& body, Seconds silence = Seconds{20},
                  Seconds limit = Seconds{20}) {
  Ending ending;
  WorkerPool pool;
  pool.start({body, [&](std::string_view text) { ending.messages.emplace_back(text); },
              [&](const std::optional<Absent>& reason) {
                ending.how = reason ? std::string{name_of(reason->absent)} + ": " + reason->detail
                                    : "returned";
              },
              silence, limit});
  pool.run_to_end();
  return ending;
}

TEST(WorkerPool, DeliversLargeMessagesWholeAndInOrder) {
  const std::string large(1 << 20, 'x');
  const Ending ending = run_worker([&](const Channel& channel) {
    channel.send(large);
    channel.send("last");
  });
  EXPECT_EQ(ending.messages, (std::vector<std::string>{large, "last"}));
  EXPECT_EQ(ending.how, "returned");
}

TEST(WorkerPool, ACrashKeepsWhatWasSentAndNamesTheCall) {
  const Ending ending = run_worker([](const Channel& channel) {
    channel.send("so far");
    channel.doing("the call");
    std::raise(SIGKILL);
  });
  EXPECT_THAT(ending.messages, testing::ElementsAre("so far"));
  EXPECT_EQ(ending.how, "crashed: the call crashed (Killed)");
}

TEST(WorkerPool, ALibraryThatExitsCleanlyHasNotFinished) {
  EXPECT_EQ(run_worker([](const Channel&) { _exit(0); }).how,
            "crashed: the worker exited with status 0");
}

TEST(WorkerPool, AThrowComesBackAsAValue) {
  EXPECT_EQ(run_worker([](const Channel&) { throw Unavailable(Cause::gpu_lost, "gone"); }).how,
            "gpu_lost: gone");
}

TEST(WorkerPool, SilenceAndEndlessChatterBothTimeOut) {
  EXPECT_THAT(run_worker([](const Channel&) { pause(); }, Seconds{0.1}).how,
              testing::StartsWith("timed_out: the worker did not return"));
  const auto chatter = [](const Channel& channel) {
    for (;;) channel.doing("chatter");
  };
  EXPECT_THAT(run_worker(chatter, Seconds{20}, Seconds{0.1}).how,
              testing::HasSubstr("ran past its deadline of 0.1 s"));
}

// Exits with the number of messages received. An interrupt lasts as long as its process.
[[noreturn]] void interrupt_with_messages_unread() {
  catch_interrupts();
  int received = 0;
  WorkerPool pool;
  const auto body = [](const Channel& channel) {
    for (int i = 0; i < 4; ++i) channel.send(std::string(30'000, 'x'));
    kill(getppid(), SIGTERM);
    pause();
  };
  pool.start({body, [&](std::string_view) { ++received; }, [](const std::optional<Absent>&) {},
              Seconds{20}, Seconds{20}});
  const Instant deadline = now() + Seconds{20};
  while (!interrupted() && now() < deadline) pause_for(Seconds{0.001});
  pool.run_to_end();
  _exit(received);
}

TEST(WorkerPool, AnInterruptKeepsAllThatWasSentBeforeIt) {
  EXPECT_EXIT(interrupt_with_messages_unread(), testing::ExitedWithCode(4), "");
}

}  // namespace
}  // namespace assay
