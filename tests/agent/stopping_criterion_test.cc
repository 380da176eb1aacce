#include "agent/run/stopping_criterion.h"

#include <cmath>
#include <string>
#include <vector>

#include "agent/run/run_outcome.h"
#include "tests/support/support.h"
#include "util/proto_time.h"

namespace allocwatch {
namespace {

class StoppingCriterion : public ::testing::Test {
 protected:
  StoppingCriterion() { *run_.mutable_time_spent() = ToProto(absl::Seconds(12)); }

  // Processes of half a second, whose levels lie `spread` to either side.
  void Measured(const std::string& series, double spread, uint32_t processes = 8) {
    v1::OpenRun::Tally& progress = *run_.add_tallies();
    progress.set_series(series);
    progress.set_replicate_count(processes);
    *progress.mutable_time_spent() = ToProto(absl::Milliseconds(500) * processes);
    for (uint32_t i = 0; i < processes; ++i)
      progress.add_process_levels(i % 2 == 0 ? spread : -spread);
  }

  std::string Next(const PlanFlags& flags = {}, absl::Duration left = absl::Minutes(10)) const {
    const std::optional<PlanStep> step = NextAddedStep(PlanSteps(*BuildPlan(flags)), run_, left);
    return step ? step->series.series() + " " + std::to_string(step->number) : "none";
  }

  v1::OpenRun run_;
};

TEST_F(StoppingCriterion, TheSeriesThatDisagreesMostGetsTheNextProcess) {
  Measured("opencl", 0.03);
  Measured("host", 0.5);
  EXPECT_EQ(Next(), "none");
  Measured("device", 0.1);
  Measured("pinned", 0.2, 9);
  EXPECT_EQ(Next(), "pinned 9");
}

TEST_F(StoppingCriterion, ItKeepsToTheCountAskedForAndToItsTime) {
  Measured("pinned", 0.5, kDefaultMaxProcesses);
  Measured("device", 0.2);
  EXPECT_EQ(Next(), "device 8");
  EXPECT_EQ(Next({.processes = 8}), "none");
  EXPECT_EQ(Next({}, absl::Milliseconds(600)), "none");
  *run_.mutable_added_time() = ToProto(absl::Milliseconds(2700));
  EXPECT_EQ(Next(), "none");
}

TEST_F(StoppingCriterion, ASizeShortOfQuietCoresComesBeforeDisagreement) {
  Measured("device", 0.2);
  Measured("pinned", 0);
  auto& quiet_counts = *run_.mutable_tallies(1)->mutable_quiet_counts();
  quiet_counts[4096] = 8;
  quiet_counts[8192] = 3;
  EXPECT_EQ(Next(), "pinned 8");
  quiet_counts[8192] = 4;
  EXPECT_EQ(Next(), "device 8");
}

TEST(QuietCounts, FollowEachSizesOwnControl) {
  v1::Replicate replicate;
  replicate.set_series("pinned");
  for (const uint64_t bytes : {1, 2}) {
    v1::SizeResult& size = *replicate.add_sizes();
    size.set_size_bytes(bytes);
    size.add_phases()->add_samples_ns(1000);
    replicate.mutable_cpu_control()->add_samples_ns(100);
    replicate.mutable_cpu_control()->add_contended(bytes == 2);
  }
  replicate.mutable_cpu_control()->set_best_ns(100);
  v1::OpenRun run;
  CountReplicate(replicate, run);
  EXPECT_EQ(run.tallies(0).quiet_counts().at(1), 1);
  EXPECT_EQ(run.tallies(0).quiet_counts().at(2), 0);
}

TEST(ProcessLevels, LeaveOutWarmUpAndFailedSizes) {
  v1::Replicate replicate;
  replicate.add_sizes()->mutable_failure();
  EXPECT_EQ(ProcessLevel(replicate), std::nullopt);
  v1::SizeResult& size = *replicate.add_sizes();
  for (int i = 0; i < 2; ++i) {
    v1::PhaseSamples& phase = *size.add_phases();
    phase.set_warmup_count(2);
    for (const uint64_t ns : {900'000, 900'000, 10'000}) phase.add_samples_ns(ns);
  }
  EXPECT_EQ(ProcessLevel(replicate), std::log(25'000));
}

}  // namespace
}  // namespace allocwatch
