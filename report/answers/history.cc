// Groups of runs in order, with each step's verdict.

#include <algorithm>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "model/call_names.h"
#include "model/series.h"
#include "model/verdict.h"
#include "report/answers/answers.h"
#include "report/answers/json_parts.h"
#include "report/answers/phrases.h"
#include "report/answers/series_curves.h"
#include "report/answers/trend.h"
#include "report/words.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch {
namespace answers {
namespace {

constexpr size_t kMostSteps = 6;

struct PlacedStep {
  const v1::HistoryGroup* group;
  const v1::HistoryStep* step;
  const v1::SizeRange* range;
};

// Those that found a change, worst first.
std::vector<PlacedStep> ChangedSteps(const v1::GetHistoryResponse& answer) {
  std::vector<PlacedStep> steps;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::HistoryStep& step : group.steps()) {
      const v1::SizeRange* range = WorstRange(step.change().comparison().ranges());
      if (range != nullptr && IsChange(range->verdict())) steps.push_back({&group, &step, range});
    }
  }
  std::stable_sort(steps.begin(), steps.end(), [](const PlacedStep& a, const PlacedStep& b) {
    return std::pair(SeverityOf(a.range->verdict()), a.range->extreme().ratio()) >
           std::pair(SeverityOf(b.range->verdict()), b.range->extreme().ratio());
  });
  return steps;
}

std::string StepSentence(const v1::GetHistoryResponse& answer, const PlacedStep& placed) {
  const v1::HistoryStep& step = *placed.step;
  const v1::ModelComparison& change = step.change();
  std::string to;
  std::string held;
  for (int i = 0; i < answer.by_size(); ++i) {
    const std::string& value = placed.group->values(i);
    if (answer.by(i) == step.fact()) {
      to = value;
    } else if (answer.by(i) != "gpu" && !value.empty()) {
      held = absl::StrCat(" with ", answer.by(i), " ", value);
    }
  }
  return absl::StrCat("From ", step.fact(), " ", step.from_value(), " to ", to,
                      change.gpu().empty() ? "" : " on ", change.gpu(), held, ", ",
                      StepPhrase(change.comparison(), *placed.range),
                      change.attribution().confounded() || ClearsFacts(change.attribution())
                          ? "; " + CausePhrase(change.attribution())
                          : "",
                      ".");
}

std::string PairEffectSentence(const v1::HistoryPairEffect& pair) {
  const v1::SizeRange* range = WorstRange(pair.effect().ranges());
  return absl::StrCat(
      "It takes both ", pair.other_fact() == "gpu" ? "" : pair.other_fact() + " ",
      pair.effect().value(), " and ", pair.fact(), " ", pair.to_value(), ": ",
      range == nullptr ? "it shows" : RangePhrase(*range), " there, and not on ",
      JoinWithAnd({pair.effect().unaffected().begin(), pair.effect().unaffected().end()}), ".");
}

std::string HistoryHeadline(const v1::GetHistoryResponse& answer,
                            const std::vector<PlacedStep>& changed) {
  if (!changed.empty()) return StepSentence(answer, changed[0]);
  if (answer.groups().empty()) return "There are no runs to group.";
  int64_t steps = 0;
  int64_t open = 0;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::HistoryStep& step : group.steps()) {
      ++steps;
      if (step.change().comparison().verdict() != v1::VERDICT_SAME) ++open;
    }
  }
  if (steps == 0) {
    std::vector<std::string> facts(answer.by().begin(), answer.by().end());
    std::erase(facts, "gpu");
    if (facts.empty())
      return "GPU models are listed side by side, and not judged against each other.";
    return absl::StrCat(
        "There is nothing to compare yet: that takes runs of one GPU model that differ in ",
        absl::StrJoin(facts, " or in "), ".");
  }
  if (open == steps) {
    return absl::StrCat(steps == 1 ? "The step" : "Every step", " from one ",
                        absl::StrJoin(answer.by(), " or "), " to the next is inconclusive.");
  }
  return absl::StrCat("No change was found in ", Count(steps, "step"), " from one ",
                      absl::StrJoin(answer.by(), " or "), " to the next",
                      open > 0 ? "; " + Count(open, "is", "are") + " inconclusive" : "", ".");
}

// What would settle the latest step that is inconclusive. Empty where there is none.
std::string HistoryRemedy(const v1::GetHistoryResponse& answer) {
  std::string remedy;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::HistoryStep& step : group.steps()) {
      const v1::Comparison& comparison = step.change().comparison();
      if (comparison.verdict() != v1::VERDICT_INCONCLUSIVE) continue;
      remedy = absl::StrCat("The step from ", step.fact(), " ", step.from_value(),
                            step.change().gpu().empty() ? "" : " on ", step.change().gpu(),
                            " is inconclusive: ", Remedy(*WorstRange(comparison.ranges())), ".");
    }
  }
  return remedy;
}

// The cell that the table follows: the one that changed most, or else a large one's whole cycle.
v1::CellComparison FollowedCell(const v1::GetHistoryResponse& answer,
                                const std::vector<PlacedStep>& changed) {
  if (!changed.empty() && changed[0].range->extreme().has_ratio())
    return changed[0].range->extreme();
  v1::CellComparison cell;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::Curve& curve : group.curves()) {
      if (!cell.series().empty() && (curve.series() != cell.series() || curve.phase() != "cycle"))
        continue;
      cell.set_series(curve.series());
      cell.set_phase(curve.phase());
      cell.set_size_bytes(curve.cells().rbegin()->size_bytes());
    }
  }
  return cell;
}

// In nanoseconds; 0 where the group lacks the cell.
double FollowedTime(const v1::HistoryGroup& group, const std::string& gpu,
                    const v1::CellComparison& followed) {
  for (const v1::Curve& curve : group.curves()) {
    if (curve.gpu() != gpu || curve.series() != followed.series() ||
        curve.phase() != followed.phase())
      continue;
    return TimeAt(curve, followed.size_bytes());
  }
  return 0;
}

// A step is judged by the runs nearest to it, while a group's time is over all its runs.
bool TimesMovedElsewhere(const v1::GetHistoryResponse& answer, const v1::CellComparison& followed) {
  constexpr double kPlainToSee = 1.3;
  for (const v1::HistoryGroup& to : answer.groups()) {
    for (const v1::HistoryStep& step : to.steps()) {
      if (step.change().comparison().verdict() != v1::VERDICT_SAME) continue;
      std::vector<std::string> values(to.values().begin(), to.values().end());
      values[absl::c_find(answer.by(), step.fact()) - answer.by().begin()] = step.from_value();
      for (const v1::HistoryGroup& from : answer.groups()) {
        if (!absl::c_equal(from.values(), values)) continue;
        const double a = FollowedTime(from, step.change().gpu(), followed);
        const double b = FollowedTime(to, step.change().gpu(), followed);
        if (std::min(a, b) > 0 && std::max(a, b) > kPlainToSee * std::min(a, b)) return true;
      }
    }
  }
  return false;
}

// An older server gives only the counts of the whole group.
v1::HistoryModel ShareOf(const v1::HistoryGroup& group, const std::string& gpu) {
  for (const v1::HistoryModel& model : group.models()) {
    if (model.gpu() == gpu) return model;
  }
  v1::HistoryModel whole;
  whole.set_run_count(group.run_count());
  whole.set_host_count(group.host_count());
  return whole;
}

Table GroupTable(const v1::GetHistoryResponse& answer, const v1::CellComparison& followed) {
  const bool judged =
      absl::c_any_of(answer.groups(), [](const auto& group) { return !group.steps().empty(); });
  Table table{
      .title = absl::StrCat(
          "Time of ", CallAtSize(followed.series(), followed.phase(), followed.size_bytes()),
          judged ? ". A verdict is against the one before, over all calls and sizes." : "")};
  bool by_gpu = false;
  for (const std::string& fact : answer.by()) {
    table.columns.push_back(
        {fact == "gpu" ? "GPU" : absl::AsciiStrToUpper(fact.substr(0, 1)) + fact.substr(1)});
    by_gpu = by_gpu || fact == "gpu";
  }
  table.columns.insert(table.columns.end(), {{"Runs", true}, {"Hosts", true, 1}});
  if (!by_gpu) table.columns.push_back({"GPU"});
  table.columns.push_back({"Time", true});
  if (judged) table.columns.insert(table.columns.end(), {{"Verdict"}, {"Most changed", false, 2}});

  for (const v1::HistoryGroup& group : answer.groups()) {
    // The worst range of the steps that end here; null for none.
    std::map<std::string, const v1::SizeRange*> models;
    for (const v1::Curve& curve : group.curves()) models[curve.gpu()];
    for (const v1::HistoryStep& step : group.steps()) {
      const v1::SizeRange*& worst = models[step.change().gpu()];
      const v1::SizeRange* range = WorstRange(step.change().comparison().ranges());
      if (range != nullptr &&
          (worst == nullptr || SeverityOf(range->verdict()) > SeverityOf(worst->verdict())))
        worst = range;
    }
    if (models.empty()) models[""];
    std::vector<TableCell> lead;
    for (const std::string& value : group.values())
      lead.emplace_back(value.empty() ? "unknown" : value);
    for (const auto& [gpu, worst] : models) {
      std::vector<TableCell>& row =
          table.rows.emplace_back(std::exchange(lead, std::vector<TableCell>(lead.size())));
      const v1::HistoryModel share = ShareOf(group, gpu);
      row.insert(row.end(), {absl::StrCat(share.run_count()), absl::StrCat(share.host_count())});
      if (!by_gpu) row.emplace_back(gpu);
      const double time = FollowedTime(group, gpu, followed);
      row.emplace_back(time > 0 ? FormatNanoseconds(time) : "");
      if (worst == nullptr) continue;
      row.emplace_back(VerdictName(worst->verdict()), VerdictTone(worst->verdict()));
      if (!IsChange(worst->verdict())) continue;
      row.emplace_back(absl::StrCat(
          CallName(worst->series(), worst->phase()),
          worst->extreme().has_ratio() ? " " + FormatRatio(worst->extreme().ratio()) : ""));
    }
  }
  return table;
}

Table HistoryData(const v1::GetHistoryResponse& answer, bool with_rows) {
  std::vector<std::string> keys;
  for (const std::string& fact : answer.by()) {
    if (fact != "gpu") keys.push_back(fact);
  }
  keys.insert(keys.end(), {"gpu", "run_count", "step_verdict", "series", "probe", "phase", "bytes",
                           "median_ns", "mean_ns"});
  Table data = DataTable(keys);
  if (!with_rows) return data;
  for (const v1::HistoryGroup& group : answer.groups()) {
    for (const v1::Curve& curve : group.curves()) {
      v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
      for (const v1::HistoryStep& step : group.steps()) {
        if (step.change().gpu() == curve.gpu())
          verdict = Worse(verdict, step.change().comparison().verdict());
      }
      const uint32_t run_count = ShareOf(group, curve.gpu()).run_count();
      for (const v1::Cell& cell : curve.cells()) {
        std::vector<TableCell>& row = data.rows.emplace_back();
        for (int i = 0; i < answer.by_size(); ++i) {
          if (answer.by(i) != "gpu") row.emplace_back(group.values(i));
        }
        row.insert(row.end(),
                   {curve.gpu(), absl::StrCat(run_count), VerdictName(verdict), curve.series(),
                    std::string(ProbeOfSeries(curve.series())), curve.phase(),
                    absl::StrCat(cell.size_bytes()), ExactNumber(OPTIONAL_FIELD(cell, median_ns)),
                    ExactNumber(OPTIONAL_FIELD(cell, mean_ns))});
      }
    }
  }
  return data;
}

Json GroupJson(const v1::GetHistoryResponse& answer, const v1::HistoryGroup& group) {
  Json key = Json::object();
  for (int i = 0; i < answer.by_size(); ++i) key[answer.by(i)] = TextOrNull(group.values(i));
  Json json = {{"key", std::move(key)},
               {"run_count", group.run_count()},
               {"imported_run_count", group.imported_run_count()},
               {"host_count", group.host_count()},
               {"first_time", TimeJson(group.first_time())},
               {"last_time", TimeJson(group.last_time())},
               {"verdict", VerdictJson(group.verdict())}};
  json["models"] = ArrayJson(group.models(), [](const v1::HistoryModel& model) {
    return Json{{"gpu", TextOrNull(model.gpu())},
                {"run_count", model.run_count()},
                {"host_count", model.host_count()}};
  });
  json["steps"] = ArrayJson(group.steps(), [](const v1::HistoryStep& step) {
    Json entry = {{"fact", step.fact()}, {"from", step.from_value()}};
    entry.update(ModelComparisonJson(step.change()));
    return entry;
  });
  AddCurves(group.curves(), json);
  return json;
}

}  // namespace
}  // namespace answers

Document HistoryDocument(const v1::GetHistoryResponse& answer, Detail detail, bool with_rows) {
  if (IsTrend(answer)) {
    Document trend = TrendDocument(answer, detail);
    trend.data = answers::HistoryData(answer, with_rows);
    return trend;
  }
  const std::vector<answers::PlacedStep> changed = answers::ChangedSteps(answer);
  Document document{.data = answers::HistoryData(answer, with_rows)};
  document.Say(answers::HistoryHeadline(answer, changed),
               changed.empty() ? Tone::kPlain : VerdictTone(changed[0].range->verdict()));
  const v1::CellComparison followed = answers::FollowedCell(answer, changed);
  if (!answer.groups().empty()) document.Add(answers::GroupTable(answer, followed));
  if (answers::TimesMovedElsewhere(answer, followed)) {
    document.Say(
        "Where times differ although the verdict is same, they moved at another moment, or are of "
        "other hosts; `allocwatch changes` says when.",
        Tone::kCaution);
  }
  const size_t shown =
      detail == Detail::kFull ? changed.size() : std::min(changed.size(), answers::kMostSteps);
  for (size_t i = 1; i < shown; ++i) document.Say(answers::StepSentence(answer, changed[i]));
  if (shown < changed.size()) {
    document.Say(
        absl::StrCat("And ", changed.size() - shown, " more that changed; `--full` shows all."),
        Tone::kMuted);
  }
  for (const v1::HistoryPairEffect& pair : answer.pair_effects())
    document.Say(answers::PairEffectSentence(pair));
  if (std::string remedy = answers::HistoryRemedy(answer); !remedy.empty()) {
    document.Say(std::move(remedy));
  }
  answers::AppendCoverage(answer.coverage(), document);
  return document;
}

Json HistoryJson(const v1::GetHistoryResponse& answer) {
  Json json = {{"by", answers::NamesJson(answer.by())},
               {"summary", IsTrend(answer)
                               ? TrendHeadline(answer)
                               : answers::HistoryHeadline(answer, answers::ChangedSteps(answer))},
               {"coverage", answers::CoverageJson(answer.coverage())}};
  json["pair_effects"] =
      answers::ArrayJson(answer.pair_effects(), [](const v1::HistoryPairEffect& pair) {
        return Json{
            {"pair", {{pair.other_fact(), pair.effect().value()}, {pair.fact(), pair.to_value()}}},
            {"from", pair.from_value()},
            {"unaffected", answers::NamesJson(pair.effect().unaffected())},
            {"ranges", answers::ArrayJson(pair.effect().ranges(), answers::RangeJson)}};
      });
  json["groups"] = answers::ArrayJson(answer.groups(), [&](const v1::HistoryGroup& group) {
    return answers::GroupJson(answer, group);
  });
  return json;
}

}  // namespace allocwatch
