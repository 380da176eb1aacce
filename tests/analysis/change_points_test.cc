#include "analysis/changes/change_points.h"

#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "analysis/changes/pelt.h"
#include "tests/analysis/made_runs.h"
#include "tests/support/support.h"

namespace allocwatch::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class History : public testing::Test {
 protected:
  void Add(int count, const RunRecipe& recipe = {}) {
    for (RunSummary& run : MakeRuns(count, recipe)) runs_.push_back(std::move(run));
  }
  std::vector<ChangePoint> Points() const { return FindChangePoints(Pointers(runs_)); }
  std::vector<size_t> ChangeRuns() const {
    std::vector<size_t> first_runs;
    for (const ChangePoint& point : Points()) first_runs.push_back(point.after);
    return first_runs;
  }

  std::vector<RunSummary> runs_;
};

TEST(Pelt, SplitsOnlyWhereItPays) {
  const std::vector<double> values = {0, 0, 0, 9, 9, 9, 8, 8};
  EXPECT_THAT(Pelt(values, 1, 10), ElementsAre(3));
  EXPECT_THAT(Pelt(values, 1, 0.5), ElementsAre(3, 6));
  EXPECT_THAT(Pelt(values, 1, 1000), IsEmpty());
}

// What Pelt minimises, worked out directly.
double CostOfSplits(const std::vector<double>& rows, size_t width, std::vector<size_t> splits,
                    double penalty) {
  double cost = penalty * static_cast<double>(splits.size());
  splits.push_back(rows.size() / width);
  for (size_t column = 0; column < width; ++column) {
    size_t first = 0;
    for (const size_t end : splits) {
      double mean = 0;
      for (size_t row = first; row < end; ++row) mean += rows[row * width + column];
      mean /= static_cast<double>(end - first);
      for (; first < end; ++first) cost += std::pow(rows[first * width + column] - mean, 2);
    }
  }
  return cost;
}

TEST(Pelt, NoOtherSplitsCostLess) {
  constexpr size_t kRows = 10;
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  for (int trial = 0; trial < 100; ++trial) {
    const size_t width = 1 + random() % 3;
    const auto penalty = static_cast<double>(random() % 12);
    std::vector<double> rows;
    for (double level = 0; rows.size() < kRows * width;) {
      if (random() % 4 == 0) level += 3 * noise(random);
      for (size_t i = 0; i < width; ++i) rows.push_back(level + noise(random));
    }
    const double found = CostOfSplits(rows, width, Pelt(rows, width, penalty), penalty);
    for (size_t chosen = 0; chosen < size_t{1} << kRows; chosen += 2) {
      std::vector<size_t> splits;
      for (size_t row = 1; row < kRows; ++row) {
        if ((chosen >> row & 1) != 0) splits.push_back(row);
      }
      ASSERT_LE(found, CostOfSplits(rows, width, splits, penalty) + 1e-9) << "trial " << trial;
    }
  }
}

TEST_F(History, TooShortHasNoChange) {
  EXPECT_THAT(Points(), IsEmpty());
  Add(1);
  EXPECT_THAT(Points(), IsEmpty());
}

TEST_F(History, FindsAStepAndItsEndEvenAtTheEdgeOfABlock) {
  Add(32);
  Add(3, {.factor = 1.5, .from_bytes = 4 * kMib});
  Add(10);
  const std::vector<ChangePoint> points = Points();
  ASSERT_THAT(ChangeRuns(), ElementsAre(32, 35));
  EXPECT_EQ(points[0].before, 31);
  EXPECT_THAT(Changed(points[0].change.ranges()), ElementsAre("slower alloc 4194304..536870912"));
  EXPECT_EQ(points[1].change.verdict(), v1::VERDICT_FASTER);
}

TEST_F(History, TheLatestRunIsASuspectUntilTheNextConfirmsIt) {
  Add(3);
  Add(1, {.factor = 2});
  ASSERT_THAT(ChangeRuns(), ElementsAre(3));
  EXPECT_FALSE(Points()[0].change.confirmed());
  Add(1, {.factor = 2});
  ASSERT_THAT(ChangeRuns(), ElementsAre(3));
  EXPECT_TRUE(Points()[0].change.confirmed());
}

TEST_F(History, ANextRunThatIsWorseStillConfirmsTheSuspect) {
  const std::vector<std::pair<RunRecipe, RunRecipe>> cases = {
      {{.factor = 2}, {.factor = 10}},
      {{.fail_from_bytes = 512 * kMib}, {.fail_from_bytes = kMib}}};
  for (const auto& [suspect, next] : cases) {
    runs_.clear();
    Add(3);
    Add(1, suspect);
    Add(1, next);
    ASSERT_THAT(ChangeRuns(), ElementsAre(3, 4));
    EXPECT_TRUE(Points()[0].change.confirmed());
    EXPECT_FALSE(Points()[1].change.confirmed());
  }
}

TEST_F(History, OneRunBeforeIsEnough) {
  Add(1);
  Add(2, {.factor = 2, .from_bytes = 512 * kMib});
  ASSERT_THAT(ChangeRuns(), ElementsAre(1));
  EXPECT_TRUE(Points()[0].change.confirmed());
}

TEST_F(History, OneOddRunIsNoChange) {
  for (const int before : {1, 2, 10}) {
    runs_.clear();
    Add(before);
    Add(1, {.factor = 10});
    for (int after = 0; after < 3; ++after) {
      Add(1);
      EXPECT_THAT(ChangeRuns(), IsEmpty()) << before << " before, " << after + 1 << " after";
    }
  }
}

TEST_F(History, ASizeThatStartsToFailIsAChangeAndOneFailureIsNot) {
  Add(4);
  Add(1, {.fail_from_bytes = 0});
  Add(4);
  Add(3, {.fail_from_bytes = 512 * kMib});
  ASSERT_THAT(ChangeRuns(), ElementsAre(9));
  EXPECT_THAT(Changed(Points()[0].change.ranges()),
              ElementsAre("failing alloc 536870912..536870912"));
}

TEST_F(History, StallsThatAppearAreAChange) {
  Add(6);
  Add(4, {.from_bytes = 512 * kMib, .stall_factor = 30});
  ASSERT_THAT(ChangeRuns(), ElementsAre(6));
  EXPECT_TRUE(Points()[0].change.ranges(0).extreme().tail());
}

TEST_F(History, ANewMethodResetsTheBaseline) {
  Add(4);
  Add(4, {.method = 2, .factor = 3});
  ASSERT_THAT(ChangeRuns(), ElementsAre(4));
  EXPECT_EQ(Points()[0].change.kind(), v1::CardChange::KIND_METHOD_RESET);
}

TEST_F(History, ARevisionThatRemovesNoiseIsNoChangeAndHidesNoSlowdown) {
  Add(20, {.factor = 1.4});
  Add(4, {.method_revision = 1});
  EXPECT_THAT(ChangeRuns(), IsEmpty());
  runs_.resize(20);
  Add(4, {.factor = 2, .method_revision = 1});
  EXPECT_THAT(ChangeRuns(), ElementsAre(20));
}

TEST_F(History, RunsOfOtherSeriesWidenTheBracket) {
  Add(4);
  Add(2, {.series = "pinned"});
  Add(3, {.factor = 2});
  ASSERT_THAT(ChangeRuns(), ElementsAre(6));
  EXPECT_EQ(Points()[0].before, 3);
}

TEST_F(History, AStaircaseHasEachStep) {
  for (const double factor : {1, 2, 4}) Add(3, {.factor = factor});
  EXPECT_THAT(ChangeRuns(), ElementsAre(3, 6));
}

}  // namespace
}  // namespace allocwatch::test
