#include "analysis/compare/compare.h"

#include <string>
#include <vector>

#include "analysis/summary/summarize.h"
#include "tests/analysis/made_runs.h"
#include "tests/support/support.h"

namespace allocwatch::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Compare, SaysHowMuchCouldHaveGoneUnseen) {
  const v1::Comparison result = Compare(MakeRun(), MakeRun());
  EXPECT_EQ(result.verdict(), v1::VERDICT_SAME);
  EXPECT_EQ(result.ranges_size(), 1);
  // However well their processes agree, two runs may have drifted.
  EXPECT_NEAR(result.unseen_ratio(), 1.12, 0.02);

  const std::vector<RunSummary> runs = MakeRuns(20);
  const v1::Comparison known =
      Compare({CardRuns{.a = {&runs[0]}, .b = {&runs[1]}, .history = Pointers(runs)}});
  EXPECT_GT(known.unseen_ratio(), 1);
  EXPECT_LT(known.unseen_ratio(), 1.1);
}

TEST(Compare, NamesTheSizesThatChangedWithAnIntervalBeyondTheThreshold) {
  const RunSummary a = MakeRun();
  const RunSummary b = MakeRun({.factor = 1.3, .from_bytes = 64 * kMib});
  const v1::Comparison result = Compare(a, b);
  EXPECT_THAT(Changed(result.ranges()), ElementsAre("slower alloc 67108864..536870912"));
  const v1::CellComparison& cell = result.cells(19);
  EXPECT_NEAR(cell.ratio(), 1.3, 0.04);
  EXPECT_GT(cell.ratio_low(), 1.1);
  EXPECT_GT(cell.ratio_high(), 1.3);
  EXPECT_EQ(Compare(b, a).verdict(), v1::VERDICT_FASTER);
  EXPECT_EQ(Compare(a, b, {.threshold = 1.4}).verdict(), v1::VERDICT_SAME);
}

TEST(Compare, MicrosecondsOfSystemCallNoiseLeaveTheHostControlSame) {
  const auto compare = [](const char* series, double ns, double factor) {
    return Compare(MakeRun({.series = series, .ns = ns, .noise = 0.25}),
                   MakeRun({.series = series, .ns = ns, .factor = factor, .noise = 0.25}));
  };
  const v1::Comparison noise = compare("host", 2'000, 1.4);
  EXPECT_EQ(noise.verdict(), v1::VERDICT_SAME);
  EXPECT_LT(noise.unseen_ratio(), 1.5);
  EXPECT_EQ(compare("pool", 2'000, 1.4).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(compare("host", 200'000, 1.4).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(compare("host", 2'000, 4).verdict(), v1::VERDICT_SLOWER);
}

TEST(Compare, AnUndecidedControlLeavesTheComparisonSame) {
  const auto run = [](double host_factor) {
    v1::RunData data = MakeRunData();
    data.MergeFrom(MakeRunData({.series = "host", .factor = host_factor, .noise = 0.4}));
    return Summarize(data);
  };
  const v1::Comparison result = Compare(run(1), run(1));
  EXPECT_EQ(result.verdict(), v1::VERDICT_SAME);
  EXPECT_EQ(result.cells(20).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_TRUE(result.cells(20).minor());
  EXPECT_LT(result.unseen_ratio(), 1.5);
  EXPECT_EQ(Compare(run(1), run(10)).verdict(), v1::VERDICT_SLOWER);
}

TEST(Compare, AnUndecidedPhaseCountsUnlessItIsNegligibleInItsCycle) {
  const auto verdict = [](double cycle_ns) {
    const auto run = [cycle_ns] {
      RunSummary summary = MakeRun({.noise = 0.4});
      summary.curves.push_back(MakeRun({.ns = cycle_ns}).curves[0]);
      summary.curves.back().phase = "cycle";
      return summary;
    };
    return Compare(run(), run()).verdict();
  };
  EXPECT_EQ(verdict(2'000'000), v1::VERDICT_SAME);
  EXPECT_EQ(verdict(100'000), v1::VERDICT_INCONCLUSIVE);
}

TEST(Compare, OneSizeThatSwitchesModeIsNoAlarmAndNotTheSame) {
  EXPECT_EQ(Compare(MakeRun(), MakeRun({.factor = 1.45, .from_bytes = 512 * kMib})).verdict(),
            v1::VERDICT_INCONCLUSIVE);
}

TEST(Compare, ASizeWhoseProcessesFellIntoItsSlowModeIsTheSame) {
  v1::RunData slow = MakeRunData({.factor = 1.4, .from_bytes = 512 * kMib});
  EXPECT_EQ(Compare(MakeRun(), Summarize(slow)).verdict(), v1::VERDICT_INCONCLUSIVE);
  *slow.mutable_replicates(0) = MakeRunData().replicates(0);
  const v1::Comparison result = Compare(MakeRun(), Summarize(slow));
  EXPECT_EQ(result.verdict(), v1::VERDICT_SAME);
  EXPECT_GT(result.unseen_ratio(), 1.35);
}

TEST(Compare, ASlowRunWithNoQuietCoreIsPutDownToTheCpu) {
  const RunSummary quiet = MakeRun();
  const v1::Comparison slight = Compare(quiet, MakeRun({.factor = 1.6, .cpu_contended = true}));
  EXPECT_EQ(slight.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(slight.cells(0).doubt(), v1::DOUBT_CPU_CONTENDED);
  const v1::Comparison large = Compare(quiet, MakeRun({.factor = 3, .cpu_contended = true}));
  EXPECT_EQ(large.verdict(), v1::VERDICT_SLOWER);
  EXPECT_TRUE(large.cpu_contended());
  // Contention on the faster side excuses nothing.
  const v1::Comparison other = Compare(MakeRun({.cpu_contended = true}), MakeRun({.factor = 1.6}));
  EXPECT_EQ(other.verdict(), v1::VERDICT_SLOWER);
  EXPECT_FALSE(other.cpu_contended());
}

// `run`, where the size at `index` never had a quiet core.
RunSummary WithOneContendedSize(v1::RunData run, int index) {
  return Summarize(WithContendedSizes(std::move(run), {index}));
}

TEST(Compare, OneContendedSizeExcusesItselfAndNoOther) {
  const RunSummary quiet = MakeRun();
  const v1::Comparison all = Compare(quiet, WithOneContendedSize(MakeRunData({.factor = 1.6}), 3));
  EXPECT_EQ(all.verdict(), v1::VERDICT_SLOWER);
  EXPECT_FALSE(all.cpu_contended());

  const auto largest = [&](double factor) {
    const v1::RunData run = MakeRunData({.factor = factor, .from_bytes = 512 * kMib});
    return Compare(quiet, WithOneContendedSize(run, 19));
  };
  EXPECT_EQ(largest(1.9).verdict(), v1::VERDICT_INCONCLUSIVE);
  const v1::Comparison large = largest(3.5);
  EXPECT_EQ(large.verdict(), v1::VERDICT_SLOWER);
  EXPECT_TRUE(large.cpu_contended());
}

TEST(Compare, ProcessesLeftOutForTheirCoresAreNoLongTail) {
  v1::RunData run = MakeRunData({.processes = 4});
  run.MergeFrom(MakeRunData({.processes = 13, .factor = 3.5, .cpu_contended = true}));
  EXPECT_EQ(Compare(MakeRun(), Summarize(run)).verdict(), v1::VERDICT_SAME);
}

TEST(Compare, ProcessesLeftOutForTheirCoresAddNoStalls) {
  v1::RunData run = MakeRunData({.processes = 2});
  run.MergeFrom(MakeRunData({.processes = 2, .stall_factor = 5, .stall_every = 20}));
  run.MergeFrom(MakeRunData({.processes = 4, .stall_factor = 60, .cpu_contended = true}));
  const RunSummary summary = Summarize(run);
  EXPECT_EQ(summary.curves.at(0).cells.at(0).stall_count, 2);
  EXPECT_EQ(summary.curves.at(0).cells.at(0).counted_samples(), 80);
  EXPECT_EQ(Compare(MakeRun(), summary).verdict(), v1::VERDICT_SAME);
}

TEST(Compare, TheCpuIsNotBlamedForMoreThanItCanDo) {
  const v1::Comparison result = Compare(MakeRun(), MakeRun({.factor = 10, .cpu_contended = true}));
  EXPECT_EQ(result.verdict(), v1::VERDICT_SLOWER);
  EXPECT_FALSE(result.cpu_contended());
}

TEST(Compare, ContentionThatOnlyTheOlderRevisionMetIsNoChangeOnEitherSide) {
  const RunSummary older = MakeRun({.factor = 1.43});
  const RunSummary newer = MakeRun({.method_revision = 1});
  EXPECT_THAT(Changed(Compare(older, newer).ranges()), IsEmpty());
  EXPECT_THAT(Changed(Compare(newer, older).ranges()), IsEmpty());
  // The upgrade came just after the first run of B.
  const std::vector<RunSummary> before = MakeRuns(5, {.factor = 1.43});
  const CardRuns card = {.a = Pointers(before), .b = {&older, &newer, &newer}};
  EXPECT_THAT(Changed(Compare({card}).ranges()), IsEmpty());
}

TEST(Compare, AHugeChangeDoesNotSpillIntoItsNeighbours) {
  const v1::Comparison result =
      Compare(MakeRun(), MakeRun({.factor = 100, .from_bytes = 512 * kMib}));
  EXPECT_THAT(Changed(result.ranges()), ElementsAre("slower alloc 536870912..536870912"));
}

TEST(Compare, AShiftOfTheWholeCurveMayBeDriftUntilHistorySaysOtherwise) {
  const RunSummary a = MakeRun();
  const RunSummary b = MakeRun({.factor = 1.3});
  const v1::Comparison alone = Compare(a, b);
  EXPECT_EQ(alone.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(alone.cells(0).doubt(), v1::DOUBT_DRIFT);

  const std::vector<RunSummary> history = MakeRuns(20);
  const v1::Comparison known =
      Compare({CardRuns{.a = {&a}, .b = {&b}, .history = Pointers(history)}});
  EXPECT_EQ(known.verdict(), v1::VERDICT_SLOWER);
  EXPECT_TRUE(known.used_history());
}

TEST(Compare, AnUnsteadyHistoryWidensTheInterval) {
  const RunSummary a = MakeRun();
  const RunSummary b = MakeRun({.factor = 1.8});
  EXPECT_EQ(Compare(a, b).verdict(), v1::VERDICT_SLOWER);
  std::vector<RunSummary> history(12);
  for (size_t i = 0; i < history.size(); ++i)
    history[i] = MakeRun({.factor = i % 3 == 0 ? 1.8 : 1});
  EXPECT_EQ(Compare({CardRuns{.a = {&a}, .b = {&b}, .history = Pointers(history)}}).verdict(),
            v1::VERDICT_INCONCLUSIVE);
}

TEST(Compare, AsksForMoreProcessesWhereTheyDisagree) {
  const v1::Comparison result =
      Compare(MakeRun({.processes = 4, .noise = 0.4}), MakeRun({.processes = 4, .noise = 0.4}));
  EXPECT_EQ(result.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_GT(result.processes_needed(), 4);
}

TEST(Compare, FindsALargeChangeWithTwoProcesses) {
  EXPECT_EQ(Compare(MakeRun({.processes = 2}), MakeRun({.processes = 2, .factor = 3})).verdict(),
            v1::VERDICT_SLOWER);
}

TEST(Compare, OneOddProcessChangesNothing) {
  v1::RunData b = MakeRunData({.processes = 7});
  b.MergeFrom(MakeRunData({.processes = 1, .factor = 20, .stall_factor = 50}));
  EXPECT_EQ(Compare(MakeRun(), Summarize(b)).verdict(), v1::VERDICT_SAME);
}

TEST(Compare, TensOfNanosecondsAreNoChange) {
  EXPECT_EQ(Compare(MakeRun({.ns = 20}), MakeRun({.ns = 60})).verdict(), v1::VERDICT_SAME);
  EXPECT_EQ(Compare(MakeRun({.ns = 20}), MakeRun({.ns = 2000})).verdict(), v1::VERDICT_SLOWER);
}

TEST(Compare, OneProcessGivesNoInterval) {
  const RunSummary a = MakeRun();
  const v1::Comparison large = Compare(a, MakeRun({.processes = 1, .factor = 1.7}));
  EXPECT_EQ(large.verdict(), v1::VERDICT_SLOWER);
  EXPECT_TRUE(large.single_measurement());
  EXPECT_FALSE(large.cells(0).has_ratio_low());
  const v1::Comparison small = Compare(a, MakeRun({.processes = 1}));
  EXPECT_EQ(small.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(small.cells(0).doubt(), v1::DOUBT_SINGLE_MEASUREMENT);
}

TEST(Compare, FailingMeansThatItUsedToWork) {
  const RunSummary good = MakeRun();
  const RunSummary bad = MakeRun({.fail_from_bytes = 256 * kMib});
  const v1::Comparison result = Compare(good, bad);
  EXPECT_THAT(Changed(result.ranges()), ElementsAre("failing alloc 268435456..536870912"));
  EXPECT_EQ(result.cells(19).failure(), "out of memory");
  EXPECT_EQ(Compare(bad, bad).verdict(), v1::VERDICT_SAME);
  EXPECT_EQ(Compare(bad, good).verdict(), v1::VERDICT_FASTER);
}

TEST(Compare, ASeriesThatCannotStartFailsAtEverySize) {
  v1::RunData crashed;
  crashed.add_replicates()->set_series("device");
  crashed.mutable_replicates(0)->set_method(1);
  crashed.mutable_replicates(0)->mutable_failure()->set_kind(v1::Failure::KIND_CRASH);
  EXPECT_THAT(Changed(Compare(MakeRun(), Summarize(crashed)).ranges()),
              ElementsAre("failing alloc 1024..536870912"));
}

TEST(Compare, ACrashSaysNothingOfSmallerSizesThatHadNoTurn) {
  v1::RunData crashed;
  v1::Replicate& replicate = *crashed.add_replicates();
  replicate.set_series("device");
  replicate.set_method(1);
  replicate.mutable_failure()->set_kind(v1::Failure::KIND_CRASH);
  replicate.add_sizes()->set_size_bytes(kMib);
  *replicate.mutable_sizes(0)->mutable_failure() = replicate.failure();
  EXPECT_THAT(Changed(Compare(MakeRun(), Summarize(crashed)).ranges()),
              ElementsAre("failing alloc 1048576..536870912"));
}

TEST(Compare, ASizeThatTheHostForbidsIsOnlyUnmatched) {
  const v1::Comparison result = Compare(
      MakeRun(), MakeRun({.fail_from_bytes = 256 * kMib, .failure = v1::Failure::KIND_OVER_LIMIT}));
  EXPECT_EQ(result.verdict(), v1::VERDICT_SAME);
  EXPECT_EQ(result.unmatched_cell_count(), 2);
}

TEST(Compare, OnlyLikeMeetsLike) {
  const RunSummary a = MakeRun();
  EXPECT_EQ(Compare(a, MakeRun({.series = "pinned"})).verdict(), v1::VERDICT_UNSPECIFIED);
  const RunSummary newer = MakeRun({.method = 2, .factor = 3});
  const v1::Comparison reset = Compare(a, newer);
  EXPECT_THAT(reset.cells(), IsEmpty());
  ASSERT_EQ(reset.method_changes_size(), 1);
  EXPECT_FALSE(reset.method_changes(0).compared());
  EXPECT_EQ(Compare(a, newer, {.across_methods = true}).verdict(), v1::VERDICT_SLOWER);
  EXPECT_EQ(Compare(a, MakeRun({.method = 0, .factor = 3})).verdict(), v1::VERDICT_SLOWER);
}

TEST(Compare, WhereStallsAreCommonOnlyAHugeOneIsAChange) {
  const RunSummary a = MakeRun({.from_bytes = 64 * kMib, .stall_factor = 8});
  const auto with_stalls = [&a](double factor) {
    return Compare(a, MakeRun({.from_bytes = 32 * kMib, .stall_factor = factor}))
        .cells(15)
        .verdict();
  };
  EXPECT_EQ(with_stalls(8), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(with_stalls(50), v1::VERDICT_SLOWER);
}

TEST(Compare, NoticesStallsAndLongerTailsWhileTheMedianStays) {
  const RunSummary a = MakeRun();
  const v1::Comparison stalls = Compare(a, MakeRun({.from_bytes = 512 * kMib, .stall_factor = 20}));
  EXPECT_THAT(Changed(stalls.ranges()), ElementsAre("slower alloc 536870912..536870912"));
  EXPECT_TRUE(stalls.cells(19).tail());
  EXPECT_NEAR(stalls.cells(19).ratio(), 4.8, 0.2);
  const RunSummary tails = MakeRun({.stall_factor = 3, .stall_every = 10});
  EXPECT_EQ(Compare(a, tails).verdict(), v1::VERDICT_SLOWER);
  EXPECT_EQ(Compare(tails, a).verdict(), v1::VERDICT_FASTER);
  EXPECT_EQ(Compare(tails, MakeRun({.stall_factor = 3, .stall_every = 10})).verdict(),
            v1::VERDICT_SAME);
}

}  // namespace
}  // namespace allocwatch::test
