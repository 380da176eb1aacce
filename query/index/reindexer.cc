#include "query/index/reindexer.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "model/host_list.h"
#include "query/index/index.h"
#include "storage/damage.h"
#include "storage/hosts.h"
#include "storage/read_only.h"
#include "storage/summaries.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch::query {
namespace {

using storage::Connection;
using storage::IndexState;
using storage::RunRef;

constexpr size_t kSummariesPerWrite = 32;
constexpr size_t kHostsPerCheck = 32;
constexpr unsigned kMaxReindexThreads = 4;
// After this a query answers from what there is, with a warning.
constexpr absl::Duration kLongestWaitForRebuilds = absl::Seconds(10);
constexpr absl::Duration kStoreRetryInterval = absl::Seconds(5);
constexpr absl::Duration kRebuildRetryInterval = absl::Minutes(1);

absl::Status RefreshSummaries(storage::Database& store, absl::Span<const RunRef> runs, bool all) {
  std::vector<std::pair<RunRef, RunSummary>> fresh;
  RETURN_IF_ERROR(store.Read([&](Connection& db) -> absl::Status {
    for (const RunRef& run : runs) {
      // A summary with no samples behind it cannot be made any fresher.
      ASSIGN_OR_RETURN(const bool has_samples, storage::HasReplicates(db, run.key));
      if (!all || !has_samples) {
        ASSIGN_OR_RETURN(const bool current, storage::HasCurrentSummary(db, run.key));
        if (current) continue;
      }
      // RebuildHost meets any error again, and deals with it.
      absl::StatusOr<RunSummary> summary = SummarizeStoredRun(db, run);
      if (summary.ok()) fresh.emplace_back(run, *std::move(summary));
    }
    return absl::OkStatus();
  }));
  if (fresh.empty()) return absl::OkStatus();
  return store.Write([&](Connection& db) -> absl::Status {
    for (const auto& [run, summary] : fresh) {
      // The run may have been deleted, or given more replicates, since it was listed.
      const absl::StatusOr<RunRef> latest = storage::LoadRunRef(db, run.key);
      if (latest.ok() && *latest == run)
        RETURN_IF_ERROR(storage::SaveSummary(db, run.key, summary));
    }
    return absl::OkStatus();
  });
}

// Calls `work` for each piece of `all`, on a few threads.
template <typename T, typename Work>
absl::Status InParallel(absl::Span<const T> all, size_t piece, Work work) {
  std::atomic<size_t> next = 0;
  const auto take_pieces = [&]() -> absl::Status {
    for (size_t first = 0; (first = next.fetch_add(piece)) < all.size();) {
      RETURN_IF_ERROR(work(all.subspan(first, piece)));
    }
    return absl::OkStatus();
  };
  const size_t threads = std::min<size_t>(
      std::min(std::thread::hardware_concurrency(), kMaxReindexThreads), all.size() / piece + 1);
  std::vector<std::future<absl::Status>> others;
  while (others.size() + 1 < threads) others.push_back(std::async(std::launch::async, take_pieces));
  absl::Status status = take_pieces();
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

// A host that cannot be read is left to the queries, which report the damage.
std::vector<storage::Key> HostsWithLostRows(storage::Database& store,
                                            absl::Span<const storage::Key> hosts) {
  std::vector<storage::Key> lost;
  const auto check = [&](Connection& db) {
    for (const storage::Key host : hosts) {
      const absl::StatusOr<IndexState> state = storage::LoadIndexState(db, host);
      if (state.ok() && storage::HasLostRows(db, *state).value_or(false)) lost.push_back(host);
    }
    return absl::OkStatus();
  };
  store.Read(check).IgnoreError();
  return lost;
}

absl::StatusOr<std::vector<IndexState>> PendingHosts(storage::Database& store, absl::Time now) {
  ASSIGN_OR_RETURN(std::vector<IndexState> states, store.Get([&](Connection& db) {
    return storage::ListIncompleteIndexes(db, now);
  }));
  std::erase_if(states, [](const IndexState& state) { return state.current(); });
  // A stale host has new runs that no answer shows yet.
  absl::c_stable_partition(states, [](const IndexState& state) { return state.stale; });
  return states;
}

}  // namespace

absl::StatusOr<Reindexer::Counts> Reindexer::Reindex(storage::Key host) {
  return Rebuild(host, Summaries::kAll);
}

absl::StatusOr<Reindexer::Counts> Reindexer::Rebuild(storage::Key host, Summaries which) {
  ASSIGN_OR_RETURN(const std::vector<RunRef> runs,
                   store_.Get([&](Connection& db) { return storage::EndedRunsOfHost(db, host); }));
  RETURN_IF_ERROR(
      InParallel(absl::MakeConstSpan(runs), kSummariesPerWrite, [&](absl::Span<const RunRef> some) {
        return RefreshSummaries(store_, some, which == Summaries::kAll);
      }));
  Counts counts{.run_count = std::ssize(runs)};
  RETURN_IF_ERROR(store_.Write([&](Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(const IndexState state, RebuildHost(db, host, clock_()));
    counts.damaged_run_count = state.damaged_run_count;
    return absl::OkStatus();
  }));
  return counts;
}

absl::Status Reindexer::FindLostRows() {
  ASSIGN_OR_RETURN(const std::vector<IndexState> states, store_.Get(storage::ListIndexStates));
  std::vector<storage::Key> hosts;
  hosts.reserve(states.size());
  for (const IndexState& state : states) hosts.push_back(state.host);
  return FindLostRows(hosts).status();
}

absl::StatusOr<bool> Reindexer::FindLostRows(absl::Span<const storage::Key> hosts) {
  std::atomic<bool> found = false;
  RETURN_IF_ERROR(InParallel(hosts, kHostsPerCheck, [&](absl::Span<const storage::Key> some) {
    const std::vector<storage::Key> lost = HostsWithLostRows(store_, some);
    if (lost.empty()) return absl::OkStatus();
    found = true;
    return store_.Write([&](Connection& db) -> absl::Status {
      for (const storage::Key host : lost) RETURN_IF_ERROR(storage::MarkStale(db, host));
      return absl::OkStatus();
    });
  }));
  return found.load();
}

absl::Status Reindexer::CatchUp(absl::Duration limit, const Progress& progress) {
  return RebuildPending(/*with_outdated=*/true, limit, progress);
}

absl::Status Reindexer::RebuildPending(bool with_outdated, absl::Duration limit,
                                       const Progress& progress) {
  const CondVar::Deadline deadline = CondVar::After(limit);
  ASSIGN_OR_RETURN(const std::vector<IndexState> pending, PendingHosts(store_, clock_()));
  for (size_t i = 0; i < pending.size() && std::chrono::steady_clock::now() < deadline; ++i) {
    if (with_outdated || !pending[i].outdated) RETURN_IF_ERROR(RebuildIfPending(pending[i].host));
    if (progress) progress(static_cast<int64_t>(i) + 1, std::ssize(pending));
  }
  return absl::OkStatus();
}

absl::Status Reindexer::RebuildIfPending(storage::Key host) {
  {
    const MutexLock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now < store_retry_time_) return store_error_;
    const auto retry = retry_times_.find(host);
    if (retry != retry_times_.end() && now < retry->second) return absl::OkStatus();
  }
  const MutexLock rebuilding(rebuild_mutex_);
  ASSIGN_OR_RETURN(const std::vector<IndexState> pending, PendingHosts(store_, clock_()));
  if (absl::c_none_of(pending, [&](const IndexState& state) { return state.host == host; }))
    return absl::OkStatus();
  absl::Status status = Rebuild(host, Summaries::kDamagedOrOutdated).status();
  if (status.ok()) return status;
  if (absl::IsResourceExhausted(status) || absl::IsAborted(status) ||
      (absl::IsInternal(status) && storage::IsReadOnly(store_.path()))) {
    // The store takes no writes, so every other host would fail too.
    const MutexLock lock(mutex_);
    store_retry_time_ = CondVar::After(kStoreRetryInterval);
    return store_error_ = status;
  }
  ASSIGN_OR_RETURN(const storage::HostRecord record,
                   store_.Get([&](Connection& db) { return storage::LoadHost(db, host); }));
  storage::LogErrorOnce(absl::StrCat("cannot reindex host ", record.name, ": ", status.message()));
  const MutexLock lock(mutex_);
  retry_times_[host] = CondVar::After(kRebuildRetryInterval);
  return absl::OkStatus();
}

absl::Status Reindexer::WithRepair(absl::FunctionRef<absl::Status()> work) {
  // If this fails, as on a full disk, `work` can still read what there is.
  RebuildPending(/*with_outdated=*/false, kLongestWaitForRebuilds, {}).IgnoreError();
  return RepairAndRetry(work);
}

absl::Status Reindexer::RepairAndRetry(absl::FunctionRef<absl::Status()> work) {
  std::set<storage::Key> rebuilt;
  while (true) {
    absl::Status status = work();
    const std::optional<storage::Key> host = storage::HostToRebuild(status);
    if (!host) return status;
    if (!rebuilt.insert(*host).second)
      return absl::DataLossError(absl::StrCat(status.message(), "; run `allocwatch check`"));
    storage::LogErrorOnce(absl::StrCat(status.message(), ", so its host is reindexed"));
    const absl::Status repaired = Rebuild(*host, Summaries::kDamagedOrOutdated).status();
    if (!repaired.ok()) {
      return absl::DataLossError(
          absl::StrCat(status.message(), ", and cannot be rebuilt: ", repaired.message()));
    }
  }
}

absl::StatusOr<std::vector<std::string>> IndexWarnings(
    storage::Connection& db, absl::Time now,
    absl::FunctionRef<const std::string*(storage::Key host)> name_if_covered) {
  ASSIGN_OR_RETURN(const std::vector<IndexState> states, storage::ListIncompleteIndexes(db, now));
  std::vector<std::string> pending, future, damaged;
  int64_t future_run_count = 0;
  int64_t damaged_run_count = 0;
  for (const IndexState& state : states) {
    const std::string* name = name_if_covered(state.host);
    if (name == nullptr) continue;
    if (!state.current()) pending.push_back(*name);
    if (state.future_run_count > 0) future.push_back(*name);
    if (state.damaged_run_count > 0) damaged.push_back(*name);
    future_run_count += state.future_run_count;
    damaged_run_count += state.damaged_run_count;
  }
  std::vector<std::string> warnings;
  if (!pending.empty()) {
    warnings.push_back(absl::StrCat("The store has yet to reindex ", CompressHostList(pending),
                                    ", so the newest runs there may be missing from this answer."));
  }
  if (!future.empty()) {
    warnings.push_back(
        absl::StrCat("Dated in the future, and left out of comparisons and history: ",
                     Count(future_run_count, "run"), " of ", CompressHostList(future),
                     ". Check the clock, or use `allocwatch runs delete`."));
  }
  if (!damaged.empty()) {
    warnings.push_back(absl::StrCat(
        "Damaged, and left out of comparisons and history: ", Count(damaged_run_count, "run"),
        " of ", CompressHostList(damaged), ". Run `allocwatch check`."));
  }
  return warnings;
}

}  // namespace allocwatch::query
