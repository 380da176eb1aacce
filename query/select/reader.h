// Reads the store for one question, keeping what it has read.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/types/span.h"
#include "model/summary.h"
#include "query/select/cell_filter.h"
#include "storage/card_histories.h"
#include "storage/summaries.h"

namespace allocwatch::query {

using storage::CardHistoryId;
using storage::IndexedRun;
using storage::Key;

struct FactSet {
  v1::Facts facts;
  // Equal for cards that are peers: the same model, however it is spelled, and MIG profile.
  std::string model;
};

// Tells the cards of one host apart: by UUID, or by model and place where an import gave none.
std::string CardIdentity(const std::string& uuid, const std::string& gpu,
                         std::optional<uint32_t> gpu_index);

// What cannot be read comes back empty, and status() keeps the first error. So code may read
// freely, as long as it checks status() before it answers or commits.
class Reader {
 public:
  // All that is kept but the summaries. A copy shares its entries, which never change.
  struct Cache {
    absl::flat_hash_map<Key, std::shared_ptr<const FactSet>> fact_sets;
    std::map<std::string, std::string> model_names;
    std::map<Key, std::vector<CardHistoryId>> card_histories;
    std::map<CardHistoryId, std::shared_ptr<const std::vector<IndexedRun>>> runs;
    std::map<Key, std::shared_ptr<const std::pair<v1::Run, RunSummary>>> adopted;
  };

  explicit Reader(storage::Connection& db, CellFilter cells = {})
      : db_(db), cells_(std::move(cells)) {}

  storage::Connection& db() { return db_; }
  const CellFilter& cells() const { return cells_; }
  const absl::Status& status() const { return status_; }

  const Cache& cache() const { return cache_; }
  // From a reader of an equal snapshot.
  void AddToCache(Cache cache);

  void Note(const absl::Status& status) { status_.Update(status); }
  template <typename T>
  T Take(absl::StatusOr<T> result) {
    if (result.ok()) return *std::move(result);
    Note(result.status());
    return T();
  }

  const FactSet& Facts(Key fact_set);
  const std::string& Model(const IndexedRun& run) { return Facts(run.configuration).model; }
  std::string Card(const IndexedRun& run);
  // How to show a model that Facts() has met.
  const std::string& ModelName(const std::string& model) { return cache_.model_names[model]; }

  // As they were when first asked for.
  const std::vector<CardHistoryId>& CardHistories(Key host);
  // The hosts that it has been asked that for.
  std::vector<Key> HostsRead() const;

  // Oldest first.
  const std::vector<IndexedRun>& Runs(CardHistoryId card_history);
  std::vector<IndexedRun> SteadyRuns(CardHistoryId card_history);

  // Only the cells that the filter passes. It lasts until Trim() or Forget().
  const RunSummary& Summary(Key run);
  std::vector<const RunSummary*> Summaries(absl::Span<const IndexedRun> runs);
  // The same, without keeping it.
  RunSummary ReadSummary(Key run, absl::Span<const std::string> only_series = {});
  // Empty where the store has no such roll-up.
  std::optional<RunSummary> ReadRollup(const storage::RollupId& id);
  // Whether the filter leaves anything of the run.
  bool HasCells(const IndexedRun& run);

  // Until the next Forget(), summaries are read with these series alone.
  void ReadOnlySeries(std::vector<std::string> series);

  // Lets go of the summaries read, which take far more room than the rest: always, or where they
  // have grown many.
  void Forget() { ReadOnlySeries({}); }
  void Trim();

  // Makes a run from outside the store readable like any other, under negative keys.
  IndexedRun Adopt(const v1::RunData& data);
  v1::Run LoadRun(Key run);
  // Its id, state and disturbed mark.
  v1::Run LoadRunOutline(Key run);

 private:
  const FactSet& Remember(Key key, v1::Facts facts);

  storage::Connection& db_;
  CellFilter cells_;
  absl::Status status_;
  Cache cache_;
  std::map<int64_t, bool> layout_has_cells_;
  absl::node_hash_map<Key, RunSummary> summaries_;
  // Empty for all.
  std::vector<std::string> only_series_;
};

// Imports may not number their cards, which then count in the order in which they first ran.
uint32_t GpuNumber(CardHistoryId card_history, const IndexedRun& run);

// That number for showing. Empty for such a card that is its host's only one, and for no GPU.
std::optional<uint32_t> CardNumber(Reader& reader, CardHistoryId card_history,
                                   const IndexedRun& run);

}  // namespace allocwatch::query
