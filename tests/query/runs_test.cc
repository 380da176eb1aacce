#include "storage/hosts.h"
#include "tests/query/store_fixture.h"

namespace allocwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class RunsTest : public StoreTest {
 protected:
  absl::StatusOr<std::vector<std::string>> Hosts(const std::string& filter) {
    v1::ListRunsRequest request;
    *request.mutable_filter() = FilterOf(filter);
    ASSIGN_OR_RETURN(const v1::ListRunsResponse answer, queries_.ListRuns(request));
    std::vector<std::string> hosts;
    for (const v1::Run& run : answer.runs()) hosts.push_back(run.host());
    return hosts;
  }

  absl::StatusOr<v1::ShowRunsResponse> Show(const std::string& selection) {
    v1::ShowRunsRequest request;
    request.mutable_selection()->set_text(selection);
    return queries_.ShowRuns(request);
  }

  void AddMixedLab() {
    Arrive({.host = "a", .day = 0, .driver = "550.78", .gpu = "NVIDIA A10", .kernel = "6.1.0"});
    Arrive({.host = "b",
            .day = 10,
            .driver = "570.86",
            .gpu = "NVIDIA A100-SXM4-80GB",
            .kernel = "6.12.5"});
    Arrive({.host = "c", .day = 40, .driver = "535.1", .series = "pinned,threads=4"});
  }
};

TEST_F(RunsTest, FiltersChooseRuns) {
  AddMixedLab();
  ASSERT_OK(store_->Write([](storage::Connection& db) {
    return storage::SetHostLabels(db, storage::FindOrAddHost(db, "b")->key, {"rack=7"});
  }));
  EXPECT_THAT(Hosts("").value(), ElementsAre("c", "b", "a"));
  EXPECT_THAT(Hosts("hosts: 'a,c'").value(), ElementsAre("c", "a"));
  EXPECT_THAT(Hosts("gpus: 'a10'").value(), ElementsAre("a"));
  EXPECT_THAT(Hosts("driver: '>=550'").value(), ElementsAre("b", "a"));
  EXPECT_THAT(Hosts("kernel: '6.1' until: '2026-01-31'").value(), ElementsAre("a"));
  EXPECT_THAT(Hosts("since: '7d'").value(), ElementsAre("c"));
  EXPECT_THAT(Hosts("labels: 'rack'").value(), ElementsAre("b"));
  EXPECT_THAT(Hosts("probes: 'pinned'").value(), ElementsAre("c"));
  EXPECT_THAT(Hosts("probes: 'device,pinned,threads=8'").value(), ElementsAre("b", "a"));
  EXPECT_THAT(Hosts("hosts: 'a' driver: '570'").value(), IsEmpty());
}

TEST_F(RunsTest, AFilterThatMatchesNothingListsWhatExists) {
  AddMixedLab();
  const auto lists = [](const char* text) { return FailsWith(absl::StatusCode::kNotFound, text); };
  EXPECT_THAT(Hosts("hosts: 'a,d'"), lists("no host 'd'; the store has a,b,c"));
  EXPECT_THAT(Hosts("driver: '55'"), lists("535.1, 550.78, 570.86"));
  EXPECT_THAT(Hosts("gpus: 'L4'"), lists("NVIDIA A10, NVIDIA A100-SXM4-80GB, NVIDIA H100"));
  EXPECT_THAT(Hosts("labels: 'rack'"), lists("none"));
  EXPECT_THAT(Hosts("probes: 'vmm'"), lists("device, pinned,threads=4"));
  EXPECT_THAT(Hosts("phases: 'free'"), lists("they have alloc"));
  EXPECT_THAT(Hosts("sizes: '4k'"), lists("256KiB, 512KiB"));
  EXPECT_THAT(Hosts("since: '2026-03-01' until: '2026-02-01'"),
              FailsWith(absl::StatusCode::kInvalidArgument, "swap"));
}

TEST_F(RunsTest, PagesNeitherSkipNorRepeatWhileRunsArrive) {
  for (const char* host : {"a", "b", "c", "d", "e"}) Arrive({.host = host});
  v1::ListRunsRequest request;
  request.set_page_size(2);
  std::string hosts;
  do {
    ASSERT_OK_AND_ASSIGN(const v1::ListRunsResponse page, queries_.ListRuns(request));
    for (const v1::Run& run : page.runs()) hosts += run.host();
    request.set_page_token(page.next_page_token());
    Arrive({.host = "late", .day = today_ + 1});
  } while (!request.page_token().empty());
  EXPECT_EQ(hosts, "edcba");
}

TEST_F(RunsTest, AHostIsItsLatestFinishedRunOnEachGpu) {
  const std::string old = Arrive({.day = 0});
  const std::string first = Arrive({.day = 5});
  const std::string second = Arrive({.day = 4, .gpu_index = 1});
  Arrive({.day = 6, .state = v1::STATE_CANCELLED});
  const auto ids = [&](const std::string& selection) {
    std::vector<std::string> found;
    const v1::ShowRunsResponse answer = Show(selection).value();
    for (const v1::RunResult& result : answer.runs()) found.push_back(result.run().id());
    return found;
  };
  EXPECT_THAT(ids("gpu01"), ElementsAre(first, second));
  EXPECT_THAT(ids("gpu01:1"), ElementsAre(second));
  EXPECT_THAT(ids("gpu01@2026-01-05"), ElementsAre(old, second));
  EXPECT_THAT(ids("gpu01:0@2026-01-06T04:00+02:00"), ElementsAre(old));
  EXPECT_THAT(Show("gpu01:7"), FailsWith(absl::StatusCode::kNotFound, "gpu01:0, gpu01:1"));
  EXPECT_THAT(Show("gpu01@2025-12-31"), FailsWith(absl::StatusCode::kNotFound, "2026-01-01"));
  EXPECT_THAT(Show("r+0123"), FailsWith(absl::StatusCode::kNotFound, "no run"));
  EXPECT_THAT(Show("colour=red"), FailsWith(absl::StatusCode::kInvalidArgument, "driver, "));
}

TEST_F(RunsTest, ARunIsShownBeforeItEndsWithItsFailures) {
  ASSERT_OK_AND_ASSIGN(const v1::ShowRunsResponse answer,
                       Show(Arrive({.largest_fails = true, .state = v1::STATE_RUNNING})));
  const v1::RunResult& result = answer.runs(0);
  ASSERT_EQ(result.curves(0).cells_size(), 11);
  EXPECT_NEAR(result.curves(0).cells(0).median_ns(), 40'000, 500);
  ASSERT_EQ(result.failures_size(), 1);
  EXPECT_THAT(result.failures(0).failure().reason(), HasSubstr("out of memory"));
}

}  // namespace
}  // namespace allocwatch::test
