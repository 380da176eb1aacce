#include "analysis/summary/summarize.h"

#include <algorithm>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "analysis/summary/stats.h"
#include "model/cpu_control.h"
#include "tests/analysis/made_runs.h"
#include "tests/support/support.h"

namespace allocwatch::test {
namespace {

void AddSamples(v1::SizeResult& size, const std::string& name, const std::vector<uint64_t>& samples,
                uint32_t warmup = 0) {
  v1::PhaseSamples& phase = *size.add_phases();
  phase.set_phase(name);
  phase.mutable_samples_ns()->Add(samples.begin(), samples.end());
  phase.set_warmup_count(warmup);
}

v1::SizeResult& AddProcess(v1::RunData& run) {
  v1::Replicate& replicate = *run.add_replicates();
  replicate.set_series("device");
  v1::SizeResult& size = *replicate.add_sizes();
  size.set_size_bytes(64);
  return size;
}

TEST(Sort, AgreesWithTheStandardOneAtEveryLengthAndWithTies) {
  std::mt19937 random(1);
  for (size_t length = 0; length < 70; ++length) {
    std::vector<double> values(length);
    for (double& value : values) value = static_cast<double>(random() % 20);
    std::vector<double> expected = values;
    std::sort(expected.begin(), expected.end());
    Sort(absl::MakeSpan(values));
    EXPECT_EQ(values, expected);
  }
}

TEST(SortColumns, SortsEachColumnAloneAtEveryLength) {
  std::mt19937 random(1);
  for (size_t length = 0; length < 140; ++length) {
    const size_t width = 1 + random() % 9;
    std::vector<std::vector<float>> columns(width);
    std::vector<float> table;
    for (size_t i = 0; i < length * width; ++i) {
      table.push_back(random() % 10 == 0 ? std::numeric_limits<float>::infinity()
                                         : static_cast<float>(random() % 100));
      columns[i % width].push_back(table.back());
    }
    SortColumns(absl::MakeSpan(table), width);
    for (std::vector<float>& column : columns) std::sort(column.begin(), column.end());
    for (size_t i = 0; i < table.size(); ++i) ASSERT_EQ(table[i], columns[i % width][i / width]);
  }
}

TEST(Median, AgreesWithSortingAtEveryLengthInAnyOrderAndWithTies) {
  std::mt19937 random(1);
  for (size_t length = 1; length < 300; ++length) {
    for (const size_t kinds : {1, 3, 1000}) {
      std::vector<double> values(length);
      for (double& value : values) value = static_cast<double>(random() % kinds);
      std::vector<double> sorted = values;
      std::sort(sorted.begin(), sorted.end());
      const double expected = (sorted[(length - 1) / 2] + sorted[length / 2]) / 2;
      EXPECT_EQ(Median(absl::MakeSpan(values)), expected);
      EXPECT_EQ(Median(absl::MakeSpan(sorted)), expected);
    }
  }
}

TEST(Summarize, TakesOneMedianPerProcessWithoutWarmUp) {
  v1::RunData run;
  AddSamples(AddProcess(run), "alloc", {9000, 10, 10, 10, 10, 10}, 1);
  AddSamples(AddProcess(run), "alloc", {9000, 20}, 1);
  AddSamples(AddProcess(run), "alloc", {9000, 70}, 1);
  const CellSummary cell = Summarize(run).curves.at(0).cells.at(0);
  EXPECT_EQ(cell.median_ns, 20);
  EXPECT_EQ(cell.mean_ns, 20);
  EXPECT_EQ(cell.max_ns, 70);
  EXPECT_EQ(cell.sample_count, 7);
  EXPECT_EQ(cell.process_count, 3);
}

TEST(Summarize, SumsTheCyclePerIteration) {
  v1::RunData run;
  v1::SizeResult& size = AddProcess(run);
  AddSamples(size, "free", {1, 1, 100});
  AddSamples(size, "alloc", {100, 1, 1});
  AddSamples(size, "use", {1, 100, 1});
  const RunSummary summary = Summarize(run);
  ASSERT_EQ(summary.curves.size(), 4);
  EXPECT_EQ(summary.curves[0].phase, "alloc");
  EXPECT_EQ(summary.curves[3].phase, "cycle");
  EXPECT_EQ(summary.curves[3].cells[0].median_ns, 102);
}

TEST(Summarize, DerivesNoCycleFromPhasesThatDoNotLineUp) {
  v1::RunData run;
  v1::SizeResult& size = AddProcess(run);
  AddSamples(size, "alloc", {1, 2, 3});
  AddSamples(size, "free", {1, 2});
  EXPECT_EQ(Summarize(run).curves.size(), 2);
}

TEST(Summarize, LeavesOutDisturbedProcessesWhereCleanOnesExist) {
  v1::RunData run;
  AddSamples(AddProcess(run), "alloc", {900});
  run.mutable_replicates(0)->set_disturbed(true);
  EXPECT_TRUE(Summarize(run).curves.at(0).disturbed);
  AddSamples(AddProcess(run), "alloc", {10});
  const CurveSummary curve = Summarize(run).curves.at(0);
  EXPECT_FALSE(curve.disturbed);
  EXPECT_EQ(curve.cells[0].median_ns, 10);
}

// Processes of one size, each as its time and its control's, which is 100 at best.
CurveSummary CurveOnCores(const std::vector<std::pair<uint64_t, uint64_t>>& processes,
                          bool mark_slow_ones = false) {
  v1::RunData run;
  for (const auto& [ns, control_ns] : processes) {
    AddSamples(AddProcess(run), "alloc", {ns});
    v1::CpuControl& control = *run.mutable_replicates()->rbegin()->mutable_cpu_control();
    control.add_samples_ns(control_ns);
    control.add_contended(mark_slow_ones && control_ns > 100);
    // As each process saw it, which only a later one may better.
    control.set_best_ns(control_ns);
  }
  return Summarize(run).curves.at(0);
}

TEST(Summarize, TheTypicalTimeLeavesOutContendedCoresWhileEnoughAreQuiet) {
  for (const uint64_t slow_control : {200, 110}) {
    std::vector<std::pair<uint64_t, uint64_t>> processes(5, {80'000, slow_control});
    processes.insert(processes.end(), 4, {50'000, 100});
    const CurveSummary curve = CurveOnCores(processes, /*mark_slow_ones=*/slow_control == 110);
    EXPECT_NEAR(curve.cells[0].typical_ns, 50'000, 1);
    EXPECT_FALSE(curve.cpu_contended);
    EXPECT_EQ(curve.cells[0].median_ns, 80'000);
    EXPECT_EQ(curve.cells[0].process_count, 9);
    EXPECT_EQ(curve.cells[0].counted_processes(), 4);
  }
}

TEST(Summarize, ASlowProcessOnAQuietCoreCounts) {
  std::vector<std::pair<uint64_t, uint64_t>> processes(4, {80'000, 100});
  processes.insert(processes.end(), 4, {50'000, 200});
  EXPECT_NEAR(CurveOnCores(processes).cells[0].typical_ns, 80'000, 1);
}

TEST(Summarize, WithTooFewQuietCoresTheQuietestCountAndTheCurveSaysSo) {
  const CurveSummary curve = CurveOnCores(
      {{90'000, 250}, {60'000, 150}, {60'000, 100}, {60'000, 160}, {60'000, 170}, {90'000, 240}});
  EXPECT_NEAR(curve.cells[0].typical_ns, 60'000, 1);
  EXPECT_TRUE(curve.cpu_contended);
}

TEST(Summarize, OneSizeThatNeverHadAQuietCoreIsMarkedAlone) {
  const v1::RunData run = MakeRunData();
  EXPECT_FALSE(Summarize(WithContendedSizes(run, {})).curves.at(0).cpu_contended);
  const CurveSummary curve = Summarize(WithContendedSizes(run, {19})).curves.at(0);
  EXPECT_FALSE(curve.cpu_contended);
  EXPECT_FALSE(curve.cells.at(18).cpu_contended);
  EXPECT_TRUE(curve.cells.at(19).cpu_contended);
}

TEST(Summarize, SizesKeepTheirOwnReadingsWhenOthersAreTakenOut) {
  v1::RunData run =
      WithContendedSizes(MakeRunData({.factor = 2, .from_bytes = 512 * kMib}), {0, 19});
  v1::RunData cut = run;
  for (v1::Replicate& replicate : *cut.mutable_replicates()) {
    EraseSizes(replicate, [](const v1::SizeResult& size) { return size.size_bytes() < kMib; });
  }
  const CurveSummary curve = Summarize(cut).curves.at(0);
  EXPECT_FALSE(curve.cells.front().cpu_contended);
  EXPECT_TRUE(curve.cells.back().cpu_contended);

  // As an earlier release exported it: the readings cannot be matched, so none is used.
  for (v1::Replicate& replicate : *run.mutable_replicates()) {
    replicate.mutable_sizes()->DeleteSubrange(0, 10);
  }
  EXPECT_FALSE(Summarize(run).curves.at(0).cells.front().cpu_contended);
}

TEST(Summarize, KeepsFailuresPerSizeEvenWithoutSamples) {
  const CurveSummary partial = MakeRun({.fail_from_bytes = 512 * kMib}).curves.at(0);
  EXPECT_EQ(partial.cells.size(), 19);
  EXPECT_EQ(partial.failures.at(0),
            (FailureSummary{512 * kMib, v1::Failure::KIND_ERROR, "out of memory", 8}));
  const CurveSummary none = MakeRun({.fail_from_bytes = 0}).curves.at(0);
  EXPECT_EQ(none.phase, "");
  EXPECT_EQ(none.failures.size(), 20);
}

TEST(Summarize, InventsNoMedianForAReportedMean) {
  v1::RunData run;
  v1::PhaseSamples& phase = *AddProcess(run).add_phases();
  phase.set_phase("cycle");
  phase.mutable_summary()->set_mean_ns(382'000);
  const CurveSummary curve = Summarize(run).curves.at(0);
  EXPECT_TRUE(curve.reported);
  EXPECT_EQ(curve.cells[0].median_ns, 0);
  EXPECT_EQ(curve.cells[0].typical_ns, 382'000);
}

TEST(Summarize, SurvivesZerosAndNothingButWarmUp) {
  v1::RunData run;
  v1::SizeResult& size = AddProcess(run);
  AddSamples(size, "alloc", {0, 0});
  AddSamples(size, "free", {5, 5}, UINT32_MAX);
  const RunSummary summary = Summarize(run);
  ASSERT_EQ(summary.curves.size(), 1);
  EXPECT_GT(summary.curves[0].cells[0].typical_ns, 0);
}

}  // namespace
}  // namespace allocwatch::test
