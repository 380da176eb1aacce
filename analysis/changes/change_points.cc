#include "analysis/changes/change_points.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "analysis/changes/candidates.h"
#include "analysis/compare/compare.h"
#include "analysis/compare/judge.h"
#include "analysis/compare/layout.h"
#include "analysis/compare/ranges.h"
#include "analysis/compare/sides.h"
#include "analysis/constants.h"
#include "analysis/summary/stats.h"
#include "model/verdict.h"

namespace allocwatch {
namespace {

// A change is judged by this many runs on each side at most.
constexpr size_t kRunsAroundChange = kChangeWindowRuns - kChangeOpenRuns;

// One curve's runs by one method.
struct Track {
  std::vector<size_t> runs;
  std::vector<const CurveEstimate*> estimates;
};

// A change in one curve.
struct Step {
  size_t before = 0;
  size_t after = 0;
  size_t curve = 0;
  bool confirmed = false;
  // How much changed: the sum over the changed cells of their change of level.
  double weight = 0;
  v1::Comparison comparison;
};

// Tests the candidates of one track.
class StepFinder {
 public:
  StepFinder(const CurveLayout& layout, const Track& track, Judge& judge)
      : layout_(layout), track_(track), judge_(judge) {}

  // Drops the weakest candidate that fails its test, which lengthens its neighbours' segments,
  // until all that remain pass.
  std::vector<Step> Find() {
    std::vector<size_t> bounds = FindCandidates(track_.estimates);
    bounds.insert(bounds.begin(), 0);
    bounds.push_back(track_.runs.size());
    std::vector<Trial> trials;
    const auto attempt = [&](size_t i) { return Try(bounds[i], bounds[i + 1], bounds[i + 2]); };
    for (size_t i = 0; i + 2 < bounds.size(); ++i) trials.push_back(attempt(i));
    while (!trials.empty()) {
      const auto weakest =
          std::min_element(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) {
            return std::pair(a.passed, a.strength) < std::pair(b.passed, b.strength);
          });
      if (weakest->passed) break;
      const auto i = static_cast<size_t>(weakest - trials.begin());
      bounds.erase(bounds.begin() + (weakest - trials.begin()) + 1);
      trials.erase(weakest);
      if (i > 0) trials[i - 1] = attempt(i - 1);
      if (i < trials.size()) trials[i] = attempt(i);
    }
    std::vector<Step> steps;
    for (size_t i = 0; i < trials.size(); ++i) {
      const size_t at = bounds[i + 1];
      Step& step = steps.emplace_back();
      step.before = track_.runs[LastRunBefore(trials[i], bounds[i], at)];
      step.after = track_.runs[at];
      step.confirmed = trials[i].repeated;
      step.weight = trials[i].strength;
      AddCurve(layout_, trials[i].curve, false, step.comparison);
    }
    return steps;
  }

 private:
  struct Trial {
    bool passed = false;
    // A later run shows it too.
    bool repeated = false;
    double strength = 0;
    Sides sides;
    CurveVerdict curve;
  };

  Estimates Runs(size_t first, size_t end) const {
    return absl::MakeConstSpan(track_.estimates).subspan(first, end - first);
  }

  // Compares the runs from `first` to `at` with those from `at` to `end`.
  Trial Try(size_t first, size_t at, size_t end) {
    const size_t oldest = at - std::min(at, kRunsAroundChange);
    const size_t newest = std::min(track_.estimates.size(), at + kRunsAroundChange);
    first = std::max(first, oldest);
    end = std::min(end, newest);
    // Short segments take their spread from the runs around them.
    const auto history = first - oldest > newest - end ? Runs(oldest, first) : Runs(end, newest);
    Trial trial = {.sides = CardSides(Runs(first, at), Runs(at, end), history)};
    // In a long history, a few runs in a row will catch one size in its other mode. So until both
    // periods are longer than that, the allowance for it stays as large as between two runs.
    if (std::min(at - first, end - at) < kMostRunsPerSide) {
      trial.sides.a.share = trial.sides.b.share = 1;
    }
    trial.curve = judge_(layout_, trial.sides.a, trial.sides.b);
    for (size_t i = 0; i < trial.curve.cells.size(); ++i) {
      CellVerdict& cell = trial.curve.cells[i];
      trial.strength += Square(cell.change);
      if (!IsChange(cell.verdict)) continue;
      // Also where the trial does not pass, so that an empty candidate beside it is dropped first.
      if (cell.failure != nullptr || cell.tail) ++trial.strength;
      // The next run repeats the change even where it goes further, and so begins one of its own.
      const size_t showing = RunsShowing(trial, i, at, std::clamp(at + 2, end, newest));
      // One odd run that the next did not repeat is no change, and neither is the return from it.
      const size_t earlier = RunsWithOutcome(i, first, at);
      if ((showing < 2 && RunsWithOutcome(i, at, newest) > 1) ||
          (earlier == 2 && RunsShowing(trial, i, first, at) > 0)) {
        cell.verdict = v1::VERDICT_INCONCLUSIVE;
        continue;
      }
      trial.passed = true;
      trial.repeated |= showing >= 2;
    }
    trial.strength *=
        static_cast<double>((at - first) * (end - at)) / static_cast<double>(end - first);
    return trial;
  }

  // The last run from `first` to `at` that tried a size which changed. A smaller run shows nothing.
  size_t LastRunBefore(const Trial& trial, size_t first, size_t at) const {
    for (size_t run = at - 1; run > first; --run) {
      for (size_t i = 0; i < trial.curve.cells.size(); ++i) {
        if (IsChange(trial.curve.cells[i].verdict) &&
            track_.estimates[run]->cells[i].HasOutcome()) {
          return run;
        }
      }
    }
    return first;
  }

  size_t RunsWithOutcome(size_t cell, size_t first, size_t end) const {
    const auto runs = Runs(first, end);
    return std::count_if(runs.begin(), runs.end(), [cell](const CurveEstimate* run) {
      return run->cells[cell].HasOutcome();
    });
  }

  // How many of the runs have come at least half way from the old state to the new.
  size_t RunsShowing(const Trial& trial, size_t cell, size_t first, size_t end) {
    const CellEstimate& a = trial.sides.a.cells[cell];
    const CellEstimate& b = trial.sides.b.cells[cell];
    const CellVerdict& verdict = trial.curve.cells[cell];
    const auto runs = Runs(first, end);
    return std::count_if(runs.begin(), runs.end(), [&](const CurveEstimate* run) {
      const CellEstimate& own = run->cells[cell];
      if (!b.measured) return own.failure != nullptr;
      if (!own.measured || !a.measured) return own.measured;
      if (verdict.tail) return (own.mean_ns - a.mean_ns) / (b.mean_ns - a.mean_ns) > 0.5;
      return (own.level - a.level) / (b.level - a.level) > 0.5;
    });
  }

  const CurveLayout& layout_;
  const Track& track_;
  Judge& judge_;
};

// Joins the steps of different curves. A noisy curve may place a change one run away from where a
// clearer one does, so the clearest step sets the date.
std::vector<ChangePoint> JoinSteps(std::vector<Step> steps) {
  std::stable_sort(steps.begin(), steps.end(),
                   [](const Step& a, const Step& b) { return a.weight > b.weight; });
  std::map<size_t, std::map<size_t, const Step*>> by_run;
  std::map<size_t, const Step*> leaders;
  for (const Step& step : steps) {
    size_t first_run = step.after;
    for (const size_t near : {step.before, step.after + 1}) {
      const auto leader = leaders.find(near);
      if (!leaders.contains(first_run) && leader != leaders.end() &&
          leader->second->comparison.verdict() == step.comparison.verdict() &&
          !by_run[near].contains(step.curve)) {
        first_run = near;
      }
    }
    leaders.try_emplace(first_run, &step);
    by_run[first_run][step.curve] = &step;
  }
  std::vector<ChangePoint> points;
  for (const auto& [first_run, members] : by_run) {
    ChangePoint& point = points.emplace_back();
    point.before = leaders[first_run]->before;
    point.after = first_run;
    v1::CardChange& change = point.change;
    change.set_kind(v1::CardChange::KIND_TIMING);
    for (const auto& [curve, step] : members) {
      change.set_verdict(Worse(change.verdict(), step->comparison.verdict()));
      for (const v1::SizeRange& range : step->comparison.ranges()) {
        if (IsChange(range.verdict())) *change.add_ranges() = range;
      }
      change.mutable_shape_changes()->MergeFrom(step->comparison.shape_changes());
    }
    change.set_single_measurement(true);
    bool cpu_contended = true;
    for (const auto& [curve, step] : members) {
      if (step->comparison.verdict() != change.verdict()) continue;
      if (step->confirmed) change.set_confirmed(true);
      if (!step->comparison.single_measurement()) change.set_single_measurement(false);
      cpu_contended &= step->comparison.cpu_contended();
    }
    if (cpu_contended) change.mutable_attribution()->set_cpu_contended(true);
  }
  return points;
}

}  // namespace

std::vector<ChangePoint> FindChangePoints(absl::Span<const RunSummary* const> runs,
                                          const JudgeOptions& options) {
  const std::vector<CurveLayout> layouts = LayOut(runs);
  Judge judge(options, kChangeErrorRate, layouts);
  std::vector<Step> steps;
  std::map<size_t, ChangePoint> resets;
  // Of the current curve, by run.
  std::vector<CurveEstimate> estimates(runs.size());
  for (size_t index = 0; index < layouts.size(); ++index) {
    const CurveLayout& layout = layouts[index];
    std::map<uint32_t, Track> tracks;
    const Track* last = nullptr;
    for (size_t run = 0; run < runs.size(); ++run) {
      const CurveSummary* curve = FindCurve(*runs[run], layout);
      if (curve == nullptr || curve->disturbed) continue;
      Track& track = tracks[curve->method];
      if (last != nullptr && track.runs.empty()) {
        ChangePoint& reset = resets[run];
        reset.before = std::max(reset.before, last->runs.back());
        NoteMethodChange(layout.series, last->estimates.back()->method, curve->method, false,
                         *reset.change.mutable_method_changes());
      }
      track.runs.push_back(run);
      estimates[run] = Estimate(*curve, layout, std::move(estimates[run].cells));
      track.estimates.push_back(&estimates[run]);
      last = &track;
    }
    for (const auto& [method, track] : tracks) {
      for (Step& step : StepFinder(layout, track, judge).Find()) {
        step.curve = index;
        steps.push_back(std::move(step));
      }
    }
  }
  std::vector<ChangePoint> points = JoinSteps(std::move(steps));
  for (auto& [run, reset] : resets) {
    reset.after = run;
    reset.change.set_kind(v1::CardChange::KIND_METHOD_RESET);
    reset.change.set_verdict(v1::VERDICT_INCONCLUSIVE);
    reset.change.set_confirmed(true);
    points.push_back(std::move(reset));
  }
  std::stable_sort(points.begin(), points.end(),
                   [](const ChangePoint& a, const ChangePoint& b) { return a.after < b.after; });
  return points;
}

}  // namespace allocwatch
