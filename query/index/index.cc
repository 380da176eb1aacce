#include "query/index/index.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "analysis/changes/change_points.h"
#include "analysis/summary/summarize.h"
#include "query/index/card_changes.h"
#include "query/index/match_run_to_card.h"
#include "query/index/own_past.h"
#include "query/index/recovery.h"
#include "query/index/rollup.h"
#include "query/index/run_pool.h"
#include "query/select/reader.h"
#include "storage/alerts.h"
#include "storage/damage.h"
#include "storage/run_listing.h"
#include "storage/runs.h"
#include "storage/summaries.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

using RunsByCard = std::map<CardHistoryId, std::vector<IndexedRun>>;

// Change points are searched for in fixed blocks of a card's undisturbed runs. A block is settled
// by the search that sees exactly kChangeOpenRuns runs past its end. So the result depends on the
// runs alone, and not on whether they came one by one or are indexed all at once.
constexpr size_t kChangeBlockRuns = 16;

// FNV-1a over whole words. It is stored, so it must not vary between processes as abseil's does.
int64_t LayoutOf(const RunSummary& summary) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * 0x100000001b3, 23); };
  for (const CurveSummary& curve : summary.curves) {
    for (const char letter : curve.series + " " + curve.phase)
      mix(static_cast<unsigned char>(letter));
    for (const CellSummary& cell : curve.cells) mix(cell.size_bytes);
    for (const FailureSummary& failure : curve.failures) mix(~failure.size_bytes);
  }
  return static_cast<int64_t>(hash);
}

absl::Status SaveRollups(Reader& reader, CardHistoryId card_history, const RollupSpan& span,
                         RunPool& pool) {
  std::map<Key, std::vector<Key>> by_configuration;
  for (const IndexedRun& run : span.runs) {
    by_configuration[run.configuration].push_back(run.key);
  }
  for (const auto& [configuration, runs] : by_configuration) {
    // A lone run is its own roll-up.
    if (runs.size() == 1) continue;
    for (const Key run : runs) pool.Add(reader.Summary(run));
    RETURN_IF_ERROR(
        storage::SaveRollup(reader.db(), {card_history, span.block, configuration}, pool.Take()));
  }
  return absl::OkStatus();
}

absl::Status UpdateRollups(Reader& reader, CardHistoryId card_history,
                           absl::Span<const IndexedRun> steady, size_t first_new) {
  RunPool pool(kRollupRuns);
  for (size_t block = first_new / kRollupRuns; block * kRollupRuns < steady.size(); ++block) {
    for (const RollupSpan& span : SpansOfBlock(steady, block)) {
      // One that was closed by an older run is saved already.
      if (span.runs.end() < steady.begin() + first_new) continue;
      RETURN_IF_ERROR(SaveRollups(reader, card_history, span, pool));
    }
    reader.Trim();
  }
  return absl::OkStatus();
}

absl::Status UpdateChanges(Reader& reader, CardHistoryId card_history,
                           absl::Span<const IndexedRun> steady, size_t first_new) {
  const size_t open_runs = kChangeOpenRuns;
  size_t from = (first_new - std::min(first_new, open_runs)) / kChangeBlockRuns * kChangeBlockRuns;
  const size_t first_open = from;
  RETURN_IF_ERROR(storage::DeleteChangesFrom(reader.db(), card_history, steady[from]));
  for (bool settled = true; settled; from += kChangeBlockRuns) {
    const size_t seen = from + kChangeBlockRuns + open_runs;
    settled = seen <= steady.size();
    const absl::Span<const IndexedRun> block =
        steady.subspan(from, settled ? kChangeBlockRuns : steady.size());
    for (const storage::StoredChange& change :
         FindCardChanges(reader, steady.subspan(0, seen), from, {})) {
      const auto begins_it = [&](const IndexedRun& run) { return run.key == change.after_run; };
      if (absl::c_none_of(block, begins_it)) continue;
      RETURN_IF_ERROR(storage::InsertChange(reader.db(), card_history, change));
    }
    RETURN_IF_ERROR(reader.status());
    reader.Trim();
  }
  ASSIGN_OR_RETURN(std::vector<storage::StoredChange> changes,
                   storage::LoadChanges(reader.db(), card_history, /*with_facts=*/false));
  if (!MarkRecoveries(reader, steady, first_open, {}, changes)) return reader.status();
  RETURN_IF_ERROR(reader.status());
  return storage::ReplaceChanges(reader.db(), card_history, changes);
}

// `runs` are in order, and newer than any in the card history.
absl::Status AppendToCardHistory(storage::Connection& db, CardHistoryId card_history,
                                 absl::Span<const IndexedRun> runs) {
  size_t added = 0;
  for (const IndexedRun& run : runs) {
    RETURN_IF_ERROR(storage::AddToCardHistory(db, card_history, run));
    if (!run.disturbed) ++added;
  }
  if (added == 0) return absl::OkStatus();

  Reader reader(db);
  const std::vector<IndexedRun> steady = reader.SteadyRuns(card_history);
  RETURN_IF_ERROR(reader.status());
  const size_t first_new = steady.size() - added;
  RETURN_IF_ERROR(UpdateChanges(reader, card_history, steady, first_new));
  RETURN_IF_ERROR(UpdateRollups(reader, card_history, steady, first_new));
  return RefreshPast(reader, card_history);
}

// Empty where a run is of a new card, or is older than its card's newest.
std::optional<RunsByCard> PlaceAtEnds(Reader& reader, Key host, absl::Span<const IndexedRun> runs) {
  std::map<std::string, std::pair<CardHistoryId, IndexedRun>> ends;
  for (const CardHistoryId card_history :
       reader.Take(storage::ListCardHistories(reader.db(), host))) {
    reader.Note(storage::VisitCardHistoryBackwards(
        reader.db(), card_history, [&](const IndexedRun& newest) {
          ends[reader.Card(newest)] = {card_history, newest};
          return false;
        }));
  }
  RunsByCard placed;
  for (const IndexedRun& run : runs) {
    const auto end = ends.find(reader.Card(run));
    if (end == ends.end() || !RanBefore(end->second.second, run)) return std::nullopt;
    placed[end->second.first].push_back(run);
  }
  return placed;
}

// Takes all the host's runs out of their card histories, and places them anew along with `runs`.
RunsByCard PlaceAnew(Reader& reader, Key host, std::vector<IndexedRun> runs) {
  const auto added = static_cast<ptrdiff_t>(runs.size());
  for (const CardHistoryId card_history :
       reader.Take(storage::ListCardHistories(reader.db(), host))) {
    for (const IndexedRun& run : reader.Runs(card_history)) {
      if (!std::binary_search(runs.begin(), runs.begin() + added, run, storage::RanBefore)) {
        runs.push_back(run);
      }
    }
  }
  reader.Note(storage::ClearCardHistories(reader.db(), host));
  RunsByCard placed;
  int64_t number = 0;
  for (std::vector<IndexedRun>& card_history : MatchRunsToCards(reader, std::move(runs))) {
    placed[{host, number++}] = std::move(card_history);
  }
  return placed;
}

absl::Status AppendToCardHistories(Reader& reader, const RunsByCard& placed) {
  RETURN_IF_ERROR(reader.status());
  for (const auto& [card_history, runs] : placed) {
    RETURN_IF_ERROR(AppendToCardHistory(reader.db(), card_history, runs));
  }
  return absl::OkStatus();
}

// The key of the same facts without the boot id.
absl::StatusOr<Key> ConfigurationOf(storage::Connection& db, Key fact_set) {
  ASSIGN_OR_RETURN(v1::Facts facts, storage::LoadFactSet(db, fact_set));
  if (facts.mutable_configuration()->erase("boot_id") == 0) return fact_set;
  return storage::InternFactSet(db, facts);
}

// Empty for a run that belongs in no card history.
absl::StatusOr<std::optional<IndexedRun>> ToIndexedRun(storage::Connection& db,
                                                       storage::ListedRun listed,
                                                       const RunSummary& summary) {
  const bool finished = listed.state == v1::STATE_DONE || listed.state == v1::STATE_FAILED;
  if (!finished || summary.curves.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(listed.run.configuration, ConfigurationOf(db, listed.run.fact_set));
  listed.run.layout = LayoutOf(summary);
  return listed.run;
}

// Only a store that takes no more writes is a reason to fail the caller's write.
absl::Status MarkStaleAfter(storage::Connection& db, Key host, const absl::Status& error) {
  if (absl::IsResourceExhausted(error) || !db.in_transaction()) return error;
  storage::LogErrorOnce(absl::StrCat(error.message(), ", so its host is reindexed"));
  return storage::MarkStale(db, host);
}

absl::Status AddRunsOfHost(storage::Connection& db, Key host, std::vector<IndexedRun> runs) {
  ASSIGN_OR_RETURN(const storage::IndexState state, storage::LoadIndexState(db, host));
  ASSIGN_OR_RETURN(const bool rows_lost, storage::HasLostRows(db, state));
  if (!state.current() || rows_lost) return storage::MarkStale(db, host);
  std::sort(runs.begin(), runs.end(), storage::RanBefore);
  runs.erase(std::unique(runs.begin(), runs.end(),
                         [](const IndexedRun& a, const IndexedRun& b) { return a.key == b.key; }),
             runs.end());
  Reader reader(db);
  std::optional<RunsByCard> placed = PlaceAtEnds(reader, host, runs);
  if (!placed) placed = PlaceAnew(reader, host, std::move(runs));
  RETURN_IF_ERROR(AppendToCardHistories(reader, *placed));
  return storage::MarkCurrent(db, state);
}

// Saves a new summary first, if the stored one is damaged or outdated.
absl::StatusOr<RunSummary> CurrentSummary(storage::Connection& db, const storage::RunRef& run) {
  ASSIGN_OR_RETURN(const bool current, storage::HasCurrentSummary(db, run.key));
  if (current) {
    ASSIGN_OR_RETURN(std::optional<RunSummary> stored, storage::LoadSummary(db, run.key));
    if (stored) return *std::move(stored);
  }
  ASSIGN_OR_RETURN(RunSummary summary, SummarizeStoredRun(db, run));
  RETURN_IF_ERROR(storage::SaveSummary(db, run.key, summary));
  return summary;
}

// A change that begins at the last reviewed run is still waiting to be confirmed, and keeps its
// alert. Earlier ones are old news.
absl::Status SuppressOldAlerts(Reader& reader, CardHistoryId card_history, absl::Time now) {
  std::vector<IndexedRun> reviewed = reader.SteadyRuns(card_history);
  std::set<std::string> cards;
  for (const IndexedRun& run : reviewed) cards.insert(reader.Card(run));
  while (!reviewed.empty() &&
         reader.Take(storage::AwaitsReview(reader.db(), reviewed.back().key))) {
    reviewed.pop_back();
  }
  const absl::Time until =
      reviewed.size() < 2 ? absl::UnixEpoch() : reviewed[reviewed.size() - 2].time;
  for (const std::string& card : cards) {
    RETURN_IF_ERROR(storage::MarkReported(reader.db(), card_history.host, card, until, now));
  }
  return reader.status();
}

}  // namespace

absl::Status IndexRun(storage::Connection& db, Key run) {
  BatchIndexer indexer(db);
  RETURN_IF_ERROR(indexer.Add(run));
  return indexer.Finish();
}

absl::Status BatchIndexer::Add(Key run) {
  ASSIGN_OR_RETURN(const storage::RunRef ref, storage::LoadRunRef(db_, run));
  const absl::StatusOr<RunSummary> summary = SummarizeStoredRun(db_, ref);
  return summary.ok() ? Add(run, *summary) : MarkStaleAfter(db_, ref.host, summary.status());
}

absl::Status BatchIndexer::Add(Key run, const v1::RunData& data) {
  return Add(run, Summarize(data));
}

absl::Status BatchIndexer::Add(Key run, const RunSummary& summary) {
  RETURN_IF_ERROR(storage::SaveSummary(db_, run, summary));
  ASSIGN_OR_RETURN(const storage::ListedRun listed, storage::LoadListedRun(db_, run));
  const absl::StatusOr<std::optional<IndexedRun>> indexed = ToIndexedRun(db_, listed, summary);
  if (!indexed.ok()) return MarkStaleAfter(db_, listed.host, indexed.status());
  if (*indexed) {
    runs_by_host_[listed.host].push_back(**indexed);
    return absl::OkStatus();
  }
  // A run that the server gave up as failed may turn out to be cancelled.
  ASSIGN_OR_RETURN(const auto card_history, storage::FindCardHistoryOfRun(db_, run));
  return card_history ? storage::MarkStale(db_, listed.host) : absl::OkStatus();
}

absl::Status BatchIndexer::Finish() {
  for (auto& entry : std::exchange(runs_by_host_, {})) {
    const absl::Status added =
        db_.AllOrNothing([&] { return AddRunsOfHost(db_, entry.first, std::move(entry.second)); });
    if (!added.ok()) RETURN_IF_ERROR(MarkStaleAfter(db_, entry.first, added));
  }
  return absl::OkStatus();
}

absl::StatusOr<RunSummary> SummarizeStoredRun(storage::Connection& db, const storage::RunRef& run) {
  storage::ReplicateArena arena;
  ASSIGN_OR_RETURN(const auto replicates, storage::LoadReplicates(db, run.key, arena));
  if (!replicates.empty() && replicates.size() >= run.stored_replicate_count)
    return Summarize(replicates);
  absl::StatusOr<std::optional<RunSummary>> kept = storage::LoadSummary(db, run.key);
  if (!kept.ok() && !absl::IsDataLoss(kept.status())) return kept.status();
  if (kept.ok() && *kept) return **std::move(kept);
  if (kept.ok() && run.stored_replicate_count == 0) return RunSummary();
  ASSIGN_OR_RETURN(const v1::Run described, storage::LoadRun(db, run.key));
  if (replicates.empty()) {
    return absl::DataLossError(absl::StrCat("run ", described.id(),
                                            " has neither samples nor a summary that can be read"));
  }
  storage::LogErrorOnce(
      absl::StrCat("run ", described.id(), " is summarised without its damaged replicates"));
  return Summarize(replicates);
}

absl::StatusOr<storage::IndexState> RebuildHost(storage::Connection& db, Key host, absl::Time now) {
  ASSIGN_OR_RETURN(const storage::IndexState before, storage::LoadIndexState(db, host));
  RETURN_IF_ERROR(storage::ClearCardHistories(db, host));
  storage::IndexState state{.host = host};
  const absl::Time horizon = now + storage::kClockTolerance;
  RETURN_IF_ERROR(storage::VisitRunsBackwards(
      db, {.host = host, .since = horizon + absl::Microseconds(1)},
      [&](const storage::ListedRun& /*run*/) { return ++state.future_run_count > 0; }));

  std::vector<IndexedRun> runs;
  const auto add = [&](const storage::RunRef& run) -> absl::Status {
    ASSIGN_OR_RETURN(const RunSummary summary, CurrentSummary(db, run));
    ASSIGN_OR_RETURN(const storage::ListedRun listed, storage::LoadListedRun(db, run.key));
    ASSIGN_OR_RETURN(const std::optional<IndexedRun> indexed, ToIndexedRun(db, listed, summary));
    if (indexed && indexed->time <= horizon) runs.push_back(*indexed);
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const std::vector<storage::RunRef> ended, storage::EndedRunsOfHost(db, host));
  for (const storage::RunRef& run : ended) {
    absl::Status added = add(run);
    if (added.ok()) continue;
    if (!absl::IsDataLoss(added) || !db.in_transaction()) return added;
    storage::LogErrorOnce(
        absl::StrCat("a run is left out of its card's history: ", added.message()));
    ++state.damaged_run_count;
  }

  Reader reader(db);
  const RunsByCard placed = PlaceAnew(reader, host, std::move(runs));
  RETURN_IF_ERROR(AppendToCardHistories(reader, placed));
  // Otherwise the same code has seen the same runs, and finds the same changes.
  if (before.outdated || before.future_run_count != state.future_run_count) {
    for (const auto& entry : placed) RETURN_IF_ERROR(SuppressOldAlerts(reader, entry.first, now));
  }
  RETURN_IF_ERROR(storage::MarkCurrent(db, state));
  return state;
}

}  // namespace allocwatch::query
