#include "client/jobs/outcome.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "allocwatch/v1/query_service.grpc.pb.h"
#include "client/call.h"
#include "client/explain/ask.h"
#include "model/state.h"
#include "nlohmann/json.hpp"
#include "report/answers/answers.h"
#include "report/explanation.h"
#include "report/jobs.h"
#include "report/plots.h"
#include "report/replay.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch {
namespace {

absl::StatusOr<v1::ExplainResponse> ExplainJob(const Connection& connection, const v1::Job& job) {
  ASSIGN_OR_RETURN(v1::ExplainRequest request, RequestWithReferences({}));
  request.mutable_selection()->set_text(job.id());
  return AskToExplain(connection, request);
}

// What the answer begins with.
void AddOpinion(const Connection& connection, const v1::Job& job, const OutcomeOptions& options,
                Document& document, Json& json) {
  const absl::StatusOr<v1::ExplainResponse> answer = ExplainJob(connection, job);
  // The figures are worth showing even where nothing can be said about them.
  if (!answer.ok()) {
    document.Warn(absl::StrCat("cannot explain the run: ", answer.status().message()));
    return;
  }
  const std::string command =
      "allocwatch explain " +
      (options.file.empty() ? job.id() + options.target.store_flags : ShellQuoted(options.file));
  // These plans exist for the explanation.
  if (job.plan().name() == "full" || job.plan().name() == "large") {
    document.Append(ExplainDocument(*answer, options.target)).Add(Heading{"Times"});
  } else {
    document.Add(Opinion(*answer));
    SuggestCommand(VerdictOf(*answer) == v1::HEALTH_HEALTHY ? "To see what was checked:"
                   : VerdictOf(*answer) == v1::HEALTH_UNKNOWN
                       ? "To see what is missing:"
                       : "For the evidence, and what would help:",
                   command, document);
  }
  json.update(ExplainJson(*answer, options.target));
  json["explain_command"] = command;
}

}  // namespace

bool HasRuns(const v1::Job& job) {
  return std::any_of(job.tasks().begin(), job.tasks().end(),
                     [](const v1::Task& task) { return !task.run_ids().empty(); });
}

absl::Status CheckNotRefused(const v1::Job& job) {
  const auto refused = [](const v1::Task& task) { return task.refused(); };
  if (job.tasks().empty() || !std::all_of(job.tasks().begin(), job.tasks().end(), refused)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(job.tasks(0).host(), job.tasks_size() > 1 ? " and the other hosts " : " ",
                   job.tasks(0).reason()));
}

absl::StatusOr<Exit> PrintOutcome(const Connection& connection, const v1::Job& job,
                                  const OutputFlags& output, const OutcomeOptions& options) {
  v1::ShowRunsResponse runs;
  Document document;
  if (HasRuns(job)) {
    v1::ShowRunsRequest request;
    request.mutable_selection()->set_text(job.id());
    ASSIGN_OR_RETURN(runs, Call(connection, &v1::QueryService::Stub::ShowRuns, request));
  } else {
    document.Say("Nothing was measured.");
  }
  Json json = Json::object();
  if (output.json()) {
    json = ShowJson(runs);
    json.update(ReplayJson(runs, options.program_ns));
    json["job"] = job.id();
    json["state"] = StateName(job.state());
    json["hosts"] = JobJson(job).value("hosts", Json::array());
  }
  if (HasRuns(job)) {
    // A replay exists for what a pool would save.
    document = ReplayDocument(runs, options.program_ns);
    AddOpinion(connection, job, options, document, json);
    Document times = ShowDocument(runs, Detail::kBrief, output.format == "csv");
    if (options.file.empty()) AimCommands(options.target, times);
    document.data = std::move(times.data);
    document.left_out = times.left_out;
    document.Append(times);
    if (output.interactive()) document.Append(TerminalCurve(runs));
  }
  for (const std::string& line : HostsInTrouble(job)) document.Warn(line);
  if (job.state() != v1::STATE_DONE) {
    document.Warn(absl::StrCat(job.done_task_count(), " of ", Count(job.task_count(), "host"),
                               " finished job ", job.id()));
  }
  RETURN_IF_ERROR(PrintAnswer(output, options.store, std::move(document), std::move(json)));
  return job.state() == v1::STATE_DONE ? Exit::kDone : Exit::kIncomplete;
}

}  // namespace allocwatch
