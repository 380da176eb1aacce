#include "report/answers/trend.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "model/call_names.h"
#include "model/period.h"
#include "model/verdict.h"
#include "report/answers/phrases.h"
#include "report/words.h"
#include "util/times.h"

namespace allocwatch {
namespace {

// Besides the first, which the others are set against.
constexpr size_t kMostPeriodsShown = 14;
// A rise between the ends is worth a word from the default resolution on.
constexpr double kRiseWorthAWord = 1.5;

using TrendCell = std::tuple<std::string, std::string, uint64_t>;

int PeriodColumn(const v1::GetHistoryResponse& answer) {
  return static_cast<int>(absl::c_find_if(answer.by(), IsPeriod) - answer.by().begin());
}

// "NVIDIA H100", "NVIDIA H100 with driver 550.78"
std::string LineLabel(const v1::GetHistoryResponse& answer, const v1::HistoryGroup& group,
                      const std::string& gpu) {
  const int other = 1 - PeriodColumn(answer);
  if (answer.by_size() < 2 || answer.by(other) == "gpu") return gpu;
  const std::string& value = group.values(other);
  return absl::StrCat(gpu.empty() ? "hosts" : gpu, " with ", answer.by(other), " ",
                      value.empty() ? "unknown" : value);
}

// From a line's first period to its last.
struct TrendStep {
  const v1::HistoryGroup* group;
  const v1::HistoryStep* step;
  // Its worst; null where the two periods share no cell.
  const v1::SizeRange* range;

  v1::Verdict verdict() const { return step->change().comparison().verdict(); }
};

// Worst first.
std::vector<TrendStep> TrendSteps(const v1::GetHistoryResponse& answer) {
  std::vector<TrendStep> steps;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::HistoryStep& step : group.steps())
      steps.push_back({&group, &step, answers::WorstRange(step.change().comparison().ranges())});
  }
  const auto rank = [](const TrendStep& one) {
    const bool has_ratio = one.range != nullptr && one.range->extreme().has_ratio();
    return std::pair(SeverityOf(one.verdict()),
                     has_ratio ? std::abs(std::log(one.range->extreme().ratio())) : 0);
  };
  absl::c_stable_sort(steps, [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
  return steps;
}

std::vector<Trend::Line> LinesOfCell(const v1::GetHistoryResponse& answer,
                                     const TrendCell& wanted) {
  const auto& [series, phase, bytes] = wanted;
  std::map<std::string, Trend::Line> by_label;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::Curve& curve : group.curves()) {
      if (curve.series() != series || curve.phase() != phase) continue;
      for (const v1::Cell& cell : curve.cells()) {
        if (cell.size_bytes() != bytes) continue;
        const std::string label = LineLabel(answer, group, curve.gpu());
        by_label.try_emplace(label, Trend::Line{curve.gpu(), label})
            .first->second.points.push_back(
                {group.values(PeriodColumn(answer)), &group,
                 cell.has_median_ns() ? cell.median_ns() : cell.typical_ns()});
      }
    }
  }
  std::vector<Trend::Line> lines;
  lines.reserve(by_label.size());
  for (auto& [label, line] : by_label) lines.push_back(std::move(line));
  return lines;
}

// The point that lies farthest above both ends of its line.
struct TrendPeak {
  double ratio = 0;
  std::string label;
  std::string period;
};

TrendPeak PeakOf(const std::vector<Trend::Line>& lines) {
  TrendPeak peak;
  for (const Trend::Line& line : lines) {
    const double ends = std::max(line.points.front().time_ns, line.points.back().time_ns);
    for (const Trend::Point& point : line.points) {
      if (point.time_ns / ends > peak.ratio)
        peak = {point.time_ns / ends, line.label, point.period};
    }
  }
  return peak;
}

TrendCell CellToFollow(const v1::GetHistoryResponse& answer) {
  for (const TrendStep& step : TrendSteps(answer)) {
    if (!IsChange(step.verdict()) || step.range == nullptr) continue;
    return {step.range->series(), step.range->phase(), step.range->extreme().size_bytes()};
  }
  // Each curve's largest size, in the order of the answer.
  std::vector<TrendCell> cells;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::Curve& curve : group.curves()) {
      if (curve.cells().empty()) continue;
      TrendCell cell{curve.series(), curve.phase(), curve.cells().rbegin()->size_bytes()};
      if (!absl::c_linear_search(cells, cell)) cells.push_back(std::move(cell));
    }
  }
  TrendCell followed = cells.empty() ? TrendCell() : cells.front();
  double highest = kRiseWorthAWord;
  for (const TrendCell& cell : cells) {
    const double ratio = PeakOf(LinesOfCell(answer, cell)).ratio;
    if (ratio <= highest) continue;
    highest = ratio;
    followed = cell;
  }
  return followed;
}

std::string PeriodPhrase(const std::string& period, const std::string& first_day) {
  return period == "week" ? "the week of " + first_day : first_day;
}

std::string OnLabel(const std::string& label) { return label.empty() ? "" : " on " + label; }

std::string TrendStepSentence(const v1::GetHistoryResponse& answer, const TrendStep& one) {
  const v1::ModelComparison& change = one.step->change();
  const std::string& period = one.step->fact();
  const std::string span =
      absl::StrCat("From ", PeriodPhrase(period, one.step->from_value()), " to ",
                   PeriodPhrase(period, one.group->values(PeriodColumn(answer))),
                   OnLabel(LineLabel(answer, *one.group, change.gpu())), ", ");
  if (one.range == nullptr) return span + "no call was measured both times.";
  if (one.verdict() == v1::VERDICT_SAME) return span + "no change was found.";
  if (!IsChange(one.verdict())) return absl::StrCat(span, answers::Remedy(*one.range), ".");
  const std::string cause = answers::CausePhrase(change.attribution());
  return absl::StrCat(span, answers::StepPhrase(change.comparison(), *one.range),
                      cause.empty() ? "" : "; ", cause, ".");
}

Table TrendTable(const Trend& trend, const Trend::Line& line, size_t hidden) {
  Table table{.title = absl::StrCat("Median time of ", trend.subject, OnLabel(line.label)),
              .columns = {{trend.period == "week" ? "Week of" : "Day"},
                          {"Runs", true, 1},
                          {"Hosts", true, 2},
                          {"Time", true},
                          {"Over the first", true}}};
  for (size_t i = 0; i < line.points.size(); ++i) {
    if (i > 0 && i <= hidden) continue;
    const Trend::Point& point = line.points[i];
    const auto model = absl::c_find_if(
        point.group->models(), [&](const v1::HistoryModel& one) { return one.gpu() == line.gpu; });
    const bool counted = model != point.group->models().end();
    table.rows.push_back({point.period, counted ? absl::StrCat(model->run_count()) : "",
                          counted ? absl::StrCat(model->host_count()) : "",
                          FormatNanoseconds(point.time_ns),
                          i == 0 ? "" : FormatRatio(point.time_ns / line.points[0].time_ns)});
  }
  return table;
}

}  // namespace

bool IsTrend(const v1::GetHistoryResponse& answer) { return absl::c_any_of(answer.by(), IsPeriod); }

Trend TrendOf(const v1::GetHistoryResponse& answer) {
  const TrendCell cell = CellToFollow(answer);
  const auto& [series, phase, bytes] = cell;
  return {.period = answer.by(PeriodColumn(answer)),
          .subject = CallAtSize(series, phase, bytes),
          .lines = LinesOfCell(answer, cell)};
}

std::string TrendHeadline(const v1::GetHistoryResponse& answer) {
  if (answer.groups().empty()) return "There are no runs to group.";
  const std::string& period = answer.by(PeriodColumn(answer));
  const std::vector<TrendStep> steps = TrendSteps(answer);
  if (steps.empty())
    return absl::StrCat("There is no trend yet: no GPU model has runs in two ", period, "s.");
  if (steps.size() == 1 || steps[0].verdict() != v1::VERDICT_SAME)
    return TrendStepSentence(answer, steps[0]);
  return absl::StrCat("No change was found from the first ", period, " to the last.");
}

Document TrendDocument(const v1::GetHistoryResponse& answer, Detail detail) {
  const std::vector<TrendStep> steps = TrendSteps(answer);
  const Trend trend = TrendOf(answer);
  Document document;
  document.Say(TrendHeadline(answer),
               steps.empty() ? Tone::kPlain : VerdictTone(steps[0].verdict()));
  for (size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].verdict() != v1::VERDICT_SAME) document.Say(TrendStepSentence(answer, steps[i]));
  }
  if (const TrendPeak peak = PeakOf(trend.lines); peak.ratio > kRiseWorthAWord) {
    document.Say(absl::StrCat("In between, ", trend.subject, " took up to ",
                              FormatRatio(peak.ratio), " as long", OnLabel(peak.label), " (",
                              PeriodPhrase(trend.period, peak.period), ")."),
                 Tone::kCaution);
  }
  size_t most_hidden = 0;
  for (const Trend::Line& line : trend.lines) {
    const size_t later = line.points.size() - 1;
    const size_t hidden = detail == Detail::kFull ? 0 : later - std::min(later, kMostPeriodsShown);
    most_hidden = std::max(most_hidden, hidden);
    document.Add(TrendTable(trend, line, hidden));
  }
  if (most_hidden > 0) {
    document.Say(absl::StrCat("These are the first ", trend.period, " and the latest ",
                              kMostPeriodsShown, "; `--full` shows all."),
                 Tone::kMuted);
  }
  if (!steps.empty()) {
    document.Say(absl::StrCat("Only the first and the last ", trend.period,
                              " are judged; `allocwatch changes` says when times changed."),
                 Tone::kMuted);
  }
  answers::AppendCoverage(answer.coverage(), document);
  return document;
}

}  // namespace allocwatch
