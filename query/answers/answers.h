// One function for each question, each in a file of its own. Callers use queries.h, which opens the
// scope and checks it afterwards.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "allocwatch/v1/query.pb.h"
#include "query/queries.h"
#include "query/select/scope.h"

namespace allocwatch::query {

absl::StatusOr<v1::ListRunsResponse> AnswerListRuns(Scope& scope,
                                                    const v1::ListRunsRequest& request);
absl::StatusOr<v1::ShowRunsResponse> AnswerShowRuns(Scope& scope,
                                                    const v1::ShowRunsRequest& request);
absl::StatusOr<v1::CompareResponse> AnswerCompare(Scope& scope, const v1::CompareRequest& request);
absl::StatusOr<v1::CompareHostsResponse> AnswerCompareHosts(Scope& scope,
                                                            const v1::CompareHostsRequest& request,
                                                            const OnlineCheck& online);
absl::StatusOr<v1::GetHistoryResponse> AnswerHistory(Scope& scope,
                                                     const v1::GetHistoryRequest& request);
absl::StatusOr<v1::ListChangesResponse> AnswerChanges(Scope& scope,
                                                      const v1::ListChangesRequest& request);
absl::StatusOr<v1::AcknowledgeChangesResponse> AnswerAcknowledge(
    Scope& scope, const v1::AcknowledgeChangesRequest& request, const std::string& by);
absl::StatusOr<v1::ReopenChangesResponse> AnswerReopen(Scope& scope,
                                                       const v1::ReopenChangesRequest& request,
                                                       const std::string& by);
absl::StatusOr<v1::GetTimelineResponse> AnswerTimeline(Scope& scope,
                                                       const v1::GetTimelineRequest& request);

}  // namespace allocwatch::query
