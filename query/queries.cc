#include "query/queries.h"

#include <memory>
#include <type_traits>
#include <utility>

#include "analysis/changes/events.h"
#include "query/answers/answers.h"
#include "query/index/reindexer.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

template <typename Request, typename Answer, typename... More>
auto AnswerInScope(storage::Connection& db, storage::Database* store, absl::Time now,
                   std::vector<storage::Key>& hosts_read, Answer answer, const Request& request,
                   const More&... more) -> std::invoke_result_t<Answer, Scope&, Request, More...> {
  ASSIGN_OR_RETURN(const std::unique_ptr<Scope> scope,
                   Scope::Open(db, request.filter(), now, store));
  auto response = answer(*scope, request, more...);
  hosts_read = scope->reader().HostsRead();
  // What could not be read looks absent, so the reader's error is the true one.
  RETURN_IF_ERROR(response.ok() ? scope->Finish() : scope->reader().status());
  if constexpr (requires { response->mutable_coverage(); }) {
    if (!response.ok()) return response;
    ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                     IndexWarnings(db, now, [&](storage::Key key) {
                       const HostRecord* host = scope->FindHost(key);
                       return host == nullptr ? nullptr : &host->name;
                     }));
    for (const std::string& warning : warnings) response->mutable_coverage()->add_warnings(warning);
  }
  return response;
}

}  // namespace

Queries::Queries(storage::Database& store, Clock clock, OnlineCheck online, Reindexer* reindexer)
    : store_(store), clock_(std::move(clock)), online_(std::move(online)), reindexer_(reindexer) {}

absl::Status Queries::WithRepair(
    absl::FunctionRef<absl::Status(std::vector<storage::Key>&)> work) const {
  std::vector<storage::Key> hosts_read;
  const auto ask = [&] { return work(hosts_read); };
  absl::Status status = reindexer_ == nullptr ? ask() : reindexer_->WithRepair(ask);
  if (!checks_lost_rows()) return status;
  ASSIGN_OR_RETURN(const bool rows_lost, reindexer_->FindLostRows(hosts_read));
  if (!rows_lost) return status;
  // The answer reports a damaged file where it matters.
  status = reindexer_->CatchUp(absl::InfiniteDuration());
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  return reindexer_->WithRepair(ask);
}

template <typename Answer, typename Request, typename... More>
auto Queries::AnswerFromSnapshot(Answer answer, const Request& request, const More&... more) const {
  std::invoke_result_t<Answer, Scope&, Request, More...> response;
  const absl::Status status = WithRepair([&](std::vector<storage::Key>& hosts_read) {
    response = store_.Get([&](storage::Connection& db) {
      return AnswerInScope(db, &store_, clock_(), hosts_read, answer, request, more...);
    });
    return response.status();
  });
  if (!status.ok()) response = status;
  return response;
}

template <typename Answer, typename Request>
auto Queries::AnswerInWrite(Answer answer, const Request& request, const std::string& by) const {
  std::invoke_result_t<Answer, Scope&, Request, std::string> response;
  // Lost rows are looked for first and not afterwards, since the write must not be done twice.
  absl::Status status = checks_lost_rows() ? reindexer_->FindLostRows() : absl::OkStatus();
  if (status.ok())
    status = WithRepair([&](std::vector<storage::Key>& /*to_check*/) {
      return store_.Write([&](storage::Connection& db) {
        std::vector<storage::Key> hosts_read;
        response = AnswerInScope(db, nullptr, clock_(), hosts_read, answer, request, by);
        return response.status();
      });
    });
  if (!status.ok()) response = status;
  return response;
}

absl::StatusOr<v1::ListRunsResponse> Queries::ListRuns(const v1::ListRunsRequest& request) const {
  return AnswerFromSnapshot(AnswerListRuns, request);
}

absl::StatusOr<v1::ShowRunsResponse> Queries::ShowRuns(const v1::ShowRunsRequest& request) const {
  return AnswerFromSnapshot(AnswerShowRuns, request);
}

absl::StatusOr<v1::CompareResponse> Queries::Compare(const v1::CompareRequest& request) const {
  return AnswerFromSnapshot(AnswerCompare, request);
}

absl::StatusOr<v1::CompareHostsResponse> Queries::CompareHosts(
    const v1::CompareHostsRequest& request) const {
  return AnswerFromSnapshot(AnswerCompareHosts, request, online_);
}

absl::StatusOr<v1::GetHistoryResponse> Queries::GetHistory(
    const v1::GetHistoryRequest& request) const {
  return AnswerFromSnapshot(AnswerHistory, request);
}

absl::StatusOr<v1::ListChangesResponse> Queries::ListChanges(
    const v1::ListChangesRequest& request) const {
  return AnswerFromSnapshot(AnswerChanges, request);
}

absl::StatusOr<v1::GetTimelineResponse> Queries::GetTimeline(
    const v1::GetTimelineRequest& request) const {
  return AnswerFromSnapshot(AnswerTimeline, request);
}

absl::StatusOr<v1::AcknowledgeChangesResponse> Queries::AcknowledgeChanges(
    const v1::AcknowledgeChangesRequest& request, const std::string& by) const {
  return AnswerInWrite(AnswerAcknowledge, request, by);
}

absl::StatusOr<v1::ReopenChangesResponse> Queries::ReopenChanges(
    const v1::ReopenChangesRequest& request, const std::string& by) const {
  return AnswerInWrite(AnswerReopen, request, by);
}

std::vector<v1::ChangeEvent> GroupChanges(std::vector<v1::CardChange> changes) {
  return MergeChanges(std::move(changes));
}

}  // namespace allocwatch::query
