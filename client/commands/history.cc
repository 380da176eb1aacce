#include "allocwatch/v1/query_service.grpc.pb.h"
#include "client/call.h"
#include "client/command.h"
#include "client/question.h"
#include "nlohmann/json.hpp"
#include "report/answers/undecided.h"
#include "report/plots.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch {
namespace {

struct HistoryOptions {
  std::vector<std::string> by;
  SensitivityFlags sensitivity;
  QuestionFlags question;

  void Declare(Flags& flags) {
    flags.List("by", &by, "FACT[,FACT]",
               "day, week, or one fact or two, such as kernel or gpu,driver (default driver)");
    sensitivity.Declare(flags);
    question.Declare(flags);
  }
};

absl::StatusOr<Exit> RunHistory(const HistoryOptions& options) {
  const QuestionFlags& question = options.question;
  v1::GetHistoryRequest request;
  for (const std::string& facts : options.by) request.add_by(Printable(facts));
  if (options.by.empty()) request.add_by("driver");
  *request.mutable_filter() = question.filter.ToFilter();
  *request.mutable_sensitivity() = options.sensitivity.ToSensitivity();
  ASSIGN_OR_RETURN(const Connection connection, Connect(question.store));
  ASSIGN_OR_RETURN(const v1::GetHistoryResponse answer,
                   Call(connection, &v1::QueryService::Stub::GetHistory, request));

  RETURN_IF_ERROR(question.Plot([&] { return PlotSvg(answer); }));
  RETURN_IF_ERROR(question.PrintWithNextCommand(
      connection, HistoryDocument(answer, question.detail(), question.output.format == "csv"),
      [&] { return HistoryJson(answer); },
      [&](const CommandTarget& target) { return SettlingCommand(answer, target); }));
  return Exit::kDone;
}

const Registration kHistoryCommand(
    {.name = "history",
     .summary = "Show how times went by day or week, or across drivers, kernels or other facts",
     .description = "Versions come in ascending order, and each step from one to the next has a "
                    "verdict per GPU model. By day or week, the last is judged against the first.",
     .examples = {"allocwatch history --by week --since 90d",
                  "allocwatch history --by driver --driver '>=550'",
                  "allocwatch history --by gpu,driver --probe pinned"},
     .group = CommandGroup::kAsk},
    RunHistory);

}  // namespace
}  // namespace allocwatch
