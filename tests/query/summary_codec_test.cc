#include "storage/summary_codec.h"

#include "analysis/summary/summarize.h"
#include "tests/query/store_fixture.h"

namespace allocwatch::test {
namespace {

TEST(SummaryCodec, KeepsShownFiguresExactlyAndTheRestClosely) {
  RunSummary summary = Summarize(MakeRunData({.largest_fails = true}));
  summary.curves[0].cells.push_back({.size_bytes = 8'000'000'000,
                                     .median_ns = 1.0 / 3,
                                     .mean_ns = 1e300,
                                     .typical_ns = 3.3e11F,
                                     .min_ns = 0.5F,
                                     .max_ns = 7e11F,
                                     .process_count = 200,
                                     .left_out_count = 196,
                                     .cpu_contended = true});
  ASSERT_OK_AND_ASSIGN(const RunSummary read,
                       storage::DecodeSummary(storage::EncodeSummary(summary)));
  ASSERT_EQ(read.curves.size(), 1U);
  EXPECT_EQ(read.curves[0].failures, summary.curves[0].failures);
  ASSERT_EQ(read.curves[0].cells.size(), summary.curves[0].cells.size());
  for (size_t i = 0; i < read.curves[0].cells.size(); ++i) {
    const CellSummary& before = summary.curves[0].cells[i];
    const CellSummary& after = read.curves[0].cells[i];
    EXPECT_EQ(after.size_bytes, before.size_bytes);
    EXPECT_EQ(after.median_ns, before.median_ns);
    EXPECT_EQ(after.mean_ns, before.mean_ns);
    EXPECT_EQ(after.typical_ns, before.typical_ns);
    EXPECT_EQ(after.sample_count, before.sample_count);
    EXPECT_EQ(after.left_out_count, before.left_out_count);
    EXPECT_EQ(after.cpu_contended, before.cpu_contended);
    for (const auto figure :
         {&CellSummary::low_ns, &CellSummary::high_ns, &CellSummary::min_ns, &CellSummary::max_ns,
          &CellSummary::tail_low_ns, &CellSummary::tail_high_ns, &CellSummary::stall_ns,
          &CellSummary::error, &CellSummary::shape_error}) {
      EXPECT_NEAR(after.*figure, before.*figure, before.*figure * 0.0003);
    }
  }
}

TEST(SummaryCodec, RefusesACutBlob) {
  const std::string bytes = storage::EncodeSummary(Summarize(MakeRunData({})));
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THAT(storage::DecodeSummary(bytes.substr(0, size)),
                FailsWith(absl::StatusCode::kDataLoss, "damaged"))
        << size;
  }
}

}  // namespace
}  // namespace allocwatch::test
