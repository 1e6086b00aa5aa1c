// What heartbeats, silence and age do to a node's record, through a store and with our own clock.

#include "fixtures.hpp"
#include "gate/ledger/loaded_state.hpp"
#include "gate/ledger/prune.hpp"
#include "gate/ledger/sweep.hpp"
#include "gate/ledger/waivers.hpp"
#include "scratch_store.hpp"

namespace assay::test {
namespace {

using namespace gate;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Heartbeats : public WithStore {
 protected:
  using Spoil = std::function<void(Readings&)>;

  void start(std::string_view policy = "") {
    ledger.emplace(*store, policy, false);
    ASSERT_EQ(onboard().decision, Decision::provision);
    ASSERT_EQ(poll().decision, Decision::provision);
  }

  static GpuHealth& first_gpu(Readings& readings) { return must(readings.health).gpus[0]; }
  static std::string first_uuid() { return *healthy_node(2).gpus()[0].uuid; }
  static void overheat(Readings& readings) {
    first_gpu(readings).sensors.temperature_c = 99;
    first_gpu(readings).sensors.temperature_margin_c = -12;
  }
  static Spoil with_port(const std::function<void(RdmaPort&)>& change) {
    return [change](Readings& readings) {
      RdmaPort port{.name = "mlx5_0/1", .up = true, .gbps = 400};
      change(port);
      must(readings.network).rdma = Rdma{{port}, 60};
    };
  }
  static Spoil with_devices(std::size_t disks, std::size_t adapters, bool is_guest = false) {
    return [=](Readings& readings) {
      const Absent none{Cause::unsupported};
      HostDevice device{.link = none, .best_link = none, .errors = none, .is_fabric = false};
      std::vector devices(disks, device);
      device.is_fabric = device.is_adapter = true;
      devices.insert(devices.end(), adapters, device);
      readings.host = HostReadings{.measured_at = must(readings.health).measured_at,
                                   .system = HostSystem{.is_virtual = is_guest},
                                   .cpus = HostCpus{},
                                   .memory = HostMemory{.errors = none},
                                   .devices = devices,
                                   .disks = std::vector<NvmeDisk>{},
                                   .file_systems = std::vector<FileSystem>{},
                                   .bmc = none,
                                   .load = none,
                                   .kernel_log = HostLog{"/dev/kmsg", 900}};
    };
  }

  Readings measure(const Spoil& spoil) {
    now += 1s;
    Readings readings = healthy_node(2);
    readings.runtime.reset();
    must(readings.health).measured_at = must(readings.burn).measured_at = now;
    must(readings.network).measured_at = now;
    if (spoil) spoil(readings);
    return readings;
  }

  Report make_report(const Spoil& spoil = {}) {
    Readings readings = measure(spoil);
    return {.report_id = random_uuid(),
            .node_id = "n",
            .boot_id = boot,
            .timestamp = now,
            .readings = std::move(readings),
            .checks = {{.name = "driver", .status = Status::pass}}};
  }
  Answer deliver(const Report& report) {
    return from_json<Answer>(submit(must(ledger), report, write_report(report), {"n", now}).answer);
  }
  Answer onboard(const Spoil& spoil = {}) { return deliver(make_report(spoil)); }

  Heartbeat next() {
    now += 1s;
    return {"n", boot, "stream", ++sequence, now, kFirstSuite, 60};
  }
  HeartbeatAnswer send(const Heartbeat& heartbeat) {
    return hear(must(ledger), parse_heartbeat(write_heartbeat(heartbeat)), {"n", now});
  }
  HeartbeatAnswer poll(const Spoil& spoil = {}) {
    Heartbeat heartbeat = next();
    heartbeat.readings = measure(spoil);
    heartbeat.readings->burn.reset();
    return send(heartbeat);
  }
  Heartbeat with_event(int code, EventKind kind = EventKind::xid) {
    Heartbeat heartbeat = next();
    heartbeat.events = KernelLog{
        "log", 1, false, {{.kind = kind, .bus_id = "0000:00:00.0", .code = code, .count = 1}}};
    return heartbeat;
  }

  // With a gate that sweeps all the while.
  void wait(std::chrono::minutes time) {
    for (const Timestamp end = now + time; now < end; now += 30s) look();
  }
  void look() {
    sweep(must(ledger), {[&] { return now; }, 30s});
  }
  void accept() { override_node(must(ledger), "n", {Decision::provision, "seen"}, {"op", now}); }

  NodeState node() { return Loaded<NodeState>{*store, keys::node("n")}.value; }
  GpuRecord card() { return Loaded<GpuRecord>{*store, keys::gpu(first_uuid())}.value; }
  Watched watched() { return node().watched.value_or(Watched{}); }
  std::vector<std::string> holds() {
    std::vector<std::string> names;
    for (const Hold& hold : node().holds.value_or(std::vector<Hold>{}))
      names.push_back(strf("{} until {}", hold.cause, name_of(hold.until)));
    return names;
  }
  int items() {
    int count = 0;
    store->dump([&](const Item&) { ++count; }, [](const Key&, std::int64_t) {});
    return count;
  }

  std::optional<Ledger> ledger;
  Timestamp now = healthy_report().timestamp.value_or(Timestamp{});
  std::string boot = "first";
  std::uint64_t sequence = 0;
};

TEST_F(Heartbeats, WhatIsNormalInProductionHoldsNothing) {
  start();
  const int before = items();
  poll([](Readings& readings) {
    GpuHealth& gpu = first_gpu(readings);
    gpu.compute_processes = 3;
    gpu.memory_used_mib = *gpu.memory_total_mib - 100;
    gpu.sensors.power_w = 690.0;
    gpu.sensors.throttle_reasons = throttle::kPowerCap;
    must(readings.network).gateways.clear();
  });
  poll([](Readings& readings) { first_gpu(readings).sensors.pcie_gen = 1; });
  poll([](Readings& readings) { first_gpu(readings).modes.mig = true; });
  poll([](Readings& readings) { first_gpu(readings).limits.power_w = 500.0; });
  poll([](Readings& readings) { must(readings.health).kernel_log = KernelLog{.wrapped = true}; });
  for (const int code : {13, 31, 43, 45}) send(with_event(code));
  for (int i = 0; i < 100; ++i) send(next());
  EXPECT_THAT(holds(), IsEmpty());
  EXPECT_EQ(items(), before);
}

TEST_F(Heartbeats, AStateClearsOnceItHasBeenGoneForTheQuietTime) {
  start();
  EXPECT_EQ(poll(overheat).decision, Decision::hold);
  EXPECT_FALSE(card().mark);
  poll();
  now += 9min;
  poll(overheat);
  poll();
  now += 9min;
  EXPECT_FALSE(send(next()).send_readings);
  EXPECT_EQ(poll().decision, Decision::hold);
  now += 1min;
  const HeartbeatAnswer unchanged = send(next());
  EXPECT_TRUE(unchanged.send_readings && unchanged.decision == Decision::hold);
  EXPECT_EQ(poll().decision, Decision::provision);
}

TEST_F(Heartbeats, ReadingsThatLackASectionDoNotClearItsFault) {
  start("watch: {quiet_minutes: 0}");
  poll(with_port([](RdmaPort& port) { port.up = false; }));
  poll([](Readings& readings) { readings.network.reset(); });
  EXPECT_THAT(holds(), ElementsAre("rdma_ports until quiet"));
  poll();
  EXPECT_THAT(holds(), ElementsAre("rdma_ports until quiet")) << "the port has vanished";
  EXPECT_EQ(onboard(with_port([](RdmaPort&) {})).decision, Decision::hold);
  EXPECT_EQ(poll([](Readings& readings) { readings.network.reset(); }).decision,
            Decision::provision);
}

TEST_F(Heartbeats, AnEventIsHeldAgainstTheCardThatIsNowInItsSlot) {
  start();
  const Spoil swap = [](Readings& readings) {
    first_gpu(readings).identity.uuid = must(readings.burn).gpus[0].identity.uuid =
        std::string{"GPU-new"};
  };
  const Heartbeat of_the_old_card = with_event(79);
  boot = "second";
  onboard(swap);
  send(of_the_old_card);
  EXPECT_THAT(store->list({keys::kMarks}), IsEmpty());
  send(with_event(79));
  EXPECT_EQ(store->list({keys::kMarks}).at(0).key.name, "GPU-new");
}

TEST_F(Heartbeats, WhatWasAcceptedHoldsAgainWhenItGrows) {
  const auto errors = [](std::uint64_t count) {
    return [=](Readings& readings) { first_gpu(readings).ecc.volatile_uncorrectable = count; };
  };
  start();
  poll(errors(1));
  const std::uint64_t seen = node().sequence;
  poll(errors(2));
  EXPECT_THROW(override_node(must(ledger), "n",
                             {.decision = Decision::provision, .reason = "seen", .sequence = seen},
                             {"op", now}),
               Conflict);
  accept();
  EXPECT_EQ(poll(errors(2)).decision, Decision::provision);
  EXPECT_EQ(poll(errors(500)).decision, Decision::hold);
}

TEST_F(Heartbeats, ALinkThatNarrowsUnderAJobHolds) {
  start();
  const auto narrow = [](int jobs) {
    return [=](Readings& readings) {
      for (GpuHealth& gpu : must(readings.health).gpus) gpu.sensors.pcie_width = 8;
      first_gpu(readings).compute_processes = jobs;
    };
  };
  poll(narrow(0));
  EXPECT_THAT(holds(), IsEmpty());
  poll(narrow(1));
  EXPECT_THAT(holds(), ElementsAre("pcie_link until next_report"));
}

TEST_F(Heartbeats, ADeviceThatGoesHoldsUntilItIsSeenAgainOrAccepted) {
  start("watch: {quiet_minutes: 0}");
  EXPECT_EQ(onboard(with_devices(9, 0)).decision, Decision::provision);
  poll(with_devices(8, 0));
  poll();
  EXPECT_THAT(holds(), ElementsAre("missing_devices until quiet")) << "they were not counted";
  onboard(with_devices(8, 0));
  EXPECT_EQ(node().report_decision, Decision::hold);
  poll();
  EXPECT_THAT(holds(), ElementsAre("missing_devices until quiet"));
  accept();
  EXPECT_EQ(poll(with_devices(8, 0)).decision, Decision::provision);
  EXPECT_EQ(poll(with_devices(7, 0)).decision, Decision::hold);
  accept();
  EXPECT_EQ(onboard(with_devices(7, 0)).decision, Decision::provision);
  EXPECT_EQ(poll(with_devices(7, 0)).decision, Decision::provision);
  EXPECT_EQ(onboard(with_devices(6, 0)).decision, Decision::hold);
}

TEST_F(Heartbeats, ALateReportIsNotHeldForADeviceThatCameAfterIt) {
  start();
  const Report late = make_report(with_devices(8, 0));
  onboard(with_devices(9, 0));
  deliver(late);
  EXPECT_EQ(node().decision, Decision::provision);
}

TEST_F(Heartbeats, WhatCannotBeReadOfOneGpuHidesNothingOfAnother) {
  const auto with_blind_peer = [](bool is_hot) {
    return [=](Readings& readings) {
      if (is_hot) overheat(readings);
      must(readings.health).gpus[1].sensors.temperature_c = Absent{Cause::error};
    };
  };
  start();
  poll(with_blind_peer(true));
  accept();
  EXPECT_EQ(poll(with_blind_peer(false)).decision, Decision::provision);
  EXPECT_EQ(poll(with_blind_peer(true)).decision, Decision::hold);
}

TEST_F(Heartbeats, AGuestMayLoseAVolumeButNoAdapterOfItsFabric) {
  start();
  EXPECT_EQ(onboard(with_devices(4, 8, true)).decision, Decision::provision);
  EXPECT_EQ(poll(with_devices(3, 8, true)).decision, Decision::provision);
  poll(with_devices(5, 7, true));
  EXPECT_THAT(holds(), ElementsAre("missing_devices until quiet"));
}

TEST_F(Heartbeats, AStateThatCannotBeReadHasNotGone) {
  start("watch: {quiet_minutes: 0}");
  poll(overheat);
  poll(
      [](Readings& readings) { first_gpu(readings).sensors.temperature_c = Absent{Cause::error}; });
  EXPECT_THAT(holds(), ElementsAre("temperature until quiet", "temperature until quiet"));
  EXPECT_EQ(poll().decision, Decision::provision);
}

TEST_F(Heartbeats, AWaiverThatOutlastsASweepIsFinishedByTheNext) {
  start("trust_card_moves: true");
  const std::vector<std::string> names{"a", "b", "c"};
  for (const std::string& name : names) {
    Report report =
        make_report([](Readings& each) { first_gpu(each).row_remap = RowRemap{.pending = true}; });
    report.node_id = name;
    deliver(report);
  }
  const auto provisioned = [&] {
    return std::ranges::count_if(names, [&](const std::string& name) {
      return Loaded<NodeState>{*store, keys::node(name)}.value.decision == Decision::provision;
    });
  };
  grant_waiver(must(ledger), {"row_remap", "*", "planned", now + 1min}, {"op", now});
  now += 2min;
  for (const int left : {3, 2, 1, 0, 0}) {
    EXPECT_EQ(provisioned(), left);
    sweep(must(ledger), {[&] { return now += 3s; }, 30s, false, [] { return true; }});
  }
  EXPECT_THAT(store->list({keys::kWaivers}), IsEmpty());
  EXPECT_THAT(store->list({keys::kWaiverPlaces}), IsEmpty());
}

TEST_F(Heartbeats, ANumberThatIsUsedAgainLosesNoEvent) {
  start();
  send(next());
  sequence -= 2;
  EXPECT_EQ(send(with_event(119)).decision, Decision::hold);
}

TEST_F(Heartbeats, AnotherStreamsOldReadingsAreNoGoodNews) {
  start("watch: {quiet_minutes: 0}");
  Heartbeat old = next();
  old.stream = "an earlier watcher's";
  old.readings = measure([](Readings& readings) { readings.burn.reset(); });
  poll(overheat);
  EXPECT_EQ(send(old).decision, Decision::hold);
}

TEST_F(Heartbeats, ALogThatMayHideAnXidHolds) {
  start();
  Heartbeat flooded = with_event(13);
  must(flooded.events).too_many_events = true;
  send(flooded);
  EXPECT_THAT(holds(), ElementsAre("kernel_log until remedy"));
}

TEST_F(Heartbeats, RareEventsDoNotAddUpAndAFloodDoesNotGrowTheStore) {
  start();
  for (int day = 0; day < 5; ++day, now += 24h) send(with_event(20001, EventKind::sxid));
  EXPECT_THAT(holds(), IsEmpty());
  const auto flood = [&] {
    Heartbeat heartbeat = with_event(13);
    for (int disk = 0; disk < 20; ++disk)
      list_in(must(heartbeat.events).host_events).push_back({"nvme_down", strf("nvme{}", disk), 1});
    send(heartbeat);
    return items();
  };
  const int after_first = flood();
  EXPECT_EQ(flood(), after_first);
}

TEST_F(Heartbeats, ANodeThatNeverSendsItsReadingsIsAsGoodAsSilent) {
  start();
  boot = "second";
  for (int minute = 0; minute < 13; ++minute) {
    send(next());
    wait(1min);
  }
  EXPECT_THAT(holds(), ElementsAre("silence until heartbeat"));
}

TEST_F(Heartbeats, AnOnboardingThatTheClockSpoilsIsNotAskedForAgain) {
  start();
  send(with_event(119));
  boot = "second";
  EXPECT_TRUE(poll().requalify);
  now += 3min;
  const Report ahead = make_report();
  now -= 3min;
  EXPECT_EQ(deliver(ahead).decision, Decision::hold);
  EXPECT_FALSE(poll().requalify);
}

TEST_F(Heartbeats, AnEventNeedsARestartAndThenAWholePass) {
  start();
  Report from_before = make_report();
  from_before.boot_id = "an earlier one";
  EXPECT_FALSE(send(with_event(119)).requalify);
  now += 1h;
  deliver(from_before);
  EXPECT_FALSE(poll().requalify);
  EXPECT_EQ(onboard().decision, Decision::hold);
  boot = "second";
  EXPECT_TRUE(poll().requalify);
  onboard([](Readings& readings) { must(readings.burn).profile = "spot"; });
  onboard([](Readings& readings) { readings.burn.reset(); });
  EXPECT_THAT(holds(), ElementsAre("xids until remedy"));
  EXPECT_FALSE(poll().requalify) << "it has had its try in this boot";
  EXPECT_EQ(onboard().decision, Decision::provision);
  EXPECT_EQ(node().decision, Decision::provision);
}

TEST_F(Heartbeats, AHardwareFaultMarksItsCardThoughTheEventCameAlone) {
  start();
  EXPECT_EQ(send(with_event(79)).decision, Decision::rma);
  EXPECT_TRUE(card().mark);
  boot = "second";
  poll();
  EXPECT_EQ(onboard().decision, Decision::hold);
  const Answer replaced = onboard([](Readings& readings) {
    first_gpu(readings).identity.uuid = must(readings.burn).gpus[0].identity.uuid =
        std::string{"GPU-new"};
  });
  EXPECT_EQ(replaced.decision, Decision::provision);
}

TEST_F(Heartbeats, AMemoryErrorNeedsABurnAndItsReturnIsAReturn) {
  const auto errors = [](std::uint64_t recent, std::uint64_t lifetime) {
    return [=](Readings& readings) {
      first_gpu(readings).ecc.volatile_uncorrectable = recent;
      first_gpu(readings).ecc.aggregate_uncorrectable = lifetime;
    };
  };
  start();
  EXPECT_FALSE(poll(errors(1, 1)).requalify);
  now += 1h;
  const HeartbeatAnswer after_reset = poll(errors(0, 1));
  EXPECT_TRUE(after_reset.requalify && after_reset.decision == Decision::hold);
  EXPECT_EQ(onboard(errors(0, 1)).decision, Decision::provision);
  EXPECT_EQ(poll(errors(1, 2)).decision, Decision::rma);
  EXPECT_TRUE(card().mark);
}

TEST_F(Heartbeats, ACardThatCameOrWentIsNoticed) {
  start("watch: {quiet_minutes: 0}");
  poll([](Readings& readings) {
    HealthReadings& health = must(readings.health);
    health.gpus.pop_back();
    health.gpu_count = 1;
    health.pci_bus = std::vector{health.pci_bus->front()};
  });
  EXPECT_THAT(holds(), testing::Contains("missing_gpus until quiet"));
  const auto swap = [](Readings& readings) {
    first_gpu(readings).identity.uuid = std::string{"GPU-new"};
  };
  EXPECT_TRUE(poll(swap).requalify);
  EXPECT_THAT(holds(), ElementsAre("untested_card until next_report"));
}

TEST_F(Heartbeats, AResendIsNeitherCountedTwiceNorGoodNews) {
  start("watch: {quiet_minutes: 0}");
  const Heartbeat once = with_event(20001, EventKind::sxid);
  for (int i = 0; i < 5; ++i) send(once);
  send(with_event(20001, EventKind::sxid));
  EXPECT_THAT(holds(), IsEmpty());
  send(with_event(20001, EventKind::sxid));
  EXPECT_THAT(holds(), ElementsAre("sxids until remedy"));
  accept();

  Heartbeat sound = next();
  sound.readings = measure([](Readings& readings) { readings.burn.reset(); });
  send(sound);
  poll(overheat);
  EXPECT_EQ(send(sound).decision, Decision::hold);
}

TEST_F(Heartbeats, AnOperatorAcceptsOnlyWhatWasThere) {
  const Spoil down = with_port([](RdmaPort& port) { port.up = false; });
  start();
  poll(down);
  accept();
  EXPECT_TRUE(send(next()).send_readings);
  EXPECT_EQ(poll(down).decision, Decision::provision);
  poll(with_port([](RdmaPort& port) { port = {.name = "mlx5_1/1"}; }));
  EXPECT_THAT(holds(), ElementsAre("rdma_ports until quiet"));
  accept();
  poll([](Readings& readings) { must(readings.health).kernel_log = Absent{Cause::no_permission}; });
  accept();
  EXPECT_EQ(poll(down).decision, Decision::hold) << "it was mended, and broke again";
}

TEST_F(Heartbeats, SilenceCountsOnlyWhileAGateListens) {
  start();
  wait(9min);
  now += 1h;
  wait(10min);
  EXPECT_THAT(holds(), IsEmpty());
  wait(1min);
  EXPECT_THAT(holds(), ElementsAre("silence until heartbeat"));
  EXPECT_EQ(onboard().decision, Decision::provision);
  wait(11min);
  EXPECT_THAT(holds(), ElementsAre("silence until heartbeat"));
  accept();
  wait(30min);
  EXPECT_TRUE(node().decision == Decision::provision && !node().watched);
  poll();
  wait(11min);
  EXPECT_THAT(holds(), ElementsAre("silence until heartbeat"));
}

TEST_F(Heartbeats, AProfileHasItsOwnAgeLimit) {
  start(R"(profiles: {a: {expect: {model: "2335"}, watch: {max_onboarding_days: 2}},
                      b: {nodes: [other], watch: {max_onboarding_days: 1}}})");
  now += 47h;
  look();
  EXPECT_THAT(holds(), IsEmpty());
  now += 2h;
  look();
  EXPECT_THAT(holds(), ElementsAre("old_onboarding until next_report"));
  EXPECT_TRUE(poll().requalify);
}

TEST_F(Heartbeats, AGrowingRateIsNamedAndASteadyOneIsNot) {
  std::uint64_t corrected = 1'000'000;
  std::uint64_t symbols = 0;
  const auto day_with = [&](std::uint64_t more_corrected, std::uint64_t more_symbols) {
    now += 24h;
    corrected += more_corrected;
    symbols += more_symbols;
    poll([&](Readings& readings) {
      first_gpu(readings).ecc.aggregate_correctable = corrected;
      with_port([&](RdmaPort& port) { port.errors = {{"symbol_error", symbols}}; })(readings);
    });
    std::vector<std::string> names;
    for (const GrowingErrors& each : watched().growing) names.push_back(each.counter);
    return names;
  };
  start();
  for (int day = 0; day < 20; ++day) EXPECT_THAT(day_with(500, 0), IsEmpty()) << day;
  EXPECT_THAT(day_with(1500, 99), IsEmpty());
  EXPECT_THAT(day_with(2500, 0), ElementsAre("ecc_corrected"));
  day_with(0, 0);
  symbols = 0;  // someone has cleared the port's counters
  EXPECT_THAT(day_with(0, 0), IsEmpty());
  EXPECT_THAT(day_with(0, 300), ElementsAre("symbol_error"));
  EXPECT_EQ(node().decision, Decision::provision);
}

TEST_F(Heartbeats, ARepeatOffenderIsNamedForAsLongAsThePolicySays) {
  start("watch: {quiet_minutes: 0}");
  for (int fault = 0; fault < 3; ++fault) {
    EXPECT_FALSE(watched().repeat_offender);
    now += 24h;
    poll(overheat);
    poll(overheat);
    poll();
  }
  EXPECT_TRUE(watched().repeat_offender);
  now += 27 * 24h;
  poll();
  EXPECT_FALSE(watched().repeat_offender);
}

TEST_F(Heartbeats, WorkIsSummedAndNoPassClearsAWrongResult) {
  const auto spot = [](std::uint64_t wrong_launches) {
    return [=](Readings& readings) {
      readings.health.reset();
      must(readings.burn).profile = "spot";
      GpuBurn& gpu = must(readings.burn).gpus[0];
      gpu.phases.resize(1);
      must(gpu.phases[0].compute).wrong_launches = wrong_launches;
    };
  };
  start();
  const VerifiedWork first = card().work.value_or(VerifiedWork{});
  onboard(spot(0));
  VerifiedWork work = card().work.value_or(VerifiedWork{});
  EXPECT_TRUE(work.burns == 1 && work.spot_burns == 1 && work.tera_ops > first.tera_ops);
  ASSERT_EQ(work.coverage.size(), 2U);
  EXPECT_EQ(work.coverage[0].phases.size(), first.coverage.at(0).phases.size() - 1);
  EXPECT_THAT(work.coverage[1].phases, ElementsAre("tensor"));

  // Most SMs were wrong alike, which marks no card.
  EXPECT_EQ(onboard(spot(1'000'000)).decision, Decision::hold);
  boot = "second";
  EXPECT_FALSE(poll().requalify);
  EXPECT_EQ(onboard().decision, Decision::hold);
  accept();
  EXPECT_EQ(card().work.value_or(VerifiedWork{}).wrong_results, 1'000'000U);
}

TEST_F(Heartbeats, PruningKeepsTheEvidenceOfAHold) {
  start("watch: {quiet_minutes: 0}");
  poll(overheat);
  send(with_event(119));
  const std::string evidence = node().holds.value_or(std::vector<Hold>{}).at(1).report_id;
  prune(*store, now + 1h, {"op", now}, false);
  EXPECT_TRUE(stored_report(*store, evidence));
  EXPECT_EQ(store->list({keys::history("n")}).size(), 2U);
  poll();
  boot = "second";
  ASSERT_EQ(onboard().decision, Decision::provision);
  prune(*store, now + 1h, {"op", now}, false);
  EXPECT_FALSE(stored_report(*store, evidence));
}

}  // namespace
}  // namespace assay::test
