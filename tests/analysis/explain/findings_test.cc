// The rules that no published case reaches, on made-up figures.

#include "analysis/explain/findings.h"

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace allocwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FindingsTest : public testing::Test {
 protected:
  // One cell, whose processes spread by `spread` either way.
  v1::Curve& Add(const std::string& series, const std::string& phase, uint64_t mib, double ms,
                 double spread = 1.05) {
    v1::Curve& curve = *run_.add_curves();
    curve.set_series(series);
    curve.set_phase(phase);
    v1::Cell& cell = *curve.add_cells();
    cell.set_size_bytes(mib << 20);
    cell.set_typical_ns(ms * 1e6);
    cell.set_low_ns(ms * 1e6 / spread);
    cell.set_high_ns(ms * 1e6 * spread);
    return curve;
  }

  void SlowerThanBefore(const std::string& series, double ratio) {
    v1::SizeRange& range = *card_.mutable_past()->add_ranges();
    range.set_series(series);
    range.set_verdict(v1::VERDICT_SLOWER);
    range.mutable_extreme()->set_a_ns(1e6);
    range.mutable_extreme()->set_b_ns(ratio * 1e6);
    range.mutable_extreme()->set_ratio(ratio);
  }

  // The curve's one cell takes `ratio` times what its peers take.
  v1::SizeRange& BesidePeers(const v1::Curve& curve, v1::Verdict verdict, double ratio) {
    v1::SizeRange& range = *card_.mutable_peers()->add_ranges();
    range.set_series(curve.series());
    range.set_phase(curve.phase());
    range.set_last_bytes(curve.cells(0).size_bytes());
    range.set_verdict(verdict);
    range.mutable_extreme()->set_size_bytes(curve.cells(0).size_bytes());
    range.mutable_extreme()->set_a_ns(curve.cells(0).typical_ns() / ratio);
    range.mutable_extreme()->set_b_ns(curve.cells(0).typical_ns());
    return range;
  }

  void SetFact(const std::string& name, const std::string& value) {
    (*run_.mutable_run()->mutable_facts()->mutable_configuration())[name] = value;
  }

  v1::Explanation Explained() const { return Explain(run_, card_, references_); }

  // The only finding, as text.
  std::string OnlyFinding() const {
    const v1::Explanation explanation = Explained();
    EXPECT_EQ(explanation.findings_size(), 1);
    return explanation.findings().empty() ? "" : explanation.findings(0).Utf8DebugString();
  }

  std::vector<std::string> Found() const {
    const v1::Explanation explanation = Explained();
    std::vector<std::string> causes;
    for (const v1::Finding& finding : explanation.findings()) causes.push_back(finding.cause());
    return causes;
  }

  v1::RunResult run_;
  v1::CardStanding card_;
  References references_;
};

TEST_F(FindingsTest, PinningFarAboveTheControlIsTheDriver) {
  Add("host", "cycle", 64, 30);
  Add("pinned", "cycle", 64, 300);
  EXPECT_THAT(Found(), ElementsAre("slow_pinning"));
}

TEST_F(FindingsTest, PinningAsSlowAsTheControlIsTheKernel) {
  Add("host", "cycle", 64, 290);
  Add("pinned", "cycle", 64, 300);
  EXPECT_THAT(Found(), ElementsAre("slow_kernel_pages"));
}

TEST_F(FindingsTest, PinningThatSlowedWithTheControlIsTheKernel) {
  Add("host", "cycle", 64, 60);
  Add("pinned", "cycle", 64, 70);
  SlowerThanBefore("host", 2);
  SlowerThanBefore("pinned", 1.9);
  EXPECT_THAT(Found(), ElementsAre("slow_kernel_pages"));
}

TEST_F(FindingsTest, ARatioWithinTheSpreadOfProcessesIsNoFinding) {
  Add("device", "cycle", 4, 0.1, 2);
  Add("device,heap=fragmented", "cycle", 4, 0.25, 2);
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(FindingsTest, FailuresComeFirstAndThenTheLargestCost) {
  Add("device", "cycle", 4, 0.1);
  Add("device,heap=fragmented", "cycle", 4, 0.5);
  Add("device", "alloc", 4, 0.05);
  Add("device,kernel=running", "alloc", 4, 20);
  Add("copy", "to_device", 1, 60);
  SlowerThanBefore("vmm", 3);
  run_.add_failures()->mutable_failure()->set_kind(v1::Failure::KIND_ERROR);
  EXPECT_THAT(Found(), ElementsAre("failing", "slow_copies", "waits_for_kernel",
                                   "slower_than_before", "fragmentation"));
}

TEST_F(FindingsTest, SmallBlocksFromSharedPagesDoNotHideContentionOfThreads) {
  for (const auto& [series, small_ms, large_ms] :
       {std::tuple("device", 0.07, 0.08), std::tuple("device,threads=4", 0.01, 2.0)}) {
    v1::Curve& curve = Add(series, "cycle", 0, small_ms);
    *curve.add_cells() = Add("unused", "cycle", 1, small_ms).cells(0);
    *curve.add_cells() = Add("unused", "cycle", 16, large_ms).cells(0);
  }
  EXPECT_THAT(Found(), ElementsAre("contention"));
}

TEST_F(FindingsTest, StallsShowThoughTheMedianIsLow) {
  v1::Stall& stall = *Add("device", "cycle", 1024, 0.7).add_stalls();
  stall.set_size_bytes(uint64_t{1024} << 20);
  stall.set_usual_ns(0.7e6);
  stall.set_mean_ns(35e6);
  EXPECT_THAT(Found(), ElementsAre("stalls"));
}

TEST_F(FindingsTest, SlowCallsAtEverySize) {
  Add("device", "cycle", 1, 5);
  EXPECT_THAT(Found(), ElementsAre("slow_calls"));
}

TEST_F(FindingsTest, OneSlowSizeIsNotSlowCallsAtEverySize) {
  v1::Curve& curve = Add("device", "alloc", 1, 180);
  *curve.add_cells() = Add("unused", "alloc", 16, 0.2).cells(0);
  EXPECT_THAT(Found(), ElementsAre("slower_than_healthy"));
}

TEST_F(FindingsTest, ALargeBlockMayTakeWhatItDoesInALongLoopOnAHealthyCardAndNoMore) {
  SetFact("gpu", "NVIDIA H100 80GB HBM3");
  Add("device", "alloc", 512, 1.08);
  EXPECT_THAT(Found(), IsEmpty());
  run_.clear_curves();
  Add("device", "alloc", 256, 1.4);
  EXPECT_THAT(Found(), ElementsAre("slower_than_healthy"));
}

TEST_F(FindingsTest, AHealthyH100sStallsAt16GiBAreOnlyObserved) {
  v1::Stall& stall = *Add("device", "alloc", 16384, 0.7).add_stalls();
  stall.set_size_bytes(uint64_t{16} << 30);
  stall.set_usual_ns(0.7e6);
  stall.set_mean_ns(35e6);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
  EXPECT_THAT(Explained().observations(), ElementsAre(HasSubstr("the free before it")));
}

TEST_F(FindingsTest, TheSlowestHealthyFiguresOfPublicReportsPass) {
  Add("pinned", "alloc", 61440, 61440);
  Add("registered", "alloc", 954, 1000);
  Add("pool", "alloc", 1024, 1024 * 0.037);
  Add("vmm", "alloc", 2, 0.193);
  Add("device", "alloc", 1, 0.284);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY) << Explained().DebugString();
}

TEST_F(FindingsTest, PinningAtAHealthyRateIsNotSlowBesideAKernelWithHugePages) {
  Add("host", "cycle", 256, 25);
  Add("pinned", "cycle", 256, 200);
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(FindingsTest, APauseTellsADeferredFreeFromCostlyBlocksAt16GiB) {
  Add("device", "cycle", 16384, 350);
  EXPECT_THAT(Found(), ElementsAre("large_blocks"));
  EXPECT_THAT(Explained().findings(0).needed_series(), testing::Contains("device,pause=360ms"));
  EXPECT_THAT(Explained().findings(0).needed_sizes_bytes(), ElementsAre(uint64_t{16} << 30));
  Add("device,pause=200ms", "cycle", 16384, 150);
  EXPECT_THAT(Found(), ElementsAre("deferred_free"));
  run_.mutable_curves()->RemoveLast();
  Add("device,pause=200ms", "cycle", 16384, 345);
  EXPECT_THAT(OnlyFinding(), HasSubstr("does not help"));
}

TEST_F(FindingsTest, AReferenceSupportsFarSlowerAndNothingLess) {
  v1::Reference& reference = *references_.Add();
  reference.set_gpu("NVIDIA L40S");
  v1::ReferenceCurve& curve = *reference.add_curves();
  curve.set_series("device");
  curve.set_phase("cycle");
  for (const uint64_t mib : {1, 3}) {
    curve.add_sizes_bytes(mib << 20);
    curve.add_typical_ns(50'000 * mib);
  }
  SetFact("gpu", "L40S");
  Add("device", "cycle", 2, 0.2);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
  run_.clear_curves();
  Add("device", "cycle", 2, 0.29);
  EXPECT_THAT(OnlyFinding(), HasSubstr("2.9× a healthy NVIDIA L40S"));
  SetFact("mig_profile", "1g.10gb");
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(FindingsTest, TheShippedReferencesAreValidAndSayWhereTheyAreFrom) {
  ASSERT_FALSE(ShippedReferences().empty());
  EXPECT_OK(ValidateReferences(ShippedReferences()));
  for (const v1::Reference& reference : ShippedReferences()) {
    EXPECT_NE(reference.driver(), "");
    EXPECT_NE(reference.machine(), "");
  }
  *references_.Add() = ShippedReferences()[0];
  references_[0].mutable_curves(0)->add_typical_ns(1);
  EXPECT_THAT(ValidateReferences(references_),
              test::FailsWith(absl::StatusCode::kInvalidArgument, "ascending sizes"));
}

TEST_F(FindingsTest, ACardSlowerThanItsPeersNeedsNoPast) {
  v1::SizeRange& range = BesidePeers(Add("device", "cycle", 1, 0.6), v1::VERDICT_SLOWER, 7);
  EXPECT_THAT(Found(), ElementsAre("slower_than_peers"));
  range.set_verdict(v1::VERDICT_INCONCLUSIVE);
  range.mutable_extreme()->set_doubt(v1::DOUBT_TWO_PEERS);
  EXPECT_THAT(Found(), ElementsAre("slower_than_peers"));
  range.mutable_extreme()->set_a_ns(0.4e6);
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(FindingsTest, ASeriesWithNoLimitIsUnjudgedUnlessAComparisonReadIt) {
  const v1::Curve& curve = Add("newer_probe", "cycle", 1, 1);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
  EXPECT_EQ(Explained().unjudged_size(), 1);
  v1::SizeRange& range = BesidePeers(curve, v1::VERDICT_INCONCLUSIVE, 1);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
  range.set_verdict(v1::VERDICT_SAME);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
}

TEST_F(FindingsTest, ProcessesOnBothSidesOfALimitLeaveTheCellUnjudged) {
  Add("device", "cycle", 1, 2, /*spread=*/4);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
}

TEST_F(FindingsTest, AnEmptyOrUnfinishedRunOrOneWithoutAGpuIsNotHealthy) {
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
  Add("host", "cycle", 1, 0.3);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
  run_.mutable_run()->add_left_out_series("device");
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
  // OpenCL on the CPU.
  Add("opencl", "cycle", 1, 0.05);
  run_.mutable_run()->mutable_facts()->mutable_configuration()->erase("gpu");
  EXPECT_THAT(Explained().gaps(), ElementsAre("Nothing was measured on a GPU"));
  run_.mutable_run()->clear_left_out_series();
  run_.mutable_run()->set_state(v1::STATE_CANCELLED);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
}

TEST_F(FindingsTest, ASizeOverTheHostsLimitsIsNotCleared) {
  Add("device", "cycle", 1, 0.09);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
  v1::SizeFailure& refused = *run_.add_failures();
  refused.set_series("device");
  refused.set_size_bytes(uint64_t{500} << 30);
  refused.mutable_failure()->set_kind(v1::Failure::KIND_OVER_LIMIT);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_UNKNOWN);
}

TEST_F(FindingsTest, EachCauseOfFailureIsAFindingOfItsOwn) {
  for (const auto cause : {v1::Failure::CAUSE_OUT_OF_MEMORY, v1::Failure::CAUSE_SIZE_BOUNDARY}) {
    v1::Failure& failure = *run_.add_failures()->mutable_failure();
    failure.set_kind(v1::Failure::KIND_ERROR);
    failure.set_cause(cause);
  }
  run_.mutable_failures(1)->mutable_failure()->set_largest_working_bytes(uint64_t{2} << 30);
  run_.mutable_failures(1)->mutable_failure()->set_smallest_failing_bytes(uint64_t{3} << 30);
  const v1::Explanation explanation = Explained();
  EXPECT_EQ(explanation.verdict(), v1::HEALTH_FAILING);
  ASSERT_EQ(explanation.findings_size(), 2);
  EXPECT_THAT(explanation.findings(0).summary(), HasSubstr("out of memory"));
  EXPECT_THAT(explanation.findings(1).evidence(),
              testing::Contains(HasSubstr("works at 2 GiB and fails at 3 GiB")));
}

TEST_F(FindingsTest, ABusyCpuExplainsAModestSlowdownAndNoMore) {
  v1::Curve& curve = Add("device", "cycle", 1, 0.15);
  curve.set_cpu_contended(true);
  v1::SizeRange& range = BesidePeers(curve, v1::VERDICT_SLOWER, 1.8);
  EXPECT_THAT(Found(), ElementsAre("cpu_contention"));
  curve.set_cpu_contended(false);
  EXPECT_THAT(Found(), ElementsAre("slower_than_peers"));
  curve.mutable_cells(0)->set_cpu_contended(true);
  EXPECT_THAT(Found(), ElementsAre("cpu_contention"));
  range.mutable_extreme()->set_a_ns(0.01e6);
  EXPECT_THAT(Found(), ElementsAre("slower_than_peers"));
}

TEST_F(FindingsTest, OneLongCallPointsToANeighbourOnlyWhereThereWasOne) {
  v1::Curve& curve = Add("device", "cycle", 16, 0.08);
  curve.mutable_cells(0)->set_max_ns(59e6);
  EXPECT_THAT(Found(), IsEmpty());
  curve.set_disturbed(true);
  EXPECT_THAT(Found(), ElementsAre("neighbour"));
}

TEST_F(FindingsTest, ANeighbourOfOurOwnIsJudgedByTheSlowestCall) {
  for (const auto& [beside, slowest_ms] :
       {std::pair("idle", 0.7), std::pair("pinning", 59.0), std::pair("chunked_pinning", 2.0)}) {
    Add(std::string("device,beside=") + beside, "cycle", 16, 0.08)
        .mutable_cells(0)
        ->set_max_ns(slowest_ms * 1e6);
  }
  ASSERT_THAT(Found(), ElementsAre("neighbour"));
  const v1::Finding finding = Explained().findings(0);
  ASSERT_EQ(finding.remedies_size(), 1);
  EXPECT_EQ(finding.remedies(0).with_ns(), 2e6);
  EXPECT_EQ(finding.remedies(0).without_ns(), 59e6);
  EXPECT_THAT(finding.needed_series(), IsEmpty());
}

TEST_F(FindingsTest, SlowHugePagesWithCompactionStallsAreFragmentedHostMemory) {
  Add("host,pages=small", "cycle", 256, 120);
  v1::Curve& huge = Add("host,pages=huge", "cycle", 256, 400);
  EXPECT_THAT(Found(), IsEmpty());
  huge.set_compaction_stall_count(90);
  SetFact("huge_pages_defrag", "always");
  ASSERT_THAT(Found(), ElementsAre("fragmented_host_memory"));
  EXPECT_THAT(OnlyFinding(), HasSubstr("defrag` (it is always)"));
}

TEST_F(FindingsTest, CuresAreSavingsOnAHealthyHostAndRemediesOnASlowOne) {
  const auto measure = [this](double slowness) {
    run_.clear_curves();
    Add("pinned", "cycle", 4096, 1700 * slowness);
    Add("pinned,pages=huge,touch=8", "cycle", 4096, 240);
    Add("vmm,chunk=2MiB", "cycle", 2560, 49 * slowness * 4);
    Add("vmm,chunk=20MiB", "cycle", 2560, 4.7);
    Add("pool", "cycle", 512, 0.57 * slowness * 10);
    Add("pool,threshold=unlimited", "cycle", 512, 0.01);
  };
  measure(1);
  EXPECT_EQ(Explained().verdict(), v1::HEALTH_HEALTHY);
  EXPECT_EQ(Explained().savings_size(), 3);
  measure(20);
  const v1::Explanation slow = Explained();
  EXPECT_THAT(Found(), ElementsAre("slow_pinning", "small_vmm_chunks", "pool_releases_memory"));
  EXPECT_THAT(slow.savings(), IsEmpty());
  for (const v1::Finding& finding : slow.findings()) EXPECT_EQ(finding.remedies_size(), 1);
}

}  // namespace
}  // namespace allocwatch
