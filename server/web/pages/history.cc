// History by a fact or by time.

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/web/answer_html.h"
#include "server/web/controls.h"
#include "server/web/pages/pages.h"
#include "util/status.h"

namespace allocwatch::web {

absl::Status HistoryPage(const Visit& visit, Page& page) {
  const std::vector<std::string> choices = {"driver",     "kernel",     "week",          "day",
                                            "gpu,driver", "gpu,kernel", "driver,kernel", "gpu",
                                            "cuda",       "os"};
  page.title = "History";
  page.body += QuestionForm(visit, ChoiceField(visit, "by", "By", choices), "Show");
  v1::GetHistoryRequest request;
  const std::string& by = visit.Get("by").empty() ? choices.front() : visit.Get("by");
  for (const absl::string_view fact : absl::StrSplit(by, ',')) request.add_by(std::string(fact));
  *request.mutable_filter() = visit.Filter();
  ASSIGN_OR_RETURN(const v1::GetHistoryResponse answer, visit.backend.queries.GetHistory(request));
  page.title = "History by " + absl::StrJoin(answer.by(), " and ");
  const Document document = HistoryDocument(answer, DetailOf(visit), visit.WantsCsv());
  page.Offer(document);
  AddAnswer(visit, document, ChartsHtml(answer, /*most=*/6), page);
  return absl::OkStatus();
}

}  // namespace allocwatch::web
