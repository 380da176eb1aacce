// The choice of a core, on scripted CPUs.

#include "probe/child/quiet_core.h"

#include <sched.h>

#include <thread>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace allocwatch::probe {
namespace {

using ::testing::ElementsAre;

constexpr ControlTime kBestControl = {100, 100};

class ScriptedCpus : public Cpus {
 public:
  explicit ScriptedCpus(std::vector<uint64_t> times_ns) : control_ns(std::move(times_ns)) {}

  size_t count() const override { return control_ns.size(); }
  size_t Current() const override { return current; }
  void MoveTo(size_t cpu) override {
    current = cpu;
    Run(100'000);
  }
  ControlTime TimeControl() override { return {control_ns.at(current), chain_ns}; }
  Clock ReadClock() const override { return clock; }

  void Run(uint64_t ns) {
    clock.wall_ns += ns;
    clock.running_ns += ns;
  }

  // The result's size says which call gave it, from 1.
  v1::SizeResult Batch(uint64_t ns = 1'000'000) {
    Run(ns);
    used.push_back(current);
    v1::SizeResult result;
    result.set_size_bytes(used.size());
    return result;
  }

  std::vector<uint64_t> control_ns;
  uint64_t chain_ns = 100;
  size_t current = 0;
  Clock clock;
  std::vector<size_t> used;
};

TEST(QuietCores, OnAQuietCoreNothingMovesAndNothingIsRepeated) {
  ScriptedCpus cpus({102, 100});
  QuietCore core(cpus, kBestControl);
  core.Measure([&] { return cpus.Batch(); });
  EXPECT_THAT(cpus.used, ElementsAre(0));
  EXPECT_EQ(core.control().move_count(), 0);
  EXPECT_FALSE(core.contended());
}

TEST(QuietCores, TheFirstProcessOfARunLooksAtEveryCpu) {
  ScriptedCpus cpus({200, 200, 100, 200});
  QuietCore core(cpus, {});
  core.Measure([&] { return cpus.Batch(); });
  EXPECT_THAT(cpus.used, ElementsAre(2));
  EXPECT_THAT(core.control().samples_ns(), ElementsAre(100));
}

TEST(QuietCores, ABatchDuringWhichTheCoreGotBusyIsTakenAgainElsewhere) {
  ScriptedCpus cpus({100, 100});
  QuietCore core(cpus, kBestControl);
  const v1::SizeResult kept = core.Measure([&] {
    cpus.control_ns[0] = 200;
    return cpus.Batch();
  });
  EXPECT_THAT(cpus.used, ElementsAre(0, 1));
  EXPECT_EQ(kept.size_bytes(), 2);
  EXPECT_EQ(core.control().retake_count(), 1);
}

TEST(QuietCores, TimeLostToAnotherProcessCountsButAWaitInTheDriverDoesNot) {
  for (const bool slept : {false, true}) {
    ScriptedCpus cpus({100});
    QuietCore core(cpus, kBestControl);
    core.Measure([&] {
      cpus.clock.wall_ns += 1'000'000;
      cpus.clock.sleep_count += slept ? 1 : 0;
      return cpus.Batch();
    });
    EXPECT_EQ(cpus.used.size(), slept ? 1 : kMostAttempts);
    EXPECT_EQ(core.contended(), !slept);
  }
}

TEST(QuietCores, ACoreThatIsSlowOnWakingFromAPauseIsNoContention) {
  ScriptedCpus cpus({100});
  QuietCore core(cpus, kBestControl);
  core.Measure([&] {
    ++cpus.clock.sleep_count;
    cpus.control_ns[0] = 200;
    return cpus.Batch();
  });
  EXPECT_FALSE(core.contended());
}

TEST(QuietCores, AFailureOrALongBatchIsNeverRepeated) {
  for (const bool fails : {false, true}) {
    ScriptedCpus cpus({100, 100});
    QuietCore(cpus, kBestControl).Measure([&] {
      cpus.control_ns[0] = 200;
      v1::SizeResult result = cpus.Batch(fails ? 1 : kQuietSearchBudgetNs + 1);
      if (fails) result.mutable_failure();
      return result;
    });
    EXPECT_EQ(cpus.used.size(), 1);
  }
}

TEST(QuietCores, AnAddedProcessCanAffordToRepeatALongBatch) {
  ScriptedCpus cpus({100, 100});
  QuietCore core(cpus, kBestControl, kAddedSearchBudgetNs);
  core.Measure([&] {
    cpus.control_ns[0] = 200;
    return cpus.Batch(kQuietSearchBudgetNs + 1);
  });
  EXPECT_THAT(cpus.used, ElementsAre(0, 1));
  EXPECT_THAT(core.control().contended(), ElementsAre(false));
}

TEST(QuietCores, WithNoQuietCoreTheSearchIsBoundedAndSaysSo) {
  ScriptedCpus cpus(std::vector<uint64_t>(256, 200));
  QuietCore core(cpus, kBestControl);
  for (int size = 0; size < 30; ++size) core.Measure([&] { return cpus.Batch(0); });
  EXPECT_EQ(cpus.used.size(), 30);
  EXPECT_LE(cpus.clock.wall_ns, kQuietSearchBudgetNs + 100'000);
  EXPECT_TRUE(core.contended());
}

TEST(QuietCores, ASlightlySlowerLoopIsContentionUnlessTheClockFrequencyExplainsIt) {
  for (const uint64_t chain_ns : {100, 108}) {
    ScriptedCpus cpus({108, 108});
    cpus.chain_ns = chain_ns;
    QuietCore core(cpus, kBestControl);
    core.Measure([&] { return cpus.Batch(); });
    EXPECT_EQ(core.contended(), chain_ns == 100);
  }
}

TEST(QuietCores, RealMovesStayWithinTheAllowedCpus) {
  std::thread([] {
    const int only = sched_getcpu();
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    CPU_SET(only, &allowed);
    ASSERT_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    // No such node, so none of its CPUs is allowed.
    const std::unique_ptr<Cpus> cpus = CpusNear("4095");
    ASSERT_EQ(cpus->count(), 1);
    cpus->MoveTo(0);
    cpu_set_t after;
    ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
    EXPECT_TRUE(CPU_EQUAL(&allowed, &after));
    EXPECT_GT(cpus->TimeControl().loop_ns, 1);
  }).join();
}

}  // namespace
}  // namespace allocwatch::probe
