// Every question that a store answers. The gRPC service, the web pages, metrics and alerts all ask
// here. query.proto describes the requests and answers.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocwatch/v1/explain.pb.h"
#include "allocwatch/v1/query.pb.h"
#include "storage/database.h"
#include "util/clock.h"

namespace allocwatch::query {

class Reindexer;

// Whether the agent of the host with this key is connected. Must be callable from any thread.
using OnlineCheck = std::function<bool(storage::Key host)>;

// Thread-safe. Each call reads one snapshot on the calling thread, and checks no role. A malformed
// request is InvalidArgument, and one that names what the store lacks is NotFound.
class Queries {
 public:
  // Without `online`, as for a local store, no host is called online or offline. Without a
  // `reindexer`, damaged derived data is an error instead of being rebuilt. A server looks for lost
  // rows by itself; for a local store, each answer is checked by the hosts that it read.
  explicit Queries(storage::Database& store, Clock clock = SystemClock(), OnlineCheck online = {},
                   Reindexer* reindexer = nullptr);

  absl::StatusOr<v1::ListRunsResponse> ListRuns(const v1::ListRunsRequest& request) const;
  absl::StatusOr<v1::ShowRunsResponse> ShowRuns(const v1::ShowRunsRequest& request) const;
  absl::StatusOr<v1::CompareResponse> Compare(const v1::CompareRequest& request) const;
  absl::StatusOr<v1::CompareHostsResponse> CompareHosts(
      const v1::CompareHostsRequest& request) const;
  absl::StatusOr<v1::GetHistoryResponse> GetHistory(const v1::GetHistoryRequest& request) const;
  absl::StatusOr<v1::ListChangesResponse> ListChanges(const v1::ListChangesRequest& request) const;
  absl::StatusOr<v1::GetTimelineResponse> GetTimeline(const v1::GetTimelineRequest& request) const;
  // Built on the calls above, so it reads several snapshots.
  absl::StatusOr<v1::ExplainResponse> Explain(const v1::ExplainRequest& request) const;

  // These write, so they must not be called from within a write. `by` is who asks.
  absl::StatusOr<v1::AcknowledgeChangesResponse> AcknowledgeChanges(
      const v1::AcknowledgeChangesRequest& request, const std::string& by) const;
  absl::StatusOr<v1::ReopenChangesResponse> ReopenChanges(const v1::ReopenChangesRequest& request,
                                                          const std::string& by) const;

 private:
  // `work` lists the hosts whose derived data it read.
  absl::Status WithRepair(absl::FunctionRef<absl::Status(std::vector<storage::Key>&)> work) const;
  bool checks_lost_rows() const { return reindexer_ != nullptr && !online_; }
  template <typename Answer, typename Request, typename... More>
  auto AnswerFromSnapshot(Answer answer, const Request& request, const More&... more) const;
  template <typename Answer, typename Request>
  auto AnswerInWrite(Answer answer, const Request& request, const std::string& by) const;

  storage::Database& store_;
  Clock clock_;
  OnlineCheck online_;
  Reindexer* reindexer_;
};

// For callers that are already inside a read or a write:

// The keys of the runs, in any state, that pass `filter`, oldest first.
absl::StatusOr<std::vector<storage::Key>> FilterRuns(storage::Connection& db,
                                                     const v1::Filter& filter, absl::Time now);

// The keys of the runs that a Selection's `text` names and that pass `filter`, oldest first. For a
// selection by facts that is every undisturbed run. NotFound where there is none.
absl::StatusOr<std::vector<storage::Key>> SelectRuns(storage::Connection& db,
                                                     const std::string& text,
                                                     const v1::Filter& filter, absl::Time now);

// The timing changes on a run's card that are neither accepted nor recovered, oldest first. The
// next run either confirms an unconfirmed change or removes it.
absl::StatusOr<std::vector<v1::CardChange>> OpenChanges(storage::Connection& db, storage::Key run);

// Groups the changes of cards that changed together into events.
std::vector<v1::ChangeEvent> GroupChanges(std::vector<v1::CardChange> changes);

}  // namespace allocwatch::query
