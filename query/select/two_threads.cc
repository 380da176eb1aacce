#include "query/select/two_threads.h"

#include <atomic>
#include <future>
#include <memory>

#include "storage/index_state.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

// With fewer, a second thread takes longer to start than it saves.
constexpr size_t kHostsForTwoThreads = 16;

}  // namespace

absl::Status RunOnTwoThreads(Scope& scope, size_t count,
                             absl::FunctionRef<void(Scope&, size_t)> task) {
  std::atomic<size_t> next = 0;
  const auto work = [&](Scope& own) {
    for (size_t i = next++; i < count; i = next++) task(own, i);
  };
  if (scope.store() == nullptr || count < 2 || !scope.reader().db().UsesWriteAheadLog()) {
    work(scope);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto states, storage::ListIndexStates(scope.reader().db()));
  Reader::Cache cache = scope.reader().cache();
  std::future<absl::Status> helper = std::async(std::launch::async, [&] {
    return scope.store()->Read([&](storage::Connection& db) -> absl::Status {
      ASSIGN_OR_RETURN(const auto own_states, storage::ListIndexStates(db));
      if (own_states != states) return absl::OkStatus();
      ASSIGN_OR_RETURN(const auto own, Scope::Open(db, scope.filter(), scope.now()));
      own->reader().AddToCache(std::move(cache));
      work(*own);
      cache = own->reader().cache();
      return own->reader().status();
    });
  });
  work(scope);
  RETURN_IF_ERROR(helper.get());
  scope.reader().AddToCache(std::move(cache));
  return absl::OkStatus();
}

void ListRunsAhead(Scope& scope, WithFacts with_facts) {
  if (scope.hosts().size() < kHostsForTwoThreads) return;
  scope.reader().Note(RunOnTwoThreads(scope, scope.hosts().size(), [&](Scope& own, size_t i) {
    for (const CardHistoryId card_history : own.CardHistories(*scope.hosts()[i])) {
      Key configuration = 0;
      for (const IndexedRun& run : own.reader().Runs(card_history)) {
        if (with_facts == WithFacts::kNo || run.configuration == configuration) continue;
        configuration = run.configuration;
        if (own.PassesTime(run.time)) own.reader().Facts(configuration);
      }
    }
  }));
}

}  // namespace allocwatch::query
