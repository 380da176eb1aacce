#include "allocwatch/v1/query_service.grpc.pb.h"
#include "client/call.h"
#include "client/command.h"
#include "client/question.h"
#include "nlohmann/json.hpp"
#include "report/plots.h"
#include "report/replay.h"
#include "util/status.h"

namespace allocwatch {
namespace {

struct ShowOptions {
  std::string run;
  QuestionFlags question;

  void Declare(Flags& flags) {
    flags.Positional("RUN", &run, "A run, a job, a host, or any other selection that compare takes")
        .Required();
    question.Declare(flags);
  }
};

absl::StatusOr<Exit> RunShow(const ShowOptions& options) {
  const QuestionFlags& question = options.question;
  v1::ShowRunsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), ReadSelection(options.run));
  *request.mutable_filter() = question.filter.ToFilter();
  ASSIGN_OR_RETURN(const Connection connection, Connect(question.store));
  ASSIGN_OR_RETURN(const v1::ShowRunsResponse answer,
                   Call(connection, &v1::QueryService::Stub::ShowRuns, request));

  RETURN_IF_ERROR(question.Plot([&] { return PlotSvg(answer); }));
  Document document = ShowDocument(answer, question.detail(), question.output.format == "csv");
  if (question.output.interactive()) document.Append(TerminalCurve(answer));
  document.Append(ReplayDocument(answer));
  RETURN_IF_ERROR(question.Print(connection, std::move(document), [&] {
    Json json = ShowJson(answer);
    json.update(ReplayJson(answer));
    return json;
  }));
  return Exit::kDone;
}

const Registration kShowCommand(
    {.name = "show",
     .summary = "Show a run's times, and any stalls or failures",
     .examples = {"allocwatch show gpu07:0",
                  "allocwatch show gpu07@2026-11-01 --probe pinned --plot pinned.svg"},
     .group = CommandGroup::kAsk},
    RunShow);

}  // namespace
}  // namespace allocwatch
