// Runs with their cells, for people.

#include <set>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "model/call_names.h"
#include "model/facts.h"
#include "model/run_failures.h"
#include "model/series.h"
#include "model/sizes.h"
#include "model/state.h"
#include "report/answers/answers.h"
#include "report/answers/json_parts.h"
#include "report/answers/phrases.h"
#include "report/answers/run_rows.h"
#include "report/answers/run_troubles.h"
#include "report/answers/series_curves.h"
#include "report/words.h"
#include "util/proto_time.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch {
namespace answers {
namespace {

// Up to this many sizes in all are shown in full.
constexpr size_t kShortRun = 32;
// A full plan has dozens of series, which get a line each in place of a table.
constexpr size_t kMostSeriesTables = 8;

std::set<uint64_t> FewSizes(const std::set<uint64_t>& sizes) {
  std::set<uint64_t> few = {*sizes.begin(), *sizes.rbegin()};
  for (const uint64_t landmark : {uint64_t{1} << 20, uint64_t{32} << 20}) {
    if (const auto near = sizes.lower_bound(landmark); near != sizes.end()) few.insert(*near);
  }
  return few;
}

std::string RunHeadline(const v1::Run& run) {
  std::vector<std::string> facts;
  if (const std::string& gpu = FactValue(run.facts(), "gpu"); !gpu.empty()) facts.push_back(gpu);
  for (const char* name : {"driver", "kernel"}) {
    const std::string& value = FactValue(run.facts(), name);
    if (!value.empty()) facts.push_back(absl::StrCat(name, " ", value));
  }
  return absl::StrCat(
      CardName(run.host(), run), facts.empty() ? "" : " (" + absl::StrJoin(facts, ", ") + ")",
      ": run ", run.id(), " of ", FormatMinute(run.start_time()), " UTC",
      run.imported() ? ", imported" : "", run.source().empty() ? "" : " from " + run.source(),
      run.state() == v1::STATE_DONE && !PartialFailures(run).empty() ? "; " + RunStateLabel(run)
                                                                     : "",
      ".");
}

bool IsSized(const SeriesCurves& series) { return *series.sizes.rbegin() > 0; }
bool HasMedians(const SeriesCurves& series) { return series.curves[0]->cells(0).has_median_ns(); }

// "cudaMalloc+use+free: about 75 µs up to 2 MiB, then more"
std::string SeriesTitle(const SeriesCurves& series) {
  const v1::Curve& lead = LeadCurve(series);
  const std::string shape = ShapePhrase(lead.shape());
  const ProbeInfo* probe = FindProbe(series.name);
  return absl::StrCat(
      CallName(series.name, lead.phase() == "cycle" || !shape.empty() ? lead.phase() : ""),
      probe != nullptr && probe->is_control ? ", a control that uses no GPU" : "",
      HasMedians(series) ? "" : ", in mean times", shape.empty() ? "" : ": ", shape);
}

void AppendSeriesTable(const SeriesCurves& series, const std::set<uint64_t>& sizes, Detail detail,
                       Document& document) {
  Table table{.title = SeriesTitle(series)};
  if (IsSized(series)) table.columns.push_back({"Size", true});
  for (const v1::Curve* curve : series.curves) {
    table.columns.push_back({PhaseLabel(series.name, curve->phase()), true});
  }
  for (const uint64_t size : sizes) {
    std::vector<TableCell>& row = table.rows.emplace_back();
    if (IsSized(series)) row.emplace_back(FormatSize(size));
    for (const v1::Curve* curve : series.curves) row.emplace_back(TimeText(TimeAt(*curve, size)));
  }
  document.Add(std::move(table));
  for (const v1::Curve* curve : series.curves) {
    const std::string shape = ShapePhrase(curve->shape());
    if (detail == Detail::kBrief || shape.empty() || curve == &LeadCurve(series)) continue;
    document.Say(absl::StrCat(CallName(series.name, curve->phase()), ": ", shape, "."));
  }
}

// A line for each series, with the time of its lead curve at the largest size.
Table LeadTimesTable(const std::vector<SeriesCurves>& all) {
  Table table{.columns = {{"Call"}, {"Size", true}, {"Time", true}}};
  for (const SeriesCurves& series : all) {
    const v1::Curve& lead = LeadCurve(series);
    const uint64_t size = lead.cells().rbegin()->size_bytes();
    table.rows.push_back(
        {CallName(series.name, lead.phase()) + (HasMedians(series) ? "" : ", mean"),
         size == 0 ? "" : FormatSize(size), TimeText(TimeAt(lead, size))});
  }
  return table;
}

// Returns whether it left times out.
bool AppendTimes(const std::vector<SeriesCurves>& all, Detail detail, Document& document) {
  if (detail == Detail::kBrief && all.size() > kMostSeriesTables) {
    document.Add(LeadTimesTable(all));
    return true;
  }
  size_t size_count = 0;
  for (const SeriesCurves& series : all) size_count += series.sizes.size();
  const bool every_size = detail == Detail::kFull || size_count <= kShortRun;
  for (const SeriesCurves& series : all) {
    AppendSeriesTable(series, every_size ? series.sizes : FewSizes(series.sizes), detail, document);
  }
  return !every_size;
}

// Says that times are medians, and which call was timed where its name is that of another.
void AppendMethod(const v1::ShowRunsResponse& answer, Document& document) {
  bool medians = false;
  std::set<std::string> our_series;
  for (const v1::RunResult& result : answer.runs()) {
    for (const v1::Curve& curve : result.curves()) {
      medians = medians || curve.cells(0).has_median_ns();
      // What another tool timed is not known.
      if (curve.method() > 0) our_series.insert(curve.series());
    }
  }
  std::string text = medians ? "Times are medians." : "";
  for (const std::string& series : our_series) {
    const absl::string_view timed = DriverCallOf(series);
    if (timed.empty()) continue;
    absl::StrAppend(&text, text.empty() ? "" : " ", "Calls go through the driver API, so ",
                    PhaseLabel(series, ""), " stands for ", timed,
                    absl::c_any_of(our_series,
                                   [](const std::string& name) {
                                     return absl::StrContains(name, "api=runtime");
                                   })
                        ? ", but for those marked api=runtime."
                        : ".");
    break;
  }
  if (!text.empty()) document.Say(text, Tone::kMuted);
}

void AppendRun(const v1::RunResult& result, Detail detail, Document& document) {
  document.Say(RunHeadline(result.run()));
  AppendTroubles(TroublesOfRun(result), detail, document);
  const bool shortened = AppendTimes(BySeries(result), detail, document);
  for (const std::string& note : result.run().notes()) {
    // A note on a series ends in its reason, which the run's failures may have given already.
    if (absl::c_any_of(result.failures(), [&](const v1::SizeFailure& failed) {
          const std::string& reason = failed.failure().reason();
          return !reason.empty() && note.ends_with(reason) &&
                 absl::StrContains(note, failed.series());
        })) {
      continue;
    }
    document.Say(note.starts_with("Warning: ") ? note : "Note: " + note, Tone::kMuted);
  }
  if (shortened) {
    document.Say(absl::StrCat("`allocwatch show ", result.run().id(), " --full` shows every time."),
                 Tone::kMuted);
  }
}

Table CellData(const v1::ShowRunsResponse& answer, bool with_rows) {
  Table data =
      DataTable({"run_id", "host", "time", "gpu", "driver", "kernel", "series", "probe", "phase",
                 "bytes", "median_ns", "mean_ns", "sample_count", "process_count"});
  if (!with_rows) return data;
  for (const v1::RunResult& result : answer.runs()) {
    const v1::Run& run = result.run();
    const std::string time = FormatRfc3339(FromProto(run.start_time()));
    for (const v1::Curve& curve : result.curves()) {
      for (const v1::Cell& cell : curve.cells()) {
        data.rows.push_back({run.id(), run.host(), time, curve.gpu(),
                             FactValue(run.facts(), "driver"), FactValue(run.facts(), "kernel"),
                             curve.series(), std::string(ProbeOfSeries(curve.series())),
                             curve.phase(), absl::StrCat(cell.size_bytes()),
                             ExactNumber(OPTIONAL_FIELD(cell, median_ns)),
                             ExactNumber(OPTIONAL_FIELD(cell, mean_ns)),
                             cell.sample_count() > 0 ? absl::StrCat(cell.sample_count()) : "",
                             absl::StrCat(cell.process_count())});
      }
    }
  }
  return data;
}

}  // namespace
}  // namespace answers

Document ShowDocument(const v1::ShowRunsResponse& answer, Detail detail, bool with_rows) {
  Document document{.data = answers::CellData(answer, with_rows)};
  if (answer.runs().empty()) {
    document.Say("No runs.");
  } else if (answer.runs_size() == 1 || detail == Detail::kFull) {
    for (const v1::RunResult& result : answer.runs()) answers::AppendRun(result, detail, document);
  } else {
    answers::AppendRunRows(answer, document);
  }
  answers::AppendMethod(answer, document);
  // One run's headline has said all that the coverage would.
  if (answer.runs_size() != 1 || !answer.coverage().gaps().empty()) {
    answers::AppendCoverage(answer.coverage(), document);
  }
  return document;
}

}  // namespace allocwatch
