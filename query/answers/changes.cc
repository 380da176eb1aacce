// Lists the events of a lab.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "query/answers/answers.h"
#include "query/answers/change_events.h"
#include "query/index/card_changes.h"
#include "query/select/coverage.h"
#include "query/select/two_threads.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

void CoverCardHistory(Scope& scope, const HostRecord& host, CardHistoryId card_history,
                      CoverageBuilder& coverage) {
  for (const IndexedRun& run : scope.reader().Runs(card_history)) {
    if (!scope.Passes(run)) continue;
    if (run.disturbed) {
      coverage.LeaveOutDisturbed();
    } else {
      coverage.Add(host.name, run);
    }
  }
}

// A retired host never runs again, so its changes can never recover.
bool IsOpenOnRetiredHostsAlone(const v1::Change& change, const std::set<std::string>& retired) {
  return change.state() == v1::CHANGE_STATE_OPEN &&
         absl::c_all_of(change.open_hosts(),
                        [&](const std::string& host) { return retired.contains(host); });
}

}  // namespace

absl::StatusOr<v1::ListChangesResponse> AnswerChanges(Scope& scope,
                                                      const v1::ListChangesRequest& request) {
  ASSIGN_OR_RETURN(const JudgeOptions options, ParseSensitivity(request.sensitivity()));
  std::set<std::string> retired;
  for (const HostRecord* host : scope.hosts()) {
    if (host->retired && !scope.names_hosts()) retired.insert(host->name);
  }
  CoverageBuilder coverage;
  ChangeEvents found(scope, request.with_facts(), options);
  v1::ListChangesResponse response;
  for (v1::ChangeEvent& event : found.events()) {
    v1::Change change = found.Describe(std::move(event));
    if (!request.states().empty()) {
      if (!absl::c_linear_search(request.states(), change.state())) continue;
      if (IsOpenOnRetiredHostsAlone(change, retired)) {
        coverage.Lack("Changes that are open on retired hosts alone are left out.");
        continue;
      }
    }
    *response.add_changes() = std::move(change);
  }
  if (!request.without_coverage()) {
    ListRunsAhead(scope, WithFacts::kNo);
    for (const HostRecord* host : scope.hosts()) {
      for (const CardHistoryId card_history : scope.CardHistories(*host))
        CoverCardHistory(scope, *host, card_history, coverage);
    }
    coverage.NoteSilences(scope);
    coverage.WarnIfMixed();
  }
  *response.mutable_coverage() = coverage.Build();
  return response;
}

absl::StatusOr<std::vector<v1::CardChange>> OpenChanges(storage::Connection& db, Key run) {
  std::vector<v1::CardChange> open;
  ASSIGN_OR_RETURN(const std::optional<CardHistoryId> card_history,
                   storage::FindCardHistoryOfRun(db, run));
  if (!card_history) return open;
  ASSIGN_OR_RETURN(const auto accepted, storage::LoadAcknowledgements(db, card_history->host));
  ASSIGN_OR_RETURN(const HostRecord host, storage::LoadHost(db, card_history->host));
  Reader reader(db);
  for (storage::StoredChange& stored : LoadTimingChanges(reader, *card_history)) {
    const v1::ChangeState state = StateOfChange(accepted, stored.change);
    if (state == v1::CHANGE_STATE_ACCEPTED || state == v1::CHANGE_STATE_RECOVERED) continue;
    stored.change.set_host(host.name);
    open.push_back(std::move(stored.change));
  }
  RETURN_IF_ERROR(reader.status());
  return open;
}

}  // namespace allocwatch::query
