#include "query/select/pairing.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "analysis/compare/compare.h"
#include "analysis/compare/differences.h"
#include "model/call_names.h"
#include "model/facts.h"
#include "model/host_list.h"
#include "model/series.h"
#include "model/verdict.h"
#include "query/select/stable_periods.h"

namespace allocwatch::query {
namespace {

// One card's part in a comparison. Each side's first run is the one nearest the other side.
struct ChosenRuns {
  const CardSide* card;
  std::vector<IndexedRun> a;
  std::vector<IndexedRun> b;
};

// Pairs of a series of A and the series of B that it is set against.
using CrossedSeries = std::vector<std::pair<std::string, std::string>>;

// From `runs[start]` away in the direction of `step`, for as long as the configuration stays. The
// runs of a file all count.
std::vector<IndexedRun> GatherFrom(const CardSide& card, ptrdiff_t start, ptrdiff_t step) {
  std::vector<IndexedRun> gathered;
  for (ptrdiff_t i = start;
       i >= 0 && i < std::ssize(card.runs) && gathered.size() < kMostRunsPerSide; i += step) {
    const IndexedRun& run = card.runs[static_cast<size_t>(i)];
    if (card.card_history && i != start && run.configuration != gathered[0].configuration) break;
    gathered.push_back(run);
  }
  return gathered;
}

std::vector<IndexedRun> GatherLatest(const CardSide& card) {
  return GatherFrom(card, std::ssize(card.runs) - 1, -1);
}

// Leaves each side the runs that no change of times parts from its first.
void StopAtChanges(Reader& reader, ChosenRuns& chosen) {
  if (!chosen.card->card_history || (chosen.a.size() < 2 && chosen.b.size() < 2)) return;
  const StablePeriods periods(reader, chosen.card->card_history);
  for (std::vector<IndexedRun>* side : {&chosen.a, &chosen.b}) {
    if (side->empty() || side->front().key < 0) continue;
    const IndexedRun first = side->front();
    std::erase_if(*side, [&](const IndexedRun& run) { return !periods.Together(first, run); });
  }
}

// Keeps the first run of each layout that is not in `seen`. Layout 0 is unknown.
std::vector<IndexedRun> OneOfEachLayout(std::vector<IndexedRun> runs, std::set<int64_t>& seen) {
  std::erase_if(runs, [&seen](const IndexedRun& run) {
    return run.layout != 0 && !seen.insert(run.layout).second;
  });
  return runs;
}

// The nearest runs that have every cell between them, since the first may be a small one.
ChosenRuns NearestRuns(const ChosenRuns& chosen) {
  std::set<int64_t> in_a, in_b;
  return {chosen.card, OneOfEachLayout(chosen.a, in_a), OneOfEachLayout(chosen.b, in_b)};
}

// The last place where a run of `first` is followed by one of `second`, as indexes into both.
std::optional<std::pair<ptrdiff_t, ptrdiff_t>> LastSwitch(const CardSide& first,
                                                          const CardSide& second) {
  const auto before = std::lower_bound(first.runs.begin(), first.runs.end(), second.runs.back(),
                                       storage::RanBefore);
  if (before == first.runs.begin()) return std::nullopt;
  const auto after =
      std::upper_bound(second.runs.begin(), second.runs.end(), before[-1], storage::RanBefore);
  return std::pair(before - 1 - first.runs.begin(), after - second.runs.begin());
}

ChosenRuns ChooseNearSwitch(const CardSide& a, const CardSide& b) {
  if (a.card_history && b.card_history) {
    if (const auto at = LastSwitch(a, b)) {
      return {&a, GatherFrom(a, at->first, -1), GatherFrom(b, at->second, 1)};
    }
    if (const auto at = LastSwitch(b, a)) {
      return {&a, GatherFrom(a, at->second, 1), GatherFrom(b, at->first, -1)};
    }
  }
  return {&a, GatherLatest(a), GatherLatest(b)};
}

std::vector<ChosenRuns> ChoosePairs(Reader& reader, const Cards& a, const Cards& b) {
  const auto stored = [](const CardSide* card) { return card->card_history.has_value(); };
  const bool by_card = absl::c_all_of(a, stored) && absl::c_all_of(b, stored);
  const auto name = [&](const CardSide& card) {
    return std::pair(card.host, by_card ? std::to_string(card.card_history->number)
                                        : reader.Card(card.runs.back()));
  };
  std::map<std::pair<std::string, std::string>, const CardSide*> in_b;
  for (const CardSide* card : b) in_b[name(*card)] = card;
  std::vector<ChosenRuns> pairs;
  for (const CardSide* card : a) {
    const auto other = in_b.find(name(*card));
    if (other == in_b.end()) continue;
    pairs.push_back(ChooseNearSwitch(*card, *other->second));
  }
  return pairs;
}

std::vector<ChosenRuns> ChooseApart(const Cards& a, const Cards& b) {
  std::vector<ChosenRuns> chosen;
  for (const CardSide* card : a) chosen.push_back({.card = card, .a = GatherLatest(*card)});
  for (const CardSide* card : b) chosen.push_back({.card = card, .b = GatherLatest(*card)});
  return chosen;
}

// The runs before the last one compared, and where those are too few, the runs after it.
std::vector<const RunSummary*> HistoryOf(Reader& reader, const ChosenRuns& chosen) {
  if (!chosen.card->card_history) return {};
  std::vector<IndexedRun> used = chosen.a;
  used.insert(used.end(), chosen.b.begin(), chosen.b.end());
  absl::c_sort(used, storage::RanBefore);

  std::vector<IndexedRun> history;
  const auto take = [&](const IndexedRun& run) {
    if (!run.disturbed && reader.Model(run) == chosen.card->model && reader.HasCells(run) &&
        !absl::c_binary_search(used, run, storage::RanBefore)) {
      history.push_back(run);
    }
  };
  const std::vector<IndexedRun>& all = reader.Runs(*chosen.card->card_history);
  const auto last = absl::c_lower_bound(all, used.back(), storage::RanBefore);
  for (auto run = last; run != all.begin() && std::ssize(history) < kUsefulHistoryRuns;)
    take(*--run);
  absl::c_reverse(history);
  for (auto run = last; run != all.end() && std::ssize(history) < kUsefulHistoryRuns; ++run)
    take(*run);

  // A step over the runs compared may hold the very change in question.
  StablePeriods periods(reader, chosen.card->card_history);
  for (const IndexedRun& run : used) periods.CutAt(run);
  return periods.AsHistory(history);
}

std::vector<const RunSummary*> OldestFirst(Reader& reader, std::vector<IndexedRun> runs) {
  std::sort(runs.begin(), runs.end(), storage::RanBefore);
  return reader.Summaries(runs);
}

// Runs that between them have every cell of each side.
CardRuns SampleOfLayouts(Reader& reader, const std::vector<ChosenRuns>& chosen) {
  CardRuns sample;
  std::set<int64_t> in_a, in_b;
  for (const ChosenRuns& runs : chosen) {
    for (const IndexedRun& run : OneOfEachLayout(runs.a, in_a)) {
      sample.a.push_back(&reader.Summary(run.key));
    }
    for (const IndexedRun& run : OneOfEachLayout(runs.b, in_b)) {
      sample.b.push_back(&reader.Summary(run.key));
    }
  }
  return sample;
}

CrossedSeries SeriesToCross(const CardRuns& sample) {
  std::map<std::string, std::pair<std::set<std::string>, std::set<std::string>>> by_probe;
  for (const bool is_a : {true, false}) {
    for (const RunSummary* run : is_a ? sample.a : sample.b) {
      for (const CurveSummary& curve : run->curves) {
        auto& sides = by_probe[std::string(ProbeOfSeries(curve.series))];
        (is_a ? sides.first : sides.second).insert(curve.series);
      }
    }
  }
  CrossedSeries crossed;
  for (const auto& [probe, sides] : by_probe) {
    if (sides.first.size() == 1 && sides.second.size() == 1 && sides.first != sides.second) {
      crossed.emplace_back(*sides.first.begin(), *sides.second.begin());
    }
  }
  return crossed;
}

// Points A's runs at copies, kept in `copies`, whose series go by B's names.
CardRuns RenameSeries(const CrossedSeries& names, CardRuns card, std::deque<RunSummary>& copies) {
  if (names.empty()) return card;
  for (const RunSummary*& run : card.a) {
    run = &copies.emplace_back(*run);
    for (CurveSummary& curve : copies.back().curves) {
      for (const auto& [from, to] : names) {
        if (curve.series == from) curve.series = to;
      }
    }
  }
  return card;
}

CardRuns ReadSides(Reader& reader, const ChosenRuns& runs) {
  const CardSide& card = *runs.card;
  const IndexedRun& latest = card.runs.back();
  const std::optional<uint32_t> gpu =
      card.card_history ? CardNumber(reader, *card.card_history, latest) : latest.gpu_index;
  return {.host = card.host,
          .card = gpu ? absl::StrCat(card.host, ":", *gpu) : card.host,
          .a = OldestFirst(reader, runs.a),
          .b = OldestFirst(reader, runs.b)};
}

// Reads one card at a time. Leaves in `chosen` the runs that were used.
v1::Comparison JudgeChosen(Reader& reader, std::vector<ChosenRuns>& chosen, bool paired,
                           const PairingOptions& options, CrossedSeries& crossed) {
  const bool screen = paired && options.screen;
  if (!screen) {
    for (ChosenRuns& runs : chosen) StopAtChanges(reader, runs);
  }
  std::deque<RunSummary> renamed;
  CardRuns sample = SampleOfLayouts(reader, chosen);
  if (options.across_series) crossed = SeriesToCross(sample);
  sample = RenameSeries(crossed, std::move(sample), renamed);
  sample.a.insert(sample.a.end(), sample.b.begin(), sample.b.end());
  GroupComparison group(LayOut(sample.a), paired, options.judge);

  for (ChosenRuns& runs : chosen) {
    renamed.clear();
    reader.Forget();
    const auto in_full = [&](std::vector<std::string> series) {
      if (crossed.empty()) reader.ReadOnlySeries(std::move(series));
      if (screen) StopAtChanges(reader, runs);
      CardRuns card = RenameSeries(crossed, ReadSides(reader, runs), renamed);
      if (paired) card.history = HistoryOf(reader, runs);
      return card;
    };
    if (!screen) {
      group.Add(in_full({}));
    } else if (ChosenRuns nearest = NearestRuns(runs); !group.AddScreened(
                   RenameSeries(crossed, ReadSides(reader, nearest), renamed), in_full)) {
      runs = std::move(nearest);
    }
  }
  reader.Forget();
  return std::move(group).Finish();
}

v1::Attribution Attribute(Reader& reader, const std::vector<ChosenRuns>& chosen, bool paired) {
  std::vector<const v1::Facts*> a;
  std::vector<const v1::Facts*> b;
  for (const ChosenRuns& runs : chosen) {
    if (!runs.a.empty()) a.push_back(&reader.Facts(runs.a[0].fact_set).facts);
    if (!runs.b.empty()) b.push_back(&reader.Facts(runs.b[0].fact_set).facts);
  }

  const bool one_host = chosen.size() == 2 && chosen[0].card->host == chosen[1].card->host;
  if (!paired && !one_host) return DifferencesBetweenHosts(a, b);
  std::vector<FactPair> pairs;
  pairs.reserve(a.size());
  for (size_t i = 0; i < a.size(); ++i) pairs.push_back({a[i], b[i]});
  return DifferencesWithinHosts(pairs);
}

void ListHostsOf(const std::vector<UsedRun>& runs,
                 google::protobuf::RepeatedPtrField<std::string>& hosts) {
  for (const UsedRun& used : runs) {
    if (hosts.empty() || *hosts.rbegin() != used.host) *hosts.Add() = used.host;
  }
}

}  // namespace

Pairing CompareCards(Scope& scope, const Cards& a, const Cards& b, const PairingOptions& options) {
  Reader& reader = scope.reader();
  std::vector<ChosenRuns> chosen = ChoosePairs(reader, a, b);
  const bool paired = !chosen.empty();
  if (!paired) chosen = ChooseApart(a, b);

  Pairing pairing;
  v1::ModelComparison& result = pairing.result;
  *result.mutable_comparison() =
      JudgeChosen(reader, chosen, paired, options, pairing.crossed_series);
  for (const ChosenRuns& runs : chosen) {
    for (const IndexedRun& run : runs.a) pairing.a_runs.push_back({runs.card->host, run});
    for (const IndexedRun& run : runs.b) pairing.b_runs.push_back({runs.card->host, run});
  }
  result.set_same_model(a[0]->model == b[0]->model);
  ListHostsOf(pairing.a_runs, *result.mutable_a_hosts());
  ListHostsOf(pairing.b_runs, *result.mutable_b_hosts());

  v1::Attribution& attribution = *result.mutable_attribution();
  attribution = Attribute(reader, chosen, paired);
  if (result.comparison().cpu_contended()) BlameCpuContention(attribution);
  if (paired && IsRegression(result.comparison().verdict()) &&
      RebootControls::CouldClear(attribution)) {
    const auto [first, last] = absl::c_minmax_element(
        chosen, [](const ChosenRuns& x, const ChosenRuns& y) { return x.b[0].time < y.b[0].time; });
    scope.reboot_controls().Apply({FactValue(reader.Facts(first->b[0].fact_set).facts, "gpu"),
                                   {result.b_hosts().begin(), result.b_hosts().end()},
                                   result.comparison().ranges(),
                                   first->b[0].time,
                                   last->b[0].time},
                                  attribution);
  }
  return pairing;
}

void NoteMethods(const Pairing& pairing, CoverageBuilder& coverage) {
  for (const auto& [a, b] : pairing.crossed_series) {
    coverage.Warn("The conditions differ: ", b, " is set against ", a, ".");
  }
  const auto imported = [](const UsedRun& used) { return used.run.imported && used.run.key > 0; };
  bool other_tool =
      absl::c_any_of(pairing.a_runs, imported) != absl::c_any_of(pairing.b_runs, imported);
  for (const v1::MethodChange& change : pairing.result.comparison().method_changes()) {
    if (change.a() == 0 || change.b() == 0) {
      other_tool = true;
    } else if (change.compared()) {
      coverage.Warn("The method of ", CallName(change.series()), " differs (version ", change.a(),
                    " and ", change.b(), "), which may explain a difference.");
    } else {
      coverage.Lack("Left out: ", CallName(change.series()), ", whose method changed from version ",
                    change.a(), " to ", change.b(), ", so earlier runs no longer compare.");
    }
  }
  if (other_tool) coverage.Warn(kMixedMethodsWarning);
  const v1::Comparison& comparison = pairing.result.comparison();
  if (!comparison.revised_series().empty()) {
    coverage.Warn(
        "One side is from an older allocwatch, which measured with more noise from the "
        "CPU. It timed the same calls, so the two are compared.");
  }
  for (const std::string& series : comparison.contended_baseline_series()) {
    coverage.Lack("The baseline found no quiet CPU core for some sizes of ", CallName(series),
                  ", so it may have been slow itself and hide a slowdown there.");
  }
  if (!comparison.undecided_cards().empty()) {
    coverage.Lack("Too noisy to rule out a change on the GPU alone: ",
                  CompressHostList(
                      {comparison.undecided_cards().begin(), comparison.undecided_cards().end()}),
                  ".");
  }
}

}  // namespace allocwatch::query
