// A share of the trials in bench/verdicts, on the same real timings.

#include <string>
#include <vector>

#include "bench/verdicts/capture.h"
#include "bench/verdicts/trials.h"
#include "tests/support/support.h"

namespace allocwatch::test {
namespace {

absl::StatusOr<bench::Capture> Timings(const std::string& gpu) {
  return bench::ReadCapture(SourcePath("bench/verdicts/timings/" + gpu + ".csv.zst"));
}

double ShareFound(const bench::Capture& usual, const bench::Capture& slow) {
  return bench::ComparePairs(bench::ConsecutiveRuns(usual), bench::ConsecutiveRuns(slow)).slower;
}

TEST(RealTimings, AQuietGpuIsTheSameUntilItIsSlowed) {
  ASSERT_OK_AND_ASSIGN(const bench::Capture capture, Timings("h100"));
  const std::vector<RunSummary> runs = bench::ConsecutiveRuns(capture);
  const bench::PairShares shares = bench::ComparePairs(runs, runs);
  EXPECT_LE(shares.slower + shares.faster, 0.02);
  EXPECT_GE(shares.same, 0.9);
  EXPECT_GE(ShareFound(capture, bench::SlowDownLargest(capture, 5, 1.3)), 0.8);
  EXPECT_EQ(ShareFound(capture, bench::SlowDown(capture, 2)), 1);
}

TEST(RealTimings, ANoisyGpuRaisesNoAlarmUntilItIsSlowed) {
  ASSERT_OK_AND_ASSIGN(const bench::Capture capture, Timings("h200"));
  const std::vector<RunSummary> runs = bench::ConsecutiveRuns(capture);
  const bench::PairShares shares = bench::ComparePairs(runs, runs);
  EXPECT_LE(shares.slower + shares.faster, 0.02);
  EXPECT_GE(ShareFound(capture, bench::SlowDownLargest(capture, 5, 2)), 0.95);
  EXPECT_EQ(bench::LabTrials(runs, {}, 20).FalseEvents(120), 0);
}

TEST(RealTimings, ASimulatedLabDatesStepsAndNamesItsSlowHost) {
  ASSERT_OK_AND_ASSIGN(const bench::Capture capture, Timings("h100"));
  const std::vector<RunSummary> usual = bench::ConsecutiveRuns(capture);
  const std::vector<RunSummary> slow = bench::ConsecutiveRuns(bench::SlowDown(capture, 1.5));
  bench::LabTrials lab(usual, slow, 50);
  EXPECT_GE(lab.StepsDated(120), 0.95);
  EXPECT_TRUE(lab.NamesOnlyTheSlowHost());
}

}  // namespace
}  // namespace allocwatch::test
