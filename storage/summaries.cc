#include "storage/summaries.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "model/derived_version.h"
#include "storage/damage.h"
#include "storage/retention.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

constexpr char kSelectSummary[] =
    "SELECT run, version, data, checksum FROM summaries WHERE run = ?";

// The row's data is in `column`, and its checksum follows. Empty if it is damaged.
std::optional<RunSummary> DecodeIfIntact(const Row& row, int column, CurveChoice wanted,
                                         decltype(&DecodeSummary) decode) {
  if (!row.MatchesChecksum(column + 1)) return std::nullopt;
  absl::StatusOr<RunSummary> summary = decode(row.Bytes(column), wanted);
  if (!summary.ok()) return std::nullopt;
  return *std::move(summary);
}

absl::Status SummaryDamaged(Connection& db, Key run) {
  absl::Status damaged = absl::DataLossError("a summary has no run; run `allocwatch check`");
  RETURN_IF_ERROR(db.Query("SELECT id, host FROM runs WHERE key = ?", {run}, [&](const Row& row) {
    damaged = DerivedDataDamaged(absl::StrCat("the summary of run ", row.Bytes(0)), row.Int(1));
  }));
  return damaged;
}

}  // namespace

absl::Status SaveSummary(Connection& db, Key run, const RunSummary& summary) {
  // Reindexing mostly finds the same summary again, which then costs no write.
  return db.ExecuteWithChecksum(R"(
      INSERT INTO summaries (run, version, data, checksum) VALUES (?1, ?2, ?3, ?4)
      ON CONFLICT DO UPDATE SET version = ?2, data = ?3, checksum = ?4
      WHERE (checksum, version, data) IS NOT (?4, ?2, ?3))",
                                {run, kDerivedVersion, Blob{EncodeSummary(summary)}});
}

absl::Status DeleteSummary(Connection& db, Key run) {
  return db.Execute("DELETE FROM summaries WHERE run = ?", {run});
}

absl::StatusOr<std::optional<RunSummary>> LoadSummary(Connection& db, Key run, CurveChoice wanted) {
  std::optional<RunSummary> summary;
  RETURN_IF_ERROR(db.TryQuery(kSelectSummary, {run}, [&](const Row& row) {
    summary = DecodeIfIntact(row, 2, wanted, DecodeSummary);
    return summary ? absl::OkStatus() : SummaryDamaged(db, run);
  }));
  if (summary) return summary;
  ASSIGN_OR_RETURN(const bool was_the_record, SamplesAreDropped(db, run));
  if (was_the_record) return SummaryDamaged(db, run);
  return std::nullopt;
}

absl::StatusOr<bool> HasCurrentSummary(Connection& db, Key run) {
  bool current = false;
  RETURN_IF_ERROR(db.Query(kSelectSummary, {run}, [&](const Row& row) {
    current = row.Int(1) == kDerivedVersion && !row.IsNull(3) && row.MatchesChecksum(3);
  }));
  return current;
}

absl::Status SaveRollup(Connection& db, const RollupId& id, const RunSummary& summary) {
  return db.ExecuteWithChecksum(R"(
      INSERT INTO rollups (host, slot, block, configuration, data, checksum)
      VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET data = excluded.data, checksum = excluded.checksum)",
                                {id.card_history.host, id.card_history.number, id.block,
                                 id.configuration, Blob{EncodeRollup(summary)}});
}

absl::StatusOr<std::optional<RunSummary>> LoadRollup(Connection& db, const RollupId& id,
                                                     CurveChoice wanted) {
  std::optional<RunSummary> summary;
  RETURN_IF_ERROR(db.TryQuery(
      R"(
      SELECT host, slot, block, configuration, data, checksum FROM rollups
      WHERE host = ? AND slot = ? AND block = ? AND configuration = ?)",
      {id.card_history.host, id.card_history.number, id.block, id.configuration},
      [&](const Row& row) {
        summary = DecodeIfIntact(row, 4, wanted, DecodeRollup);
        return summary ? absl::OkStatus() : DerivedDataDamaged("a roll-up", id.card_history.host);
      }));
  return summary;
}

}  // namespace allocwatch::storage
