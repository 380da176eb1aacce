#include "query/index/run_pool.h"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/summary_codec.h"
#include "tests/support/support.h"

namespace allocwatch::query {
namespace {

RunSummary PartWith(const std::map<uint64_t, float>& times_ns, uint32_t method = 1) {
  CurveSummary curve = {.series = "device", .phase = "alloc", .method = method};
  for (const auto& [size, ns] : times_ns) {
    curve.cells.push_back({.size_bytes = size, .median_ns = ns, .mean_ns = ns, .typical_ns = ns});
  }
  return {{curve}};
}

TEST(RunPool, WeighsPartsAndLinesUpTheirSizes) {
  RunPool pool(1);
  pool.Add(PartWith({{2, 10}, {4, 10}}));
  pool.Add(PartWith({{1, 7}, {2, 30}, {4, 20}}), 2);
  pool.Add(PartWith({{2, 20}}));
  const std::vector<CellSummary> cells = pool.Take().curves.at(0).cells;
  ASSERT_EQ(cells.size(), 3);
  EXPECT_EQ(cells[0].median_ns, 7);
  EXPECT_EQ(cells[1], (CellSummary{.size_bytes = 2,
                                   .median_ns = 25,
                                   .mean_ns = 22.5,
                                   .typical_ns = 25,
                                   .low_ns = 10,
                                   .high_ns = 30}));
  EXPECT_EQ(cells[2].median_ns, 20);
}

TEST(RunPool, OnlyTheNewestMethodCountsAndNothingStaysForTheNextUse) {
  RunPool pool(1);
  pool.Add(PartWith({{1, 5}, {2, 5}}));
  pool.Add(PartWith({{2, 9}}, 2));
  pool.Add(PartWith({{2, 5}}));
  const CurveSummary newest = pool.Take().curves.at(0);
  ASSERT_EQ(newest.cells.size(), 1);
  EXPECT_EQ(newest.cells[0].mean_ns, 9);
  EXPECT_TRUE(pool.Take().curves.empty());
  pool.Add(PartWith({{2, 3}}));
  EXPECT_EQ(pool.Take().curves.at(0).cells.at(0).mean_ns, 3);
}

TEST(RollupCodec, ReadsItsOwnFormAndThatOfEarlierReleasesButNoCutOne) {
  const RunSummary pooled = PartWith({{3, 10.5}, {4096, 2e9}});
  const std::string bytes = storage::EncodeRollup(pooled);
  EXPECT_EQ(storage::DecodeRollup(bytes).value(), pooled);
  EXPECT_EQ(storage::DecodeRollup(storage::EncodeSummary(pooled)).value(), pooled);
  for (size_t length = 2; length < bytes.size(); ++length) {
    EXPECT_FALSE(storage::DecodeRollup(bytes.substr(0, length)).ok()) << length;
  }
}

}  // namespace
}  // namespace allocwatch::query
