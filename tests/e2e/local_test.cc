// allocwatch with no server, and the choice between stores.

#include <csignal>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "report/terminal.h"
#include "tests/e2e/runs.h"

namespace allocwatch::test {
namespace {

using testing::HasSubstr;

std::string DefaultStoreOf(const Lab& lab) {
  return lab.dir() / "home/.local/share/allocwatch/local.db";
}

TEST(LocalMode, MeasuresThisMachineIntoTheDefaultStore) {
  const Lab lab;
  const Finished run = lab.Run(SmallRun({}));
  ASSERT_THAT(run, Exits(0));
  EXPECT_THAT(run.out, HasSubstr("From local store " + DefaultStoreOf(lab)));
  EXPECT_EQ(lab.Run({"runs", "--format", "json"}).json()["runs"].at(0)["state"], "done");

  const Finished narrow = lab.Run(SmallRun({}), {{"COLUMNS", ""}, {"LC_ALL", "C"}});
  for (const absl::string_view line : absl::StrSplit(narrow.out, '\n')) {
    EXPECT_LE(line.size(), 80U) << line;
    EXPECT_EQ(DisplayWidth(line), line.size()) << line;
  }
}

TEST(LocalMode, TwoRunsAtOnceEachRunTheirOwnJob) {
  const Lab lab;
  const auto first = lab.Spawn(SmallRun({"--format", "json"}, 5));
  const auto second = lab.Spawn(SmallRun({"--format", "json"}, 7));
  for (Process* process : {first.get(), second.get()}) {
    const Finished run = process->Wait();
    ASSERT_THAT(run, Exits(0));
    EXPECT_EQ(run.json()["runs"].size(), 1U);
  }
  EXPECT_EQ(StoredReplicates(DefaultStoreOf(lab)), 12);
  EXPECT_THAT(lab.Run({"check"}), Exits(0));
}

TEST(LocalMode, AKilledRunIsClosedAndNeverResumed) {
  const Lab lab;
  const auto victim = lab.Spawn(SmallRun({}, 1000));
  ASSERT_TRUE(victim->WaitForOutput("running"));
  ASSERT_TRUE(Eventually([&] { return StoredReplicates(DefaultStoreOf(lab)) > 0; }));
  victim->Stop(SIGKILL);
  const int64_t kept = StoredReplicates(DefaultStoreOf(lab));

  EXPECT_EQ(lab.Run({"runs", "--format", "json"}).json()["runs"].at(0)["state"], "failed");
  EXPECT_THAT(lab.Run(SmallRun({})), Exits(0));
  EXPECT_EQ(StoredReplicates(DefaultStoreOf(lab)), kept + 2);
  EXPECT_THAT(lab.Run({"check"}), Exits(0));
}

TEST(LocalMode, CtrlCEndsTheRunAsCancelled) {
  const Lab lab;
  const auto client = lab.Spawn(SmallRun({}, 1000));
  ASSERT_TRUE(client->WaitForOutput("running"));
  EXPECT_THAT(client->Stop(SIGINT), Exits(3));
  EXPECT_EQ(lab.Run({"runs", "--format", "json"}).json()["runs"].at(0)["state"], "cancelled");
}

TEST(LocalMode, NoStoreWritesOnlyAFileThatImports) {
  const Lab lab;
  for (const std::string name : {"run.json", "run.csv"}) {
    ASSERT_THAT(lab.Run(SmallRun({"--no-store", "-o", lab.dir() / name})), Exits(0));
    const std::string store = lab.dir() / (name + ".db");
    ASSERT_THAT(lab.Run({"import", lab.dir() / name, "--db", store}), Exits(0));
    EXPECT_EQ(StoredReplicates(store), 2);
  }
  EXPECT_FALSE(std::filesystem::exists(DefaultStoreOf(lab)));
}

TEST(LocalMode, TheFullPlanEndsWithItsExplanation) {
  const Lab lab;
  const nlohmann::json run = lab.Run({"run", "--plan", "full", "--samples", "2", "--size", "4k",
                                      "--gpus", "one", "--processes", "2", "--format", "json"})
                                 .json();
  EXPECT_TRUE(run.contains("findings")) << run;
  EXPECT_FALSE(run["runs"].at(0)["cells"].empty());
}

TEST(LocalMode, DryRunEstimatesAndStoresNothing) {
  const Lab lab;
  const nlohmann::json plan = lab.Run(SmallRun({"--dry-run", "--format", "json"})).json();
  EXPECT_EQ(plan["series"].at(0)["sizes_bytes"], nlohmann::json({4096, 65536}));
  EXPECT_EQ(plan["peak_host_bytes"], 65536);
  EXPECT_GT(plan["estimated_ns"], 0);
  EXPECT_FALSE(std::filesystem::exists(DefaultStoreOf(lab)));
}

TEST(StoreChoice, FlagsBeatVariablesWhichBeatALoginWhichBeatsTheLocalStore) {
  Lab lab;
  lab.StartServer();
  const std::string db = lab.dir() / "named.db", token = ReadFile(lab.admin_token()).value();
  ASSERT_THAT(lab.Run(SmallRun({"--db", db})), Exits(0));
  const auto store = [&](Arguments flags, const Variables& variables = {}) -> std::string {
    flags.insert(flags.begin(), {"hosts", "--format", "json"});
    return lab.Run(flags, variables).json().value("store", "");
  };
  const std::string server = "server " + lab.address(),
                    local = "local store " + DefaultStoreOf(lab);

  EXPECT_EQ(store({}), local);
  EXPECT_EQ(store({}, {{"ALLOCWATCH_SERVER", lab.address()}, {"ALLOCWATCH_TOKEN", token}}), server);
  ASSERT_THAT(lab.Run({"login", lab.address()}, {}, token), Exits(0));
  EXPECT_EQ(std::filesystem::status(lab.dir() / "home/.config/allocwatch/login").permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  EXPECT_EQ(store({}), server);
  EXPECT_EQ(store({}, {{"ALLOCWATCH_DB", db}}), "local store " + db);
  EXPECT_EQ(store({"--local"}, {{"ALLOCWATCH_DB", db}}), local);
  EXPECT_EQ(store(lab.AsAdmin({}), {{"ALLOCWATCH_DB", db}, {"ALLOCWATCH_TOKEN", "wrong"}}), server);
  EXPECT_THAT(lab.Run({"hosts"}, {{"ALLOCWATCH_TOKEN", "wrong"}}), Exits(4));
  EXPECT_EQ(lab.Run(SmallRun({"--format", "json"})).json()["store"], local);
  ASSERT_THAT(lab.Run({"logout"}), Exits(0));
  EXPECT_EQ(store({}), local);
}

}  // namespace
}  // namespace allocwatch::test
