#include "fixtures.hpp"
#include "rules/manual.hpp"

namespace assay::test {
namespace {

const Absent kUnsupported{Cause::unsupported};

struct Case {
  const char* name;
  std::function<void(GpuHealth&)> spoil;
  const char* want;
  const char* policy = "";
};

void state_no_limit(GpuHealth& gpu, int degrees) {
  gpu.limits.temperature_c = gpu.sensors.temperature_margin_c = kUnsupported;
  gpu.sensors.temperature_c = degrees;
}

TEST(HealthRules, JudgeEachState) {
  const Case cases[] = {
      {"an unnamed card with a fan and no ECC",
       [](GpuHealth& g) {
         g.identity.pci_id = std::string{"ffff"}, g.fan_percent = 30, g.modes.ecc = kUnsupported;
       },
       ""},
      {"healthy", [](GpuHealth&) {}, ""},
      {"at the default limit", [](GpuHealth& g) { state_no_limit(g, 85); }, ""},
      {"over the default limit", [](GpuHealth& g) { state_no_limit(g, 86); },
       "FAIL GPU 0 temperature (86 C): over the default limit of 85 C"},
      {"at the card's limit",
       [](GpuHealth& g) { state_no_limit(g, 93), g.limits.temperature_c = 93; }, ""},
      {"over the card's limit",
       [](GpuHealth& g) { state_no_limit(g, 84), g.limits.temperature_c = 83; },
       "FAIL GPU 0 temperature (84 C): over the card's limit of 83 C"},
      {"no margin left",
       [](GpuHealth& g) { state_no_limit(g, 87), g.sensors.temperature_margin_c = 0; }, ""},
      {"a negative margin",
       [](GpuHealth& g) { state_no_limit(g, 88), g.sensors.temperature_margin_c = -1; },
       "FAIL GPU 0 temperature (88 C): over the card's limit of 87 C"},
      {"over the policy's limit", [](GpuHealth& g) { g.sensors.temperature_c = 71; },
       "FAIL GPU 0 temperature (71 C): over the policy's", "limits: {max_temperature_c: 70}"},
      {"memory over its limit",
       [](GpuHealth& g) {
         g.limits.memory_temperature_c = 95, g.sensors.memory_temperature_c = 96;
       },
       "FAIL GPU 0 temperature (96 C): over the memory's limit of 95 C"},
      {"hot memory with no limit",
       [](GpuHealth& g) {
         state_no_limit(g, 80), g.limits.memory_temperature_c = kUnsupported,
                                g.sensors.memory_temperature_c = 110;
       },
       "WARN GPU 0 temperature (110 C): the memory is over 100 C"},
      {"clock stopped at idle", [](GpuHealth& g) { g.sensors.sm_clock_mhz = 0; }, ""},
      {"no temperature", [](GpuHealth& g) { g.sensors.temperature_c = kUnsupported; },
       "WARN GPU 0 temperature (not measured)"},
      {"harmless throttle reasons",
       [](GpuHealth& g) { g.sensors.throttle_reasons = 0x1 | 0x2 | 0x4; }, ""},
      {"power brake", [](GpuHealth& g) { g.sensors.throttle_reasons = 0x88; },
       "WARN GPU 0 throttle (power brake)"},
      {"thermal slowdown", [](GpuHealth& g) { g.sensors.throttle_reasons = 0x20; },
       "WARN GPU 0 throttle (thermal slowdown)"},
      {"hardware slowdown never fails", [](GpuHealth& g) { g.sensors.throttle_reasons = 0x8; },
       "WARN GPU 0 throttle (hardware slowdown)", "severity: {throttle: fail}"},
      {"clean NVLink", [](GpuHealth& g) { g.nvlinks = LinkGroup{18, 18, 1e-15, 15e-238}; }, ""},
      {"NVLink symbol errors", [](GpuHealth& g) { g.nvlinks = LinkGroup{18, 18, 1e-15, 2e-16}; },
       "WARN GPU 0 nvlink (18 of 18 up): a link has errors past correction"},
      {"power limit lowered", [](GpuHealth& g) { g.limits.power_w = 500.0; }, "WARN GPU 0 power"},
      {"power limit raised", [](GpuHealth& g) { g.limits.default_power_w = 310.0; }, ""},
      {"fan off when cool", [](GpuHealth& g) { g.fan_percent = 0; }, ""},
      {"fan off when hot", [](GpuHealth& g) { g.fan_percent = 0, state_no_limit(g, 80); },
       "WARN GPU 0 fan"},
      {"uncorrectable since boot", [](GpuHealth& g) { g.ecc.volatile_uncorrectable = 1; },
       "WARN GPU 0 ecc (1 uncorrectable)"},
      {"uncorrectable in the past", [](GpuHealth& g) { g.ecc.aggregate_uncorrectable = 478; }, ""},
      {"too many corrected", [](GpuHealth& g) { g.ecc.aggregate_correctable = 20'000'001; },
       "WARN GPU 0 ecc"},
      {"SRAM at the limit", [](GpuHealth& g) { g.sram_corrected = 10'000; }, ""},
      {"SRAM over the limit", [](GpuHealth& g) { g.sram_corrected = 10'001; },
       "WARN GPU 0 sram (10001 corrected)"},
      {"page awaits retirement", [](GpuHealth& g) { g.retired_pages = RetiredPages{1, 0, true}; },
       "WARN GPU 0 retired_pages"},
      {"recovery not read", [](GpuHealth& g) { g.recovery = Absent{}; },
       "WARN GPU 0 recovery (not measured)"},
      {"expected model by name", [](GpuHealth&) {}, "",
       "expect: {model: h200 sxm, driver: '>=580.65, <590'}"},
      {"expected model by id", [](GpuHealth&) {}, "", "expect: {model: 2335, driver: 580}"},
      {"another model", [](GpuHealth&) {}, "WARN GPU 0 gpu_model", "expect: {model: GH200}"},
      {"driver too new", [](GpuHealth&) {}, "WARN node driver (580.178.04): expected <580.9",
       "expect: {driver: <580.9}"},
      {"NVLinks expected", [](GpuHealth&) {}, "WARN GPU 0 nvlink", "expect: {nvlinks: 18}"},
      {"ECC counts refused",
       [](GpuHealth& g) { g.ecc.volatile_uncorrectable = Absent{Cause::no_permission}; },
       "WARN GPU 0 ecc (not measured)"},
      {"ECC off", [](GpuHealth& g) { g.modes.ecc = false; }, "WARN GPU 0 ecc (off)"},
      {"no ECC on a datacenter card", [](GpuHealth& g) { g.modes.ecc = kUnsupported; },
       "WARN GPU 0 ecc (not measured)"},
      {"no ECC on a GeForce",
       [](GpuHealth& g) { g.modes.ecc = kUnsupported, make_geforce(g.identity); }, ""},
      {"sold with ECC off",
       [](GpuHealth& g) { g.modes.ecc = g.modes.ecc_by_default = false, make_geforce(g.identity); },
       ""},
      {"rows remapped", [](GpuHealth& g) { g.row_remap = RowRemap{.rows = 3}; }, ""},
      {"remap pending", [](GpuHealth& g) { g.row_remap = RowRemap{.pending = true}; },
       "WARN GPU 0 row_remap (pending)"},
      {"remap failed", [](GpuHealth& g) { g.row_remap = RowRemap{.failed = true}; },
       "FAIL GPU 0 row_remap (failed)"},
      {"MIG", [](GpuHealth& g) { g.modes.mig = true; }, "WARN GPU 0 gpu_mode (MIG)"},
      {"vGPU", [](GpuHealth& g) { g.modes.vgpu = true; }, "WARN GPU 0 gpu_mode (vGPU)"},
      {"the least link", [](GpuHealth& g) { g.sensors.pcie_gen = 3, g.sensors.pcie_width = 8; },
       ""},
      {"slow link at idle", [](GpuHealth& g) { g.sensors.pcie_gen = 2; },
       "WARN GPU 0 pcie_link (Gen2 x16)"},
      {"narrow link at idle", [](GpuHealth& g) { g.sensors.pcie_width = 4; },
       "WARN GPU 0 pcie_link (Gen5 x4)"},
      {"C2C needs no PCIe", [](GpuHealth& g) { g.sensors.pcie_width = 1, g.modes.c2c = true; }, ""},
      {"GPU lost",
       [](GpuHealth& g) { g = {.identity = g.identity, .stopped = Absent{Cause::gpu_lost}}; },
       "FAIL GPU 0 gpu_access (lost)"},
      {"GPU hung",
       [](GpuHealth& g) { g = {.identity = g.identity, .stopped = Absent{Cause::timed_out}}; },
       "WARN GPU 0 gpu_access (not measured)"},
      {"too few GPUs", [](GpuHealth&) {}, "WARN node gpu_count (1 GPU): expected 8",
       "expect: {gpus: 8}"},

      {"warning raised to FAIL", [](GpuHealth& g) { g.limits.power_w = 500.0; }, "FAIL GPU 0 power",
       "severity: {power: fail}"},
      {"warning waived", [](GpuHealth& g) { g.limits.power_w = 500.0; }, "",
       "severity: {power: IGNORE}"},
      {"ECC raised to FAIL", [](GpuHealth& g) { g.ecc.volatile_uncorrectable = 1; },
       "FAIL GPU 0 ecc", "severity: {ecc: fail}"},
      {"FAIL lowered to a warning", [](GpuHealth& g) { g.row_remap = RowRemap{.failed = true}; },
       "WARN GPU 0 row_remap", "severity: {row_remap: warn}"},
      // No policy turns an idle link, or what was never read, into a reason to send a card back.
      {"idle link never fails", [](GpuHealth& g) { g.sensors.pcie_gen = 1; },
       "WARN GPU 0 pcie_link", "severity: {pcie_link: fail}"},
      {"unmeasured never fails", [](GpuHealth& g) { g.limits.power_w = Absent{}; },
       "WARN GPU 0 power", "severity: {power: fail}"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    Readings readings{.health = healthy_node(1).health};
    each.spoil(must(readings.health).gpus[0]);
    expect_only(complaints(readings, each.policy), each.want);
  }
}

TEST(HealthRules, ACodeTellsFaultsApartAndSurvivesAWaiver) {
  const struct {
    const char* code;
    Reading<RowRemap> reading;
  } cases[] = {
      {"", RowRemap{.rows = 3}},
      {"pending", RowRemap{.pending = true}},
      {"failed", RowRemap{.failed = true}},
      {"no_permission", Absent{Cause::no_permission}},
  };
  for (const auto& each : cases) {
    for (const char* policy : {"", "severity: {row_remap: ignore}"}) {
      Readings readings{.health = healthy_node(1).health};
      must(readings.health).gpus[0].row_remap = each.reading;
      const auto findings = rules::judge(readings, rules::parse_policy(policy));
      const auto found = std::ranges::find(findings, "row_remap", &Finding::name);
      ASSERT_NE(found, findings.end());
      EXPECT_EQ(found->code, each.code) << policy;
    }
  }
}

TEST(HealthRules, AnOperatorsWaiverDoesNotCoverAReadingThatMayHideAFailure) {
  const struct {
    const char* name;
    Reading<RowRemap> reading;
    const char* policy;
    Status want;
  } cases[] = {
      {"a warning", RowRemap{.pending = true}, "", Status::not_applicable},
      {"a failure", RowRemap{.failed = true}, "", Status::fail},
      {"the driver has no such call", kUnsupported, "", Status::not_applicable},
      {"the call failed", Absent{Cause::error}, "", Status::warn},
      {"the check cannot fail", Absent{Cause::error}, "severity: {row_remap: warn}",
       Status::not_applicable},
  };
  for (const auto& each : cases) {
    Readings readings{.health = healthy_node(1).health};
    must(readings.health).gpus[0].row_remap = each.reading;
    rules::Policy policy = rules::parse_policy(each.policy);
    policy.waive("row_remap");
    const auto findings = rules::judge(readings, policy);
    const auto found = std::ranges::find(findings, "row_remap", &Finding::name);
    ASSERT_NE(found, findings.end());
    EXPECT_EQ(found->status, each.want) << each.name;
  }
}

TEST(Rules, EachCheckSaysWhatItLooksForAndWhatToDo) {
  const auto manuals = rules::describe_checks(rules::parse_policy(""));
  ASSERT_EQ(manuals.size(), rules::check_names().size());
  for (const rules::CheckManual& manual : manuals) {
    EXPECT_NE(manual.fails + manual.warns, "") << manual.name;
    EXPECT_NE(manual.next, "") << manual.name;
  }
}

TEST(Rules, ATagBelongsToTheRuleAndNotToItsName) {
  EXPECT_TRUE(rules::has_tag("tensor_speed", rules::Tag::gpu_speed));
  EXPECT_FALSE(rules::has_tag("tensor_speed", rules::Tag::addressing));
  EXPECT_FALSE(rules::has_tag("link_speed", rules::Tag::gpu_speed));
  EXPECT_FALSE(rules::has_tag("site_fan_speed", rules::Tag::gpu_speed));
}

TEST(HealthRules, ALogThatHasLostItsStartDoesNotPass) {
  Readings readings{.health = healthy_node(1).health};
  must(readings.health).kernel_log = KernelLog{"/dev/kmsg", 4000, true};
  expect_only(complaints(readings), "WARN node kernel_log (not measured)");
}

TEST(HealthRules, OnlyADumpMayLackAReading) {
  Readings readings{.health = healthy_node(1).health};
  must(readings.health).gpus[0].inforom_valid = Absent{Cause::not_in_dump};
  expect_only(complaints(readings), "WARN GPU 0 inforom (not measured)");
  must(readings.health).dump = "node.xml";
  expect_only(complaints(readings), "");
  EXPECT_EQ(
      parse_report(write_report({.report_id = "r", .node_id = "n", .readings = readings})).origin,
      Origin::imported);
}

TEST(HealthRules, DroppingAGpusReadingsDoesNotPass) {
  Readings readings{.health = healthy_node(2).health};
  must(readings.health).gpus.pop_back();
  must(readings.health).pci_bus = kUnsupported;
  expect_only(complaints(readings), "WARN node gpu_count (not measured)");
}

TEST(LinkRule, LoadOverrulesIdleForEachGpuApart) {
  Readings readings = healthy_node(3);
  for (GpuHealth& gpu : must(readings.health).gpus) gpu.sensors.pcie_gen = 1;
  auto& burned = must(readings.burn).gpus;
  burned[1].telemetry.link_under_load = std::vector<LinkState>{{5, 16, 20}, {4, 16, 50}};
  burned[2] = {.identity = burned[2].identity, .stopped = Absent{Cause::in_use}};
  std::swap(burned[0], burned[1]);  // matched by UUID, not by place
  EXPECT_THAT(complaints(readings),
              testing::ElementsAre(
                  testing::StartsWith(
                      "FAIL GPU 1 pcie_link (Gen4 x16 under load): the link fell below Gen5 x16"),
                  testing::StartsWith("WARN GPU 2 pcie_link (Gen1 x16)"),
                  testing::StartsWith("WARN GPU 2 burn_complete")));
}

TEST(LinkRule, JudgesEachLoadedState) {
  const char* fails = "FAIL GPU 0 pcie_link";
  const char* warns = "WARN GPU 0 pcie_link";
  const struct {
    const char* name;
    std::vector<LinkState> states;
    const char* want;
    const char* without_health;  // where the card was seen at its best
    int best_gen = 5;
    const char* policy = "";
  } cases[] = {
      {"narrower than at rest", {{5, 8, 50}}, "FAIL GPU 0 pcie_link (Gen5 x8 under load)", warns},
      {"fell twice",
       {{5, 16, 50}, {3, 16, 2}},
       "FAIL GPU 0 pcie_link (Gen3 x16 under load): the link fell below",
       fails},
      {"fell once", {{5, 16, 50}, {3, 16, 1}}, warns, warns},
      {"never sampled", {{5, 16, 0}}, "WARN GPU 0 pcie_link (not measured)", warns},
      {"a Gen4 host", {{4, 16, 50}}, "", "", 4},
      {"a Gen2 host",
       {{2, 16, 50}},
       "WARN GPU 0 pcie_link (Gen2 x16 under load): all that the slot offers",
       warns,
       2},
      {"x8 by the policy", {{5, 8, 50}}, "", "", 5, "expect: {pcie_width: 8}"},
      {"under the policy", {{4, 16, 50}}, fails, fails, 5, "expect: {pcie_gen: 5}"},
      // More than the card and slot can do is no fault of the link, and hides none.
      {"a policy beyond the host", {{4, 16, 50}}, warns, warns, 4, "expect: {pcie_gen: 5}"},
      {"a policy beyond the card", {{5, 16, 50}}, warns, warns, 5, "expect: {pcie_gen: 6}"},
      {"a slip in the policy", {{5, 16, 50}}, warns, warns, 5, "expect: {pcie_width: 160}"},
      {"a fault beside a slip", {{5, 4, 50}}, fails, warns, 5, "expect: {pcie_gen: 16}"},
  };
  for (const auto& each : cases) {
    for (const bool with_health : {true, false}) {
      SCOPED_TRACE(strf("{}, with health: {}", each.name, with_health));
      Readings readings = healthy_node(1);
      must(readings.health).gpus[0].sensors.pcie_gen = each.best_gen;
      if (!with_health) readings.health.reset();
      GpuBurn& gpu = must(readings.burn).gpus[0];
      gpu.telemetry.link_under_load = each.states;
      gpu.limits.pcie_gen = each.best_gen;
      CopyRun& copies = must(phase_of(gpu, "pcie").copies);
      copies.to_device_gbps = copies.to_host_gbps = 6;
      auto lines = complaints(readings, each.policy);
      std::erase_if(lines, [](const std::string& line) {
        return line.find("pcie_link") == std::string::npos;
      });
      expect_only(lines, with_health ? each.want : each.without_health);
    }
  }
}

TEST(ThrottleRule, ABurnWithNoSlowdownOverrulesOneSampleAtRest) {
  Readings readings = healthy_node(1);
  must(readings.health).gpus[0].sensors.throttle_reasons = throttle::kHardwareSlowdown;
  expect_only(complaints(readings), "");
  must(readings.health).gpus[0].sensors.throttle_reasons = 0x48;
  expect_only(complaints(readings), "WARN GPU 0 throttle (hardware thermal slowdown)");
}

TEST(Temperature, ALimitOfZeroFailsNoCard) {
  Readings readings = healthy_node(1);
  const char* policy = "limits: {max_temperature_c: 0, fallback_temperature_c: 0}";
  expect_only(complaints(readings, policy), "");
  GpuHealth& gpu = must(readings.health).gpus[0];
  gpu.limits.temperature_c = gpu.sensors.temperature_margin_c = Absent{Cause::unsupported};
  expect_only(complaints(readings, policy), "WARN GPU 0 temperature (not measured)");
}

}  // namespace
}  // namespace assay::test
