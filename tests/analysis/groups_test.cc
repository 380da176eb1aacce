#include <deque>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "analysis/compare/compare.h"
#include "analysis/compare/peers.h"
#include "tests/analysis/made_runs.h"
#include "tests/support/support.h"

namespace allocwatch::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Comparisons of several cards.
class Groups : public testing::Test {
 protected:
  const RunSummary* Keep(const RunRecipe& recipe = {}) {
    return &runs_.emplace_back(MakeRun(recipe));
  }

  void AddPair(const std::string& host, const RunRecipe& after, const RunRecipe& before = {}) {
    cards_.push_back({.host = host,
                      .card = absl::StrCat(cards_.size()),
                      .a = {Keep(before)},
                      .b = {Keep(after)}});
  }
  void AddPeers(int count, const RunRecipe& recipe = {}, const std::string& host = "") {
    for (int i = 0; i < count; ++i) {
      peers_.push_back({host.empty() ? absl::StrCat(peers_.size()) : host, Keep(recipe)});
    }
  }
  std::vector<v1::Verdict> PeerVerdicts() {
    std::vector<v1::Verdict> verdicts;
    for (const PeerVerdict& peer : ComparePeers(peers_)) {
      verdicts.push_back(peer.comparison.verdict());
    }
    return verdicts;
  }

  std::deque<RunSummary> runs_;
  std::vector<CardRuns> cards_;
  std::vector<PeerCard> peers_;
};

constexpr v1::Verdict kSame = v1::VERDICT_SAME;
constexpr v1::Verdict kSlower = v1::VERDICT_SLOWER;

TEST_F(Groups, PairingSeesThroughDifferencesBetweenHosts) {
  for (int i = 1; i <= 4; ++i)
    AddPair(absl::StrCat(i), {.ns = 30e3 * i, .factor = 1.35}, {.ns = 30e3 * i});
  cards_.push_back({.host = "unpaired", .b = {Keep({.factor = 9})}});
  const v1::Comparison result = Compare(cards_);
  EXPECT_EQ(result.verdict(), kSlower);
  EXPECT_TRUE(result.paired());
  EXPECT_EQ(result.b_host_count(), 4);
  EXPECT_NEAR(result.cells(0).ratio(), 1.35, 0.03);
}

TEST_F(Groups, HostsThatSlowedByDifferentAmountsAreStillSlower) {
  for (const double factor : {2, 3, 6}) AddPair(absl::StrCat(factor), {.factor = factor});
  EXPECT_EQ(Compare(cards_).verdict(), kSlower);
}

TEST_F(Groups, WhereSomeCardsSlowedAndMostHostsDidNotTheyAreNamed) {
  for (int i = 0; i < 8; ++i) AddPair("big", {.factor = 3});
  for (const char* host : {"a", "b", "c"}) AddPair(host, {});
  const v1::Comparison result = Compare(cards_);
  EXPECT_NEAR(result.cells(0).ratio(), 3, 0.15);
  EXPECT_EQ(result.verdict(), kSlower);
  // A host is one vote, so these eight are not the majority.
  ASSERT_EQ(result.dissents_size(), 8);
  EXPECT_EQ(result.dissents(0).host(), "big");
}

TEST_F(Groups, SlowedCardsDoNotHideOneAnotherWhateverTheirShare) {
  for (const int slowed : {1, 6, 11}) {
    cards_.clear();
    for (int i = 0; i < 24; ++i) AddPair(absl::StrCat(i), {.factor = i < slowed ? 1.4 : 1});
    const v1::Comparison result = Compare(cards_);
    EXPECT_EQ(result.verdict(), kSlower) << slowed;
    EXPECT_EQ(result.dissents_size(), slowed);
  }
}

TEST_F(Groups, OneCardsContendedCoreDoesNotExcuseAnothersSlowdown) {
  AddPair("contended", {.factor = 2.5, .cpu_contended = true});
  EXPECT_TRUE(Compare(cards_).cpu_contended());
  AddPair("quiet", {.factor = 3});
  EXPECT_EQ(Compare(cards_).verdict(), kSlower);
  EXPECT_FALSE(Compare(cards_).cpu_contended());
}

TEST_F(Groups, OneCardsContendedBaselineIsNoted) {
  AddPair("1", {});
  AddPair("2", {});
  EXPECT_THAT(Compare(cards_).contended_baseline_series(), testing::IsEmpty());
  AddPair("3", {}, {.cpu_contended = true});
  EXPECT_THAT(Compare(cards_).contended_baseline_series(), ElementsAre("device"));
}

TEST_F(Groups, AGroupRulesOutNoMoreThanItsCardsDoAndNamesThoseThatCannot) {
  for (int i = 0; i < 40; ++i) AddPair(absl::StrCat(i), {});
  EXPECT_GT(Compare(cards_).unseen_ratio(), 1.05);
  AddPair("noisy", {.processes = 1});
  const v1::Comparison result = Compare(cards_);
  EXPECT_EQ(result.verdict(), kSame);
  EXPECT_THAT(result.undecided_cards(), ElementsAre("40"));
}

TEST_F(Groups, ACardThatIsSlowerAloneIsNeverTheSameAmongMany) {
  AddPair("host", {.factor = 1.43});
  EXPECT_EQ(Compare(cards_).verdict(), kSlower);
  for (int i = 0; i < 40; ++i) AddPair("host", {});
  const v1::Comparison result = Compare(cards_);
  EXPECT_EQ(result.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(result.undecided_cards(), ElementsAre("0"));
}

TEST_F(Groups, WithoutPairsOneSlowHostProvesNothingAndSeveralDo) {
  const auto with_slow_hosts = [this](int count) {
    cards_.clear();
    for (int i = 0; i < 20; ++i) {
      cards_.push_back({.host = absl::StrCat("a", i), .a = {Keep()}});
      cards_.push_back(
          {.host = absl::StrCat("b", i), .b = {Keep({.factor = i < count ? 2.0 : 1})}});
    }
    return Compare(cards_);
  };
  const v1::Comparison one = with_slow_hosts(1);
  EXPECT_EQ(one.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(one.cells(0).doubt(), v1::DOUBT_HOSTS_DISAGREE);
  EXPECT_EQ(one.dissents_size(), 1);
  EXPECT_EQ(with_slow_hosts(5).verdict(), kSlower);
}

TEST_F(Groups, OneBadCardAmongEightMakesItsHostSlower) {
  for (int i = 0; i < 8; ++i) AddPair("host", {.factor = i == 5 ? 2.0 : 1.0});
  const v1::Comparison result = Compare(cards_);
  EXPECT_EQ(result.verdict(), kSlower);
  ASSERT_EQ(result.dissents_size(), 1);
  EXPECT_EQ(result.dissents(0).card(), "5");
}

TEST_F(Groups, OneHostThatFailsIsNotOutvoted) {
  for (const char* host : {"a", "b", "c"}) AddPair(host, {});
  AddPair("d", {.fail_from_bytes = 512 * kMib});
  EXPECT_THAT(Changed(Compare(cards_).ranges()), ElementsAre("failing alloc 536870912..536870912"));
}

TEST_F(Groups, UnpairedHostsAreJudgedAgainstTheSpreadAmongHosts) {
  const auto verdict = [this](double spread) {
    cards_.clear();
    for (int i = 0; i < 4; ++i) {
      const double ns = 50e3 * (1 + spread * i);
      cards_.push_back({.host = absl::StrCat("a", i), .a = {Keep({.ns = ns})}});
      cards_.push_back({.host = absl::StrCat("b", i), .b = {Keep({.ns = ns, .factor = 1.5})}});
    }
    EXPECT_FALSE(Compare(cards_).paired());
    return Compare(cards_).verdict();
  };
  EXPECT_EQ(verdict(0.01), kSlower);
  EXPECT_EQ(verdict(0.6), v1::VERDICT_INCONCLUSIVE);
}

TEST_F(Groups, ThreePeersNameTheOddOne) {
  AddPeers(2);
  AddPeers(1, {.factor = 2});
  EXPECT_THAT(PeerVerdicts(), ElementsAre(kSame, kSame, kSlower));
}

TEST_F(Groups, SeveralSlowPeersDoNotHideOneAnother) {
  AddPeers(2, {.factor = 3});
  AddPeers(3);
  EXPECT_THAT(PeerVerdicts(), ElementsAre(kSlower, kSlower, kSame, kSame, kSame));
}

TEST_F(Groups, TwoPeersDifferWithNoCulprit) {
  AddPeers(1);
  AddPeers(1, {.factor = 3});
  const std::vector<PeerVerdict> results = ComparePeers(peers_);
  for (const PeerVerdict& peer : results) {
    EXPECT_EQ(peer.comparison.verdict(), v1::VERDICT_INCONCLUSIVE);
    EXPECT_EQ(peer.comparison.cells(0).doubt(), v1::DOUBT_TWO_PEERS);
  }
  EXPECT_EQ(results[1].only_peer, 0);
  EXPECT_NEAR(results[1].comparison.cells(0).ratio(), 3, 0.1);
}

TEST_F(Groups, ALoneCardHasNoVerdict) {
  AddPeers(1);
  EXPECT_THAT(PeerVerdicts(), ElementsAre(v1::VERDICT_UNSPECIFIED));
}

TEST_F(Groups, ManyCardsGiveAHostNoMoreSayAmongPeers) {
  AddPeers(4, {.factor = 2}, "big");
  AddPeers(2);
  EXPECT_THAT(PeerVerdicts(), ElementsAre(kSlower, kSlower, kSlower, kSlower, kSame, kSame));
}

TEST_F(Groups, TheCardsOfOneHostArePeersWhereHostsAreFew) {
  AddPeers(3, {}, "host");
  AddPeers(1, {.factor = 2}, "host");
  EXPECT_THAT(PeerVerdicts(), ElementsAre(kSame, kSame, kSame, kSlower));
  AddPeers(1, {}, "other");
  EXPECT_THAT(PeerVerdicts(), ElementsAre(kSame, kSame, kSame, kSlower, kSame));
}

TEST_F(Groups, APeerThatLacksAProbeOrHasAnotherMethodIsNotBlamed) {
  AddPeers(3);
  AddPeers(1, {.fail_from_bytes = 0, .failure = v1::Failure::KIND_UNSUPPORTED});
  AddPeers(1, {.method = 2, .factor = 3});
  AddPeers(1, {.fail_from_bytes = 512 * kMib});
  const std::vector<PeerVerdict> results = ComparePeers(peers_);
  EXPECT_THAT(results[3].comparison.cells(), IsEmpty());
  EXPECT_THAT(results[4].comparison.cells(), IsEmpty());
  EXPECT_EQ(results[4].comparison.method_changes_size(), 1);
  EXPECT_EQ(results[5].comparison.verdict(), v1::VERDICT_FAILING);
}

}  // namespace
}  // namespace allocwatch::test
