#include "tests/query/store_fixture.h"

namespace allocwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using HistoryTest = StoreTest;

std::vector<std::string> FirstValues(const v1::GetHistoryResponse& answer) {
  std::vector<std::string> values;
  for (const v1::HistoryGroup& group : answer.groups()) values.push_back(group.values(0));
  return values;
}

double LargestMedian(const v1::HistoryGroup& group) {
  return group.curves(0).cells().rbegin()->median_ns();
}

TEST_F(HistoryTest, OrdersVersionsAndJudgesEachStep) {
  Arrive({.day = 0, .driver = ""});
  Arrive({.day = 1, .slowdown = 2, .driver = "580.105.08"});
  Arrive({.day = 2, .driver = "550.120"});
  Arrive({.day = 3, .driver = "550.78"});
  Arrive({.day = 4, .slowdown = 2, .driver = "580.95.05"});
  const v1::GetHistoryResponse answer = History("driver");
  EXPECT_THAT(FirstValues(answer), ElementsAre("550.78", "550.120", "580.95.05", "580.105.08", ""));
  std::vector<v1::Verdict> verdicts;
  for (const v1::HistoryGroup& group : answer.groups()) verdicts.push_back(group.verdict());
  EXPECT_THAT(verdicts, ElementsAre(v1::VERDICT_UNSPECIFIED, v1::VERDICT_SAME, v1::VERDICT_SLOWER,
                                    v1::VERDICT_SAME, v1::VERDICT_UNSPECIFIED));
}

TEST_F(HistoryTest, AHostIsOneVoteHoweverManyRunsItHas) {
  Daily({.host = "busy", .slowdown = 5}, 40);
  Arrive({.host = "a"});
  Arrive({.host = "b"});
  const v1::GetHistoryResponse answer = History("driver");
  EXPECT_EQ(answer.groups(0).run_count(), 42U);
  EXPECT_NEAR(LargestMedian(answer.groups(0)), 40'000, 500);
}

TEST_F(HistoryTest, ALabThatIsReadOnTwoThreadsCountsEveryRunOnce) {
  std::vector<MadeRun> runs;
  for (int host = 0; host < 40; ++host) {
    for (int day = 0; day < 4; ++day) {
      runs.push_back({.host = "gpu" + std::to_string(host),
                      .day = day,
                      .slowdown = day < 2 ? 1.0 : 2.0,
                      .driver = day < 2 ? "550.78" : "570.86",
                      .gpu = host % 2 == 0 ? "NVIDIA H100" : "NVIDIA A10"});
    }
  }
  Import(runs);
  const v1::GetHistoryResponse answer = History("driver");
  EXPECT_EQ(answer.groups(1).run_count(), 80U);
  EXPECT_EQ(answer.groups(1).steps_size(), 2);
  EXPECT_NEAR(LargestMedian(answer.groups(1)), 80'000, 1000);
  EXPECT_EQ(Changes().coverage().run_count(), 160U);
  EXPECT_EQ(PeerComparison().hosts_size(), 40);
}

TEST_F(HistoryTest, AFilterCutsThroughRollUps) {
  Daily({}, 25);
  Daily({.day = 25, .slowdown = 2, .boot = "boot-2"}, 36);
  Arrive({.day = 36, .series = "pinned"});
  EXPECT_NEAR(LargestMedian(History("driver").groups(0)), 40'000, 500);
  const v1::GetHistoryResponse late =
      History("driver", FilterOf("since: '2026-01-26' probes: 'device'"));
  EXPECT_EQ(late.groups(0).run_count(), 11U);
  EXPECT_NEAR(LargestMedian(late.groups(0)), 80'000, 1000);
  const v1::GetHistoryResponse boots = History("boot_id", FilterOf("probes: 'device'"));
  EXPECT_NEAR(LargestMedian(boots.groups(1)), 80'000, 1000);
  EXPECT_EQ(boots.groups(1).verdict(), v1::VERDICT_SLOWER);
}

TEST_F(HistoryTest, FindsAnEffectOfADriverWithOneKernel) {
  for (const char* kernel : {"5.15", "6.8"}) {
    Arrive({.host = kernel, .kernel = kernel});
    Arrive({.host = kernel,
            .day = 1,
            .slowdown = kernel[0] == '6' ? 3.0 : 1.0,
            .driver = "570.86",
            .kernel = kernel});
  }
  const v1::GetHistoryResponse answer = History("kernel,driver");
  ASSERT_THAT(answer.pair_effects(), testing::Not(IsEmpty()));
  EXPECT_EQ(answer.pair_effects(0).to_value(), "570.86");
  EXPECT_EQ(answer.pair_effects(0).effect().value(), "6.8");
}

TEST_F(HistoryTest, AModelKeepsItsHistoryWhenItIsRespelledAndSilencesAreNamed) {
  Arrive({.gpu = "GeForce RTX 3090"});
  Arrive({.day = 30, .driver = "570.86", .gpu = "NVIDIA GeForce RTX 3090"});
  const v1::GetHistoryResponse answer = History("gpu");
  EXPECT_THAT(FirstValues(answer), ElementsAre("NVIDIA GeForce RTX 3090"));
  EXPECT_THAT(Remarks(answer.coverage()), HasSubstr("2026-01-02 to 2026-01-30"));
  EXPECT_THAT(Changes().changes(), IsEmpty());
}

}  // namespace
}  // namespace allocwatch::test
