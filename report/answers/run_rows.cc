#include "report/answers/run_rows.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "model/call_names.h"
#include "model/facts.h"
#include "report/answers/gpu_rows.h"
#include "report/answers/phrases.h"
#include "report/answers/run_troubles.h"
#include "report/answers/series_curves.h"
#include "report/words.h"
#include "util/text.h"

namespace allocwatch::answers {
namespace {

constexpr size_t kMostRunRows = 40;
constexpr size_t kMostRunColumns = 4;
// A host's GPUs share a row where no time of one is more than this times that of another.
constexpr double kAgreeingRatio = 1.1;

// The time that a column shows of each run.
struct LeadTime {
  std::string series;
  std::string phase;
  uint64_t size = 0;
};

// The largest size of the first few series.
std::vector<LeadTime> LeadTimes(const v1::ShowRunsResponse& answer) {
  std::vector<LeadTime> leads;
  for (const v1::RunResult& result : answer.runs()) {
    for (const SeriesCurves& series : BySeries(result)) {
      if (leads.size() == kMostRunColumns) return leads;
      if (absl::c_any_of(leads, [&](const LeadTime& lead) { return lead.series == series.name; }))
        continue;
      const v1::Curve& curve = LeadCurve(series);
      leads.push_back({series.name, curve.phase(), curve.cells().rbegin()->size_bytes()});
    }
  }
  return leads;
}

struct RunLine {
  const v1::Run* run = nullptr;
  std::string card;
  // One for each column; 0 where the run lacks it.
  std::vector<double> times;
  std::vector<std::string> troubles;
};

RunLine LineOfRun(const v1::RunResult& result, const std::vector<LeadTime>& leads) {
  RunLine line = {.run = &result.run(),
                  .card = CardName(result.run().host(), result.run()),
                  .troubles = TroublesOfRun(result)};
  for (const LeadTime& lead : leads) {
    const auto curve = absl::c_find_if(result.curves(), [&](const v1::Curve& other) {
      return other.series() == lead.series && other.phase() == lead.phase;
    });
    line.times.push_back(curve == result.curves().end() ? 0 : TimeAt(*curve, lead.size));
  }
  return line;
}

bool RunsAgree(const RunLine& a, const RunLine& b) {
  return a.card != b.card && a.troubles == b.troubles &&
         FactValue(a.run->facts(), "gpu") == FactValue(b.run->facts(), "gpu") &&
         absl::c_equal(a.times, b.times, [](double x, double y) {
           return std::max(x, y) <= kAgreeingRatio * std::min(x, y);
         });
}

// Several runs give the slowest of their times.
std::vector<TableCell> RunCells(const std::vector<const RunLine*>& lines) {
  const v1::Run& run = *lines[0]->run;
  std::vector<std::string> cards;
  std::vector<double> slowest = lines[0]->times;
  for (const RunLine* line : lines) {
    cards.push_back(line->card);
    for (size_t i = 0; i < slowest.size(); ++i) slowest[i] = std::max(slowest[i], line->times[i]);
  }
  std::vector<TableCell> cells = {GpusCell(run.host(), std::move(cards)),
                                  lines.size() == 1 ? run.id() : Count(std::ssize(lines), "run"),
                                  FactValue(run.facts(), "gpu")};
  for (const double ns : slowest) cells.emplace_back(TimeText(ns));
  return cells;
}

}  // namespace

void AppendRunRows(const v1::ShowRunsResponse& answer, Document& document) {
  const std::vector<LeadTime> leads = LeadTimes(answer);
  std::vector<std::string> hosts;
  std::map<std::string, std::vector<RunLine>> lines_by_host;
  std::map<std::string, std::vector<std::string>> cards_by_trouble;
  for (const v1::RunResult& result : answer.runs()) {
    std::vector<RunLine>& lines = lines_by_host[result.run().host()];
    if (lines.empty()) hosts.push_back(result.run().host());
    const RunLine& line = lines.emplace_back(LineOfRun(result, leads));
    for (const std::string& trouble : line.troubles) cards_by_trouble[trouble].push_back(line.card);
  }

  Table table{.columns = {{"Host"}, {"Run", false, 1}, {"GPU", false, 9}}};
  std::vector<std::string> shown;
  for (const LeadTime& lead : leads) {
    table.columns.push_back({CallName(lead.series, lead.phase == "cycle" ? "" : lead.phase), true});
    shown.push_back(CallAtSize(lead.series, lead.phase, lead.size));
  }
  int64_t listed = 0;
  for (const std::string& host : hosts) {
    if (table.rows.size() == kMostRunRows) break;
    for (const auto& lines : GroupAgreeing(lines_by_host[host], RunsAgree)) {
      if (table.rows.size() == kMostRunRows) break;
      table.rows.push_back(RunCells(lines));
      listed += std::ssize(lines);
    }
  }
  const bool folded = listed > std::ssize(table.rows);
  document.Say(absl::StrCat(Count(answer.runs_size(), "run"),
                            listed < answer.runs_size() ? absl::StrCat(", the first ", listed) : "",
                            shown.empty() ? "" : ", with the time of ", JoinWithAnd(shown), "."));
  std::vector<std::string> troubles;
  troubles.reserve(cards_by_trouble.size());
  for (const auto& [trouble, cards] : cards_by_trouble) {
    troubles.push_back(absl::StrCat(
        cards[0], cards.size() > 1 ? absl::StrCat(" and ", cards.size() - 1, " more") : "", ": ",
        trouble));
  }
  AppendTroubles(troubles, Detail::kBrief, document);
  document.Add(std::move(table));
  if (folded) {
    document.Say("A host's GPUs share a row, with the slowest time, where they agree within 10%.",
                 Tone::kMuted);
  }
  const RunLine& first = lines_by_host[hosts[0]][0];
  document.Say(absl::StrCat("`allocwatch compare` finds the odd one out, and `allocwatch show ",
                            first.run->id(), "` shows the first run."),
               Tone::kMuted);
}

}  // namespace allocwatch::answers
