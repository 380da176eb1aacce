// A server and its agents as processes, driven as a user would.

#include <csignal>

#include "tests/e2e/runs.h"

namespace allocwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(LabOfProcesses, MeasuresThreeHostsAndComparesThem) {
  Lab lab;
  // Connections are direct, so a proxy that leads nowhere does no harm.
  std::string nowhere;
  const UniqueFd reserved = ReservePort(nowhere);
  lab.environment()["https_proxy"] = "http://" + nowhere;
  lab.StartServer();
  for (const char* name : {"gpu01", "gpu02", "gpu03"}) lab.StartAgent(name);
  ASSERT_THAT(lab.Run({"login", lab.address(), "--token-file", lab.admin_token()}), Exits(0));

  const Finished run = lab.Run(SmallRun({"--host", "gpu[01-03]", "--format", "json"}));
  ASSERT_THAT(run, Exits(0));
  EXPECT_THAT(run.err, HasSubstr("gpu02: done"));
  const nlohmann::json answer = run.json();
  EXPECT_EQ(answer["store"], "server " + lab.address());
  EXPECT_THAT(Pairs(answer["runs"], "host", "state"),
              ElementsAre(Pair("gpu01", "done"), Pair("gpu02", "done"), Pair("gpu03", "done")));
  for (const nlohmann::json& result : answer["runs"]) {
    EXPECT_EQ(result["job"], answer["job"]);
    // Two sizes, each with alloc, use, free and cycle.
    ASSERT_EQ(result["cells"].size(), 8U);
    EXPECT_GT(result["cells"][0]["median_ns"], 0);
  }
  EXPECT_EQ(StoredReplicates(StoreOf(lab)), 6);
  EXPECT_EQ(lab.Run({"compare", "--format", "json"}).json()["hosts"].size(), 3U);
  EXPECT_TRUE(
      lab.Run({"hosts", "--format", "json"}).json()["hosts"][0]["last_run_time"].is_string());
  EXPECT_THAT(Pairs(lab.Run({"jobs", "--format", "json"}).json()["jobs"], "requested_by", "state"),
              testing::Contains(Pair("admin", "done")));

  EXPECT_THAT(lab.agent("gpu01").Stop(SIGTERM), Exits(0));
  EXPECT_THAT(lab.server().Stop(SIGTERM), Exits(0));
}

TEST(LabOfProcesses, NamesAnOfflineHostAndKeepsTheOthersResults) {
  Lab lab;
  lab.StartServer();
  lab.StartAgent("gpu01");
  lab.StartAgent("gpu02").Stop(SIGKILL);
  ASSERT_TRUE(Eventually([&] { return !lab.IsOnline("gpu02"); }));

  const Finished run = lab.Admin(SmallRun({"--all", "--wait", "1s", "--format", "json"}));
  EXPECT_THAT(run, Exits(3));
  EXPECT_THAT(run.err, HasSubstr("gpu02 expired: the host was offline"));
  EXPECT_THAT(Pairs(run.json()["hosts"], "name", "state"),
              ElementsAre(Pair("gpu01", "done"), Pair("gpu02", "expired")));
  EXPECT_THAT(lab.Admin({"hosts"}).out, HasSubstr("gpu02: expired: the host was offline"));
}

TEST(LabOfProcesses, DetachedJobWaitsForItsHostAndCanBeWatchedOrCancelled) {
  Lab lab;
  lab.StartServer();
  lab.StartAgent("gpu01").Stop(SIGKILL);
  const std::string kept = Detach(lab, {"--all"}), dropped = Detach(lab, {"--all"});
  EXPECT_THAT(lab.Admin({"cancel", dropped}), Exits(0));

  const auto leaver = lab.Spawn(lab.AsAdmin({"watch", kept}));
  ASSERT_TRUE(leaver->WaitForOutput("offline"));
  EXPECT_THAT(leaver->Stop(SIGINT).err, HasSubstr("goes on"));

  lab.StartAgent("gpu01");
  EXPECT_THAT(lab.Admin({"watch", kept}), Exits(0));
  const Finished watched = lab.Admin({"watch", dropped});
  EXPECT_THAT(watched, Exits(3));
  EXPECT_THAT(watched.err, HasSubstr("gpu01 cancelled"));
  EXPECT_THAT(lab.Admin({"cancel", kept}).out, HasSubstr("already ended as done"));
}

TEST(LabOfProcesses, CtrlCCancelsAndKeepsWhatWasMeasured) {
  Lab lab;
  lab.StartServer();
  lab.StartAgent("gpu01");
  const auto client = lab.Spawn(lab.AsAdmin(SmallRun({"--all", "--format", "json"}, 1000)));
  ASSERT_TRUE(Eventually([&] { return StoredReplicates(StoreOf(lab)) > 0; }));
  const Finished run = client->Stop(SIGINT);
  ASSERT_THAT(run, Exits(3));
  const nlohmann::json watched = lab.Admin({"watch", run.json()["job"], "--format", "json"}).json();
  EXPECT_EQ(watched["state"], "cancelled");
  EXPECT_FALSE(watched["runs"].at(0)["cells"].empty());
}

TEST(LabOfProcesses, KillingTheServerInMidRunLosesAndDoublesNothing) {
  Lab lab;
  lab.StartServer();
  lab.StartAgent("gpu01");
  const auto client = lab.Spawn(lab.AsAdmin(SmallRun({"--all"}, kLongRunProcesses)));
  ASSERT_TRUE(client->WaitForOutput("gpu01: running"));
  lab.server().Stop(SIGKILL);
  ASSERT_LT(StoredReplicates(StoreOf(lab)), kLongRunProcesses);
  ASSERT_TRUE(client->WaitForOutput("Lost the server"));

  lab.StartServer();
  EXPECT_THAT(client->Wait(), Exits(0));
  EXPECT_EQ(StoredReplicates(StoreOf(lab)), kLongRunProcesses);
  EXPECT_THAT(lab.Admin({"check"}), Exits(0));
}

TEST(LabOfProcesses, KillingAnAgentInMidRunKeepsEveryFinishedReplicate) {
  Lab lab;
  lab.StartServer();
  lab.StartAgent("gpu01");
  const std::string job = Detach(lab, {"--all"}, kLongRunProcesses);
  ASSERT_TRUE(Eventually([&] { return StoredReplicates(StoreOf(lab)) > 0; }));
  lab.agent("gpu01").Stop(SIGKILL);
  const int64_t before = StoredReplicates(StoreOf(lab));
  ASSERT_LT(before, kLongRunProcesses);

  lab.StartAgent("gpu01");
  const Finished watched = lab.Admin({"watch", job, "--format", "json"});
  EXPECT_THAT(watched.json()["state"].get<std::string>(), testing::AnyOf("done", "failed"));
  EXPECT_GE(StoredReplicates(StoreOf(lab)), before);
  // Each run's replicates are numbered from 0 without a gap.
  EXPECT_EQ(
      Select(StoreOf(lab),
             "SELECT sum(top + 1) FROM (SELECT max(number) AS top FROM replicates GROUP BY run)"),
      StoredReplicates(StoreOf(lab)));
  EXPECT_THAT(lab.Admin({"check"}), Exits(0));
  EXPECT_THAT(lab.Admin(SmallRun({"--all"})), Exits(0));
}

}  // namespace
}  // namespace allocwatch::test
