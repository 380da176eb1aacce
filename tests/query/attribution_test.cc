// An answer names only the causes that its evidence supports, in a lab of any size.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "analysis/compare/differences.h"
#include "nlohmann/json.hpp"
#include "query/select/pairing.h"
#include "report/answers/answers.h"
#include "report/answers/phrases.h"
#include "report/answers/undecided.h"
#include "tests/query/store_fixture.h"

namespace allocwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class AttributionTest : public StoreTest {
 protected:
  // "new" gets a kernel and a driver with its reboot, and "control" only the reboot.
  void Trial(double new_slowdown, double control_slowdown) {
    for (const char* host : {"new", "control"}) Daily({.host = host}, 3);
    Daily({.host = "new",
           .day = 3,
           .slowdown = new_slowdown,
           .driver = "570.1",
           .boot = "boot-2",
           .kernel = "6.8"},
          6);
    Daily({.host = "control", .day = 3, .slowdown = control_slowdown, .boot = "boot-2"}, 6);
  }
};

TEST_F(AttributionTest, AControlThatSlowedTooClearsTheKernelAndTheDriverInEveryAnswer) {
  Trial(3, 3);
  const v1::Filter only_new = FilterOf("hosts: 'new'");
  const v1::CompareResponse compared = Compare("driver=550", "driver=570", only_new);
  const v1::ChangeEvent event = Changes(only_new).changes().at(0).event();
  EXPECT_EQ(compared.verdict(), v1::VERDICT_SLOWER);
  for (const v1::Attribution& attribution :
       {compared.attribution(), event.attribution(),
        History("kernel", only_new).groups(1).steps(0).change().attribution(),
        PeerComparison(only_new).hosts(0).cards(0).past_attribution()}) {
    EXPECT_THAT(attribution.groups(), ElementsAre("boot"));
    EXPECT_THAT(attribution.control_hosts(), ElementsAre("control"));
    EXPECT_FALSE(attribution.confounded());
    EXPECT_EQ(attribution.differences_size(), 2);
  }
  EXPECT_THAT(
      EventSentence(event),
      HasSubstr("control only rebooted and slowed as much, which clears driver and kernel"));
}

TEST_F(AttributionTest, AControlThatSlowedFarLessClearsNothing) {
  Trial(6, 2);
  const v1::Attribution attribution = Compare("driver=550", "driver=570").attribution();
  EXPECT_THAT(attribution.groups(), ElementsAre("driver", "kernel"));
  EXPECT_THAT(attribution.control_hosts(), IsEmpty());
}

TEST_F(AttributionTest, ARunWithNoQuietCoreBlamesNoDriver) {
  Daily({}, 3);
  Daily({.day = 3, .slowdown = 3, .driver = "570.1", .cpu_contended = true}, 6);
  for (const v1::Attribution& attribution :
       {Compare("driver=550", "driver=570").attribution(),
        Changes().changes().at(0).event().attribution(),
        PeerComparison().hosts(0).cards(0).past_attribution()}) {
    EXPECT_TRUE(attribution.cpu_contended());
    EXPECT_THAT(attribution.groups(), ElementsAre("cpu_contention"));
  }
}

TEST_F(AttributionTest, HostsSlowAlongWithTheirPeersOnlyIfThoseSlowed) {
  // These two were faster than the rest, and have only come level.
  for (const char* host : {"a", "b"}) {
    Daily({.host = host}, 3);
    Daily({.host = host, .day = 3, .slowdown = 2}, 6);
  }
  for (const char* host : {"c", "d", "e"}) Daily({.host = host, .slowdown = 2}, 6);
  const auto headline = [this] {
    return PeersJson(PeerComparison())["summary"].get<std::string>();
  };
  EXPECT_THAT(headline(), HasSubstr("are slower"));
  EXPECT_THAT(headline(), Not(HasSubstr("along with")));

  for (const char* host : {"a", "b", "c", "d", "e"})
    Daily({.host = host, .day = 6, .slowdown = 5}, 9);
  EXPECT_THAT(headline(), HasSubstr("5 slowed along with their peers"));
}

TEST_F(AttributionTest, PeersThatSlowedInAnotherSeriesDidNotSlowAlongWithAHost) {
  for (const auto& [host, series] :
       {std::pair("a", "device"), std::pair("b", "device"), std::pair("c", "vmm")}) {
    Daily({.host = host, .series = series}, 3);
    Daily({.host = host, .day = 3, .slowdown = 3, .series = series}, 6);
  }
  const v1::CompareHostsResponse answer = PeerComparison();
  ASSERT_EQ(answer.hosts_size(), 3);
  for (const v1::HostStanding& host : answer.hosts()) {
    EXPECT_EQ(host.cards(0).slowed_peer_host_count(), host.name() == "c" ? 0U : 1U) << host.name();
  }
}

TEST_F(AttributionTest, TheCauseIsShownWithItsOwnValuesAndNotTheNumberOfGpus) {
  v1::Facts before, after;
  before.mutable_configuration()->insert({{"gpus_installed", "4"}, {"persistence", "on"}});
  after.mutable_configuration()->insert({{"gpus_installed", "8"}, {"persistence", "off"}});
  EXPECT_EQ(answers::CausePhrase(DifferencesWithinHosts({{&before, &after}})),
            "only persistence differs (on → off)");
}

TEST_F(AttributionTest, TheSameSaysHowManyCardsItLeavesOut) {
  const std::string a = Arrive({});
  v1::CompareResponse answer = Compare(a, Arrive({.day = 1}));
  EXPECT_THAT(CompareJson(answer)["summary"].get<std::string>(), Not(HasSubstr("leaves out")));
  answer.mutable_models(0)->mutable_comparison()->add_undecided_cards("gpu02:0");
  EXPECT_THAT(CompareJson(answer)["summary"].get<std::string>(),
              HasSubstr("gone unseen. That leaves out 1 undecided GPU."));
}

TEST_F(AttributionTest, AHistoryCountsRunsAndHostsForEachModel) {
  Daily({.host = "a"}, 3);
  Arrive({.host = "b"});
  Arrive({.host = "c", .gpu = "NVIDIA L4"});
  const Json models = HistoryJson(History("driver"))["groups"][0]["models"];
  EXPECT_EQ(models, Json::parse(R"([{"gpu": "NVIDIA H100", "run_count": 4, "host_count": 2},
                                    {"gpu": "NVIDIA L4", "run_count": 1, "host_count": 1}])"));
}

TEST_F(AttributionTest, AnUndecidedAnswerNamesItsCellsAndTheRunThatWouldSettleIt) {
  const std::string a = Arrive({});
  const v1::CompareResponse open =
      Compare(a, Arrive({.day = 1, .slowdown = 1.5, .cpu_contended = true}));
  EXPECT_THAT(
      CompareJson(open)["summary"].get<std::string>(),
      HasSubstr("cudaMalloc is undecided from 64 MiB up; the slower side found no quiet CPU"));
  EXPECT_EQ(SettlingCommand(open, {.remote = true}), "allocwatch run --host gpu01 --probe device");
  EXPECT_EQ(SettlingCommand(open, {.store_flags = " --db l.db"}),
            "allocwatch run --db l.db --probe device");
  EXPECT_THAT(SettlingCommand(Compare(a, Arrive({.day = 2})), {}), IsEmpty());
}

TEST_F(AttributionTest, ABaselineWithNoQuietCoreIsSaidToHideASlowdown) {
  const std::string contended = Arrive({.cpu_contended = true});
  const std::string quiet = Arrive({.day = 1});
  EXPECT_THAT(Compare(contended, quiet).coverage().gaps(),
              testing::ElementsAre(HasSubstr("baseline found no quiet CPU core")));
  EXPECT_THAT(Compare(quiet, contended).coverage().gaps(), IsEmpty());
}

TEST_F(AttributionTest, ALabThatIsScreenedStillReadsEachSuspectInFull) {
  std::vector<MadeRun> runs;
  for (uint32_t card = 0; card <= query::kMostCardsUnscreened; ++card) {
    // Too little for two runs to show, and hidden at first behind a small run.
    const bool slowed = card == 13;
    for (int day = slowed ? 0 : 4; day < (slowed ? 10 : 6); ++day) {
      runs.push_back({.host = absl::StrCat("gpu", card / 8),
                      .day = day,
                      .slowdown = slowed && day >= 5 ? 1.25 : 1,
                      .driver = day < 5 ? "550.78" : "570.86",
                      .gpu_index = card % 8,
                      .small = slowed && day == 5});
    }
  }
  Import(runs);
  const v1::CompareResponse answer = Compare("driver=550", "driver=570");
  EXPECT_EQ(answer.verdict(), v1::VERDICT_SLOWER);
  EXPECT_THAT(CompareJson(answer)["summary"].get<std::string>(),
              HasSubstr("on 1 of 101 GPUs (gpu1:5)"));
  EXPECT_EQ(answer.models(0).b_run_ids_size(), 105);
  EXPECT_EQ(History("driver").groups(1).verdict(), v1::VERDICT_SLOWER);
}

}  // namespace
}  // namespace allocwatch::test
