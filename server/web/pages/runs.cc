// The list of runs, and one run.

#include <variant>

#include "absl/strings/str_cat.h"
#include "model/run_failures.h"
#include "model/state.h"
#include "report/answers/phrases.h"
#include "server/web/answer_html.h"
#include "server/web/controls.h"
#include "server/web/pages/pages.h"
#include "util/status.h"

namespace allocwatch::web {
namespace {

Markup RunSummaryHtml(const v1::Run& run) {
  Markup summary = LinkTo(HostLink(run.host()), answers::CardName(run.host(), run));
  summary += absl::StrCat(" · ", answers::FormatMinute(run.start_time()), " UTC · ");
  const bool whole = run.state() == v1::STATE_DONE && PartialFailures(run).empty();
  summary += Tag("span", {AttributeIf(!whole, {"class", "caution"})}, {RunStateLabel(run)});
  if (run.job_id().empty() || run.imported()) return summary;
  return (summary += " · ") += LinkTo(JobLink(run.job_id()), "its job");
}

}  // namespace

Markup RunTableHtml(const Visit& visit, const v1::ListRunsResponse& answer) {
  const Document document = RunsDocument(answer);
  for (const Block& block : document.blocks) {
    if (const auto* table = std::get_if<Table>(&block)) return TableHtml(*table, /*linked=*/true);
  }
  return AnswerHtml(visit, document);
}

absl::Status RunsPage(const Visit& visit, Page& page) {
  page.title = "Runs";
  page.body += QuestionForm(visit, {}, "");
  v1::ListRunsRequest request;
  *request.mutable_filter() = visit.Filter();
  request.set_job_id(visit.Get("job"));
  request.set_page_token(visit.Get("page"));
  request.set_page_size(visit.PageSize(100));
  ASSIGN_OR_RETURN(const v1::ListRunsResponse answer, visit.backend.queries.ListRuns(request));
  page.Offer(RunsDocument(answer));
  page.next_page = answer.next_page_token();
  if (visit.WantsCsv()) return absl::OkStatus();
  Markup list = RunTableHtml(visit, answer);
  if (!page.next_page.empty()) {
    list += Paragraph(LinkTo(visit.LinkWith({{"page", page.next_page}}), "Older runs"));
  }
  page.Add("", list);
  return absl::OkStatus();
}

absl::Status RunPage(const Visit& visit, Page& page) {
  v1::ShowRunsRequest request;
  request.mutable_selection()->set_text(visit.Get("id"));
  *request.mutable_filter() = visit.Filter();
  page.title = "Run";
  page.body +=
      QuestionForm(visit, HiddenField("id", visit.Get("id")), "", {"probe", "phase", "size"});
  ASSIGN_OR_RETURN(const v1::ShowRunsResponse answer, visit.backend.queries.ShowRuns(request));
  const Document document = ShowDocument(answer, DetailOf(visit), visit.WantsCsv());
  page.Offer(document);
  if (visit.WantsCsv()) return absl::OkStatus();
  const v1::Run* only = answer.runs_size() == 1 ? &answer.runs(0).run() : nullptr;
  if (only != nullptr && IsFinal(only->state())) {
    ASSIGN_OR_RETURN(const Markup findings, FindingsHtml(visit, only->id()));
    page.Add("Is it slow, and why?", findings);
  }
  const Figure figure = FigureOf(answer, {.linked = true, .most_charts = 48});
  if (!figure.charts.empty()) page.Add("", FigureHtml(figure));
  page.Add("", AnswerHtml(visit, document) += DetailLink(visit));
  if (only == nullptr) {
    page.title = figure.title;
    page.actions = ButtonLink(ExplainLink(visit.Get("id")), "Explain");
    return absl::OkStatus();
  }
  page.title = "Run on " + only->host();
  page.summary = RunSummaryHtml(*only);
  page.actions = ButtonLink(PageLink("samples", {{"run", only->id()}}), "Samples");
  page.actions += ButtonLink(PageLink("compare", {{"b", only->id()}}), "Compare");
  if (const Table facts = FactTable(only->facts()); !facts.rows.empty()) {
    page.Add("Facts", TableHtml(facts, /*linked=*/false));
  }
  return absl::OkStatus();
}

}  // namespace allocwatch::web
