// Derived data that is damaged or lost comes back the same.

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "query/index/reindexer.h"
#include "storage/check.h"
#include "storage/hosts.h"
#include "tests/query/store_fixture.h"

namespace allocwatch::test {
namespace {

class ReindexTest : public StoreTest {
 protected:
  void Execute(const std::string& sql) {
    ASSERT_OK(store_->Write([&](storage::Connection& db) -> absl::Status {
      RETURN_IF_ERROR(db.Execute(sql));
      return db.changes() > 0 ? absl::OkStatus() : absl::NotFoundError("no row for " + sql);
    }));
  }

  void ArriveWithAnAcceptedChange(int days) {
    Daily({}, days / 2);
    Daily({.day = days / 2, .slowdown = 3, .driver = "570.1", .boot = "boot-2"}, days);
    v1::AcknowledgeChangesRequest request;
    request.set_note("the new driver is worth it");
    ASSERT_EQ(repairing_.AcknowledgeChanges(request, "admin").value().changes_size(), 1);
  }

  template <typename Response>
  static std::string TextOf(const absl::StatusOr<Response>& answer) {
    EXPECT_OK(answer);
    return answer.ok() ? answer->DebugString() : "";
  }

  std::string Answers() {
    v1::ListChangesRequest changes;
    changes.set_with_facts(true);
    v1::GetHistoryRequest history;
    history.add_by("driver");
    v1::CompareRequest compare;
    compare.mutable_a()->set_text("driver=550");
    compare.mutable_b()->set_text("driver=570");
    return absl::StrCat(TextOf(repairing_.ListChanges(changes)),
                        TextOf(repairing_.GetHistory(history)), TextOf(repairing_.Compare(compare)),
                        TextOf(repairing_.CompareHosts({})));
  }

  query::Reindexer::Counts ReindexHost() {
    return reindexer_.Reindex(store_->Get(storage::ListHosts).value().front().key).value();
  }

  storage::CheckReport Check() { return store_->Get(storage::CheckStore).value(); }

  query::Reindexer reindexer_{*store_, [this] { return Day(today_ + 1); }};
  query::Queries repairing_{*store_, [this] { return Day(today_ + 1); }, {}, &reindexer_};
};

TEST_F(ReindexTest, GivesTheAnswersOfRunsThatCameOneByOne) {
  ArriveWithAnAcceptedChange(34);
  // A weak change, whose date depends on which runs a search sees.
  Daily({.day = 34, .slowdown = 3.6, .driver = "570.1", .boot = "boot-3"}, 52);
  const std::string before = Answers();
  EXPECT_THAT(before, testing::HasSubstr("the new driver is worth it"));
  EXPECT_EQ(ReindexHost().run_count, 52);
  EXPECT_EQ(Answers(), before);
}

TEST_F(ReindexTest, CheckFindsEachKindOfDerivedDamageAndQueriesRepairIt) {
  ArriveWithAnAcceptedChange(8);
  const std::string before = Answers();
  for (const char* damage :
       {"UPDATE summaries SET data = substr(data, 1, 40) WHERE run = 7",
        "UPDATE summaries SET data = x'' WHERE run = 8",
        "UPDATE rollups SET data = substr(data, 1, 40)", "UPDATE slots SET past = x'ff'",
        "UPDATE changes SET data = substr(data, 1, 2)",
        "UPDATE slot_runs SET disturbed = 1 WHERE run = 8",
        "UPDATE fact_sets SET facts = x'' WHERE key NOT IN (SELECT fact_set FROM runs)",
        "DELETE FROM changes", "DELETE FROM slots", "DELETE FROM slot_runs WHERE run = 8",
        "UPDATE changes SET facts_only = 1", "UPDATE changes SET slot = 7",
        "UPDATE slots SET slot = 5", "UPDATE slot_runs SET slot = 3 WHERE run > 4",
        "UPDATE rollups SET block = block + 9", "DELETE FROM indexed_hosts"}) {
    SCOPED_TRACE(damage);
    Execute(damage);
    const storage::CheckReport report = Check();
    EXPECT_THAT(report.problems, testing::Not(testing::IsEmpty()));
    EXPECT_FALSE(report.record_damaged);
    EXPECT_EQ(Answers(), before);
    EXPECT_THAT(Check().problems, testing::IsEmpty());
  }
}

TEST_F(ReindexTest, DerivedTablesThatWereAllEmptiedAreFoundAndRebuilt) {
  ArriveWithAnAcceptedChange(8);
  const std::string before = Answers();
  for (const char* table : {"slots", "slot_runs", "rollups", "changes", "indexed_hosts"})
    Execute(absl::StrCat("DELETE FROM ", table));
  EXPECT_THAT(Check().problems,
              testing::ElementsAre(testing::HasSubstr("does not match its runs")));
  EXPECT_FALSE(Check().record_damaged);
  EXPECT_EQ(Answers(), before);
  EXPECT_THAT(Check().problems, testing::IsEmpty());
}

TEST_F(ReindexTest, AServerFindsLostRowsByItselfAndNotForEachAnswer) {
  ArriveWithAnAcceptedChange(8);
  const query::Queries served(
      *store_, [this] { return Day(today_ + 1); }, [](storage::Key) { return true; }, &reindexer_);
  Execute("DELETE FROM changes");
  EXPECT_EQ(served.ListChanges({}).value().changes_size(), 0);
  ASSERT_OK(reindexer_.FindLostRows());
  EXPECT_EQ(served.ListChanges({}).value().changes_size(), 1);
}

TEST_F(ReindexTest, WeeksReadTheSameFromRollUpsAsFromRuns) {
  std::vector<MadeRun> runs;
  for (int day = 0; day < 75; ++day) {
    runs.push_back({.day = day, .slowdown = 1 + 0.001 * (day * day % 17), .disturbed = day == 20});
    if (day >= 38) runs.back().driver = "570.1";
    Arrive(runs.back());
  }
  const std::string rolled_up = History("week").DebugString();
  ReindexHost();
  EXPECT_EQ(History("week").DebugString(), rolled_up);
  Execute("DELETE FROM rollups WHERE block < 0");
  EXPECT_EQ(History("week").DebugString(), rolled_up);
}

TEST_F(ReindexTest, CheckFindsRunsMissingFromAnIndexThatLooksWhole) {
  Daily({}, 3);
  for (const char* table : {"slots", "slot_runs", "rollups"})
    Execute(absl::StrCat("DELETE FROM ", table));
  Execute("UPDATE indexed_hosts SET key_sum = 0");
  EXPECT_THAT(Check().problems,
              testing::ElementsAre(testing::HasSubstr("does not match its runs")));
}

TEST_F(ReindexTest, CheckFindsAChangedColumnOfARunAndReindexingDoesNotHideIt) {
  const std::string id = Arrive({});
  for (const auto& [column, step] :
       {std::pair("state", -1), std::pair("state", 1), std::pair("state", 2),
        std::pair("start_time", 1), std::pair("gpu_index", 1), std::pair("disturbed", 1),
        std::pair("imported", 1)}) {
    SCOPED_TRACE(absl::StrCat(column, " by ", step));
    Execute(absl::StrCat("UPDATE runs SET ", column, " = ", column, " + ", step));
    EXPECT_TRUE(Check().record_damaged);
    ReindexHost();
    EXPECT_THAT(Check().problems, testing::ElementsAre(testing::HasSubstr(id)));
    Execute(absl::StrCat("UPDATE runs SET ", column, " = ", column, " - ", step));
    ReindexHost();
    EXPECT_THAT(Check().problems, testing::IsEmpty());
  }
}

TEST_F(ReindexTest, ARunIsStoredAndShownDespiteADamagedSummaryBeforeIt) {
  Daily({}, 4);
  Execute("UPDATE summaries SET data = substr(data, 1, 40) WHERE run = 1");
  const std::string newest = Arrive({.day = 4});
  EXPECT_EQ(repairing_.CompareHosts({}).value().hosts(0).cards(0).run_id(), newest);
  EXPECT_THAT(Check().problems, testing::IsEmpty());
}

TEST_F(ReindexTest, OutdatedDataIsAnsweredFromWithAWarningUntilItIsRebuilt) {
  ArriveWithAnAcceptedChange(8);
  const std::string before = Answers();
  Execute("UPDATE indexed_hosts SET version = 0");
  Execute("UPDATE summaries SET version = 0, checksum = NULL");
  EXPECT_THAT(Answers(), testing::HasSubstr("yet to reindex gpu01"));
  ASSERT_OK(reindexer_.CatchUp(absl::InfiniteDuration()));
  EXPECT_EQ(Answers(), before);
}

TEST_F(ReindexTest, ASummaryWithoutSamplesIsKeptAndOneThatIsDamagedIsLeftOutAloud) {
  ArriveWithAnAcceptedChange(8);
  const std::string before = Answers();
  Execute("DELETE FROM replicates WHERE run <= 3");
  Execute("UPDATE runs SET thinned = 1 WHERE key <= 3");
  EXPECT_EQ(ReindexHost().damaged_run_count, 0);
  EXPECT_EQ(Answers(), before);

  Execute("UPDATE summaries SET data = substr(data, 1, 40) WHERE run = 2");
  EXPECT_TRUE(Check().record_damaged);
  EXPECT_EQ(ReindexHost().damaged_run_count, 1);
  EXPECT_THAT(Answers(), testing::HasSubstr("Damaged, and left out"));
}

TEST_F(ReindexTest, ARunThatLostBothSamplesAndSummaryIsLeftOutAloud) {
  ArriveWithAnAcceptedChange(8);
  Execute("DELETE FROM replicates WHERE run = 8");
  Execute("UPDATE runs SET thinned = 1 WHERE key = 8");
  Execute("DELETE FROM summaries WHERE run = 8");
  EXPECT_THAT(Answers(), testing::HasSubstr("Damaged, and left out"));
  EXPECT_TRUE(Check().record_damaged);
}

TEST_F(ReindexTest, DamageToARunsOwnDataIsFoundAndHidesNoOtherRun) {
  Daily({}, 2);
  Arrive({.day = 2, .boot = "boot-2"});
  for (const char* damage :
       {"UPDATE runs SET details = x'ff' WHERE key = 1",
        "UPDATE replicates SET data = substr(data, 1, 40) WHERE key = 9",
        "UPDATE fact_sets SET facts = x'' WHERE key = (SELECT fact_set FROM runs WHERE key = 3)"}) {
    SCOPED_TRACE(damage);
    const size_t known = Check().problems.size();
    Execute(damage);
    EXPECT_EQ(Check().problems.size(), known + 1);
    EXPECT_TRUE(Check().record_damaged);
    ReindexHost();
    EXPECT_EQ(repairing_.ListRuns({}).value().runs_size(), 3);
    EXPECT_OK(repairing_.CompareHosts({}));
  }
}

}  // namespace
}  // namespace allocwatch::test
