// The commands that find and undo damage and slips, and a server on a full disk.

#include <csignal>
#include <filesystem>
#include <string>

#include "nlohmann/json.hpp"
#include "tests/e2e/runs.h"
#include "tests/support/full_disk.h"
#include "tests/support/lab.h"
#include "util/files.h"

namespace allocwatch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class RepairTest : public testing::Test {
 protected:
  std::string CsvAt(const std::string& time) const {
    return lab_.dir().Write(
        "run.csv", "host,time,gpu,driver,kernel,probe,phase,bytes,process,ns\ngpu01," + time +
                       ",A100,550,6.1,device,alloc,4096,0,41001\n");
  }

  Finished OnStore(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--db", store_});
    return lab_.Run(arguments);
  }

  void Execute(const std::string& sql) const {
    ASSERT_OK(storage::Connection::Open(store_, /*create=*/false).value()->Script(sql));
  }

  Lab lab_;
  const std::string store_ = lab_.dir() / "lab.db";
};

TEST_F(RepairTest, CheckChangesNoByteAndReindexRepairsWhatItFinds) {
  ASSERT_THAT(OnStore({"import", CsvAt("2020-01-01")}), Exits(0));
  // As in a backup, which any other command would switch to the write-ahead log.
  Execute("UPDATE summaries SET data = substr(data, 1, 9); PRAGMA journal_mode = DELETE");
  const std::string before = ReadFile(store_).value();
  const Finished checked = OnStore({"check"});
  EXPECT_THAT(checked, Exits(5));
  EXPECT_THAT(checked.out, testing::AllOf(HasSubstr("its summary"), HasSubstr("reindex")));
  EXPECT_TRUE(ReadFile(store_).value() == before);
  EXPECT_EQ(OnStore({"reindex", "--format", "json"}).json()["run_count"], 1);
  EXPECT_THAT(OnStore({"check"}), Exits(0));
  EXPECT_FALSE(std::filesystem::exists(store_ + "-wal"));
}

TEST_F(RepairTest, AnImportFromTheFutureIsRefusedAndAnOldOneCanBeDeleted) {
  ASSERT_THAT(OnStore({"import", CsvAt("2020-01-01")}), Exits(0));
  EXPECT_THAT(OnStore({"import", CsvAt("2162-01-01")}), IsRefusal(2, "in the future"));
  ASSERT_THAT(OnStore({"import", CsvAt("2021-01-01")}), Exits(0));
  Execute("UPDATE runs SET start_time = unixepoch('2162-01-01') * 1000000 WHERE key = 2");
  const auto list = [&] { return OnStore({"runs", "--format", "json"}).json()["runs"]; };
  const nlohmann::json runs = list();
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(OnStore({"show", "gpu01", "--format", "json"}).json()["runs"][0]["id"], runs[1]["id"]);

  const std::string misdated = runs[0]["id"];
  EXPECT_THAT(OnStore({"runs", "delete", misdated}), IsRefusal(2, "--yes"));
  EXPECT_THAT(OnStore({"runs", "delete", misdated, "r+0000000000000000", "--yes"}),
              IsRefusal(2, "nothing was deleted"));
  EXPECT_EQ(list().size(), 2);
  EXPECT_THAT(OnStore({"runs", "delete", misdated, "--yes"}), Exits(0));
  EXPECT_EQ(list().size(), 1);
  EXPECT_THAT(OnStore({"check"}), Exits(0));
}

TEST_F(RepairTest, TokensGetNamesOfTheirOwnAndOnlyAdminsDeleteOrReindex) {
  lab_.StartServer();
  const std::string token = lab_.dir() / "ci.token";
  ASSERT_THAT(lab_.Admin({"token", "create", "--role", "operator", "--name", "ci", "-o", token}),
              Exits(0));
  EXPECT_THAT(lab_.Admin({"token", "create", "--role", "viewer", "--name", "ci"}),
              IsRefusal(2, "already"));
  EXPECT_EQ(lab_.Admin({"token", "create", "--role", "admin", "--format", "json"}).json()["name"],
            "admin-2");
  EXPECT_THAT(lab_.Run(lab_.As(token, {"reindex"})), IsRefusal(4, "admin"));
  EXPECT_THAT(lab_.Run(lab_.As(token, {"runs", "delete", "r+0000000000000000", "--yes"})),
              IsRefusal(4, "admin"));
}

TEST_F(RepairTest, RowsLostFromALocalStoreOnAFullDiskAreRebuiltInACopyOrRefused) {
  ASSERT_THAT(OnStore({"import", CsvAt("2026-01-05T10:00:00Z")}), Exits(0));
  Execute("DELETE FROM slot_runs");
  const Finished full = Process({"prlimit", "--fsize=3000:unlimited", BuildPath("allocwatch"),
                                 "history", "--db", store_},
                                lab_.environment())
                            .Wait();
  // This limit holds for the temporary folder too.
  EXPECT_THAT(full, IsRefusal(5, "a temporary copy failed too"));
}

TEST_F(RepairTest, AServerOnAFullDiskRestartsAnswersAndSaysWhyAHostWaits) {
  lab_.StartServer();
  Process& agent = lab_.StartAgent("gpu01");
  ASSERT_THAT(lab_.Admin(SmallRun({"--all"})), Exits(0));
  agent.Signal(SIGSTOP);
  const std::string job = Detach(lab_, {"--all"});
  ASSERT_THAT(lab_.server().Stop(SIGTERM), Exits(0));
  agent.Signal(SIGCONT);

  // Room for what a command prints, and not for a page of the store.
  const auto on_full_disk = [&](Arguments arguments) {
    arguments.insert(arguments.begin(),
                     {"prlimit", "--fsize=3000:unlimited", BuildPath("allocwatch")});
    return std::make_unique<Process>(arguments, lab_.environment());
  };
  const Finished local = on_full_disk({"runs", "--db", StoreOf(lab_)})->Wait();
  EXPECT_THAT(local, Exits(0));
  EXPECT_THAT(local.out, HasSubstr("gpu01"));

  const auto server =
      on_full_disk({"server", "--data", lab_.server_dir(), "--listen", lab_.address()});
  ASSERT_TRUE(server->WaitForOutput("disk is full"));
  ASSERT_TRUE(agent.WaitForOutput("disk is full"));
  const Finished hosts = lab_.Admin({"hosts"});
  EXPECT_THAT(hosts.out, testing::AllOf(HasSubstr("disk is full"), Not(HasSubstr("offline"))));
  EXPECT_THAT(lab_.Admin({"show", "gpu01"}), Exits(0));
  const auto watcher = lab_.Spawn(lab_.AsAdmin({"watch", job}));
  EXPECT_TRUE(watcher->WaitForOutput("disk is full"));

  FreeDisk(server->pid());
  EXPECT_THAT(watcher->Wait(), Exits(0));
  EXPECT_THAT(lab_.Run({"check", "--db", StoreOf(lab_)}), Exits(0));
}

}  // namespace
}  // namespace allocwatch::test
