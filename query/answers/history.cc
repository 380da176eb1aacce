// Runs grouped by facts, with a verdict on each step.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "analysis/compare/pair_effects.h"
#include "model/period.h"
#include "model/verdict.h"
#include "query/answers/answers.h"
#include "query/answers/curves.h"
#include "query/answers/history_groups.h"
#include "query/select/pairing.h"
#include "query/select/two_threads.h"
#include "util/proto_time.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

absl::StatusOr<std::vector<std::string>> ParseGroupingFacts(const v1::GetHistoryRequest& request) {
  std::vector<std::string> facts;
  for (const std::string& list : request.by()) {
    for (const absl::string_view name : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      facts.push_back(absl::AsciiStrToLower(absl::StripAsciiWhitespace(name)));
      if (IsPeriod(facts.back())) continue;
      const absl::StatusOr<std::string> fact = ParseFactName(name);
      if (!fact.ok()) {
        return absl::InvalidArgumentError(
            absl::StrCat(fact.status().message(), "; a history can also be by day or week"));
      }
      facts.back() = *fact;
    }
  }
  if (absl::c_count_if(facts, IsPeriod) > 1)
    return absl::InvalidArgumentError("a history is by day or by week, not by both");
  if (facts.size() == 1 || (facts.size() == 2 && facts[0] != facts[1])) return facts;
  return absl::InvalidArgumentError(
      "a history is by one fact or two, such as driver or gpu,driver");
}

struct PlannedStep {
  // Which of the facts changes.
  size_t fact;
  std::string model;
  // Indexes of groups.
  size_t from;
  size_t to;
  Cards a;
  Cards b;
};

// Each model steps from the last value that it ran under, which may not be the group before.
// Over time it takes one step, from its first period to its last: steps from day to day would miss
// a slow drift, and a year of them would hold some false alarms.
std::vector<PlannedStep> PlanSteps(const std::vector<RunGroup>& groups,
                                   const std::vector<std::string>& by) {
  std::vector<PlannedStep> steps;
  const bool over_time = absl::c_any_of(by, IsPeriod);
  for (size_t fact = 0; fact < by.size(); ++fact) {
    if (NamesModel(by[fact]) || IsPeriod(by[fact]) != over_time) continue;
    // By the other fact's value, and model.
    std::map<std::pair<std::string, std::string>, PlannedStep> latest;
    for (size_t to = 0; to < groups.size(); ++to) {
      if (groups[to].values[fact].empty()) continue;
      std::map<std::string, Cards> by_model;
      for (const CardSide& card : groups[to].cards) by_model[card.model].push_back(&card);
      const std::string held = by.size() == 2 ? groups[to].values[1 - fact] : "";
      for (const auto& [model, cards] : by_model) {
        PlannedStep& step = latest[{held, model}];
        if (step.a.empty()) {
          step = {fact, model, to, to, cards};
        } else if (over_time) {
          step.to = to;
          step.b = cards;
        } else {
          steps.push_back({fact, model, step.from, to, step.a, cards});
          step = {fact, model, to, to, cards};
        }
      }
    }
    for (auto& [name, step] : latest) {
      if (!step.b.empty()) steps.push_back(std::move(step));
    }
  }
  return steps;
}

// By model.
using GroupTimes = std::map<std::string, RunSummary>;

void DescribeGroup(Reader& reader, const RunGroup& group, const GroupTimes& times,
                   v1::HistoryGroup& out) {
  for (const std::string& value : group.values) out.add_values(value);
  std::set<std::string> hosts;
  std::map<std::string, std::pair<size_t, std::set<std::string>>> runs_and_hosts;
  for (const CardSide& card : group.cards) {
    hosts.insert(card.host);
    runs_and_hosts[card.model].first += card.runs.size();
    runs_and_hosts[card.model].second.insert(card.host);
    for (const IndexedRun& run : card.runs) {
      out.set_run_count(out.run_count() + 1);
      if (run.imported) out.set_imported_run_count(out.imported_run_count() + 1);
    }
  }
  out.set_host_count(static_cast<uint32_t>(hosts.size()));
  for (const auto& [model, counted] : runs_and_hosts) {
    v1::HistoryModel& share = *out.add_models();
    share.set_gpu(reader.ModelName(model));
    share.set_run_count(static_cast<uint32_t>(counted.first));
    share.set_host_count(static_cast<uint32_t>(counted.second.size()));
  }
  *out.mutable_first_time() = ToProto(group.first_time);
  *out.mutable_last_time() = ToProto(group.last_time);
  for (const auto& [model, pooled] : times) {
    AppendCurves(pooled, reader.ModelName(model), *out.mutable_curves());
  }
}

// Sets each step beside the same step on other models, and under other values of the held fact.
void AddPairEffects(const std::vector<RunGroup>& groups, const std::vector<std::string>& by,
                    const std::vector<PlannedStep>& steps,
                    const std::vector<v1::ModelComparison>& results,
                    v1::GetHistoryResponse& response) {
  // By the step's fact and values, the fact that varies, and the value of what then stays.
  using Family = std::tuple<std::string, std::string, std::string, std::string, std::string>;
  std::map<Family, std::vector<StepUnder>> families;
  for (size_t i = 0; i < steps.size(); ++i) {
    const PlannedStep& step = steps[i];
    const std::string& from = groups[step.from].values[step.fact];
    const std::string& to = groups[step.to].values[step.fact];
    const bool has_held = by.size() == 2 && !NamesModel(by[1 - step.fact]);
    const std::string held = has_held ? groups[step.to].values[1 - step.fact] : "";
    const v1::Comparison* comparison = &results[i].comparison();
    if (!results[i].gpu().empty()) {
      families[{by[step.fact], from, to, "gpu", held}].push_back({results[i].gpu(), comparison});
    }
    if (!held.empty()) {
      families[{by[step.fact], from, to, by[1 - step.fact], step.model}].push_back(
          {held, comparison});
    }
  }
  for (const auto& [family, members] : families) {
    if (members.size() < 2) continue;
    for (v1::PairEffect& effect : FindPairEffects(members)) {
      v1::HistoryPairEffect& out = *response.add_pair_effects();
      out.set_fact(std::get<0>(family));
      out.set_from_value(std::get<1>(family));
      out.set_to_value(std::get<2>(family));
      out.set_other_fact(std::get<3>(family));
      *out.mutable_effect() = std::move(effect);
    }
  }
}

}  // namespace

absl::StatusOr<v1::GetHistoryResponse> AnswerHistory(Scope& scope,
                                                     const v1::GetHistoryRequest& request) {
  Reader& reader = scope.reader();
  PairingOptions options;
  ASSIGN_OR_RETURN(options.judge, ParseSensitivity(request.sensitivity()));
  ASSIGN_OR_RETURN(const std::vector<std::string> by, ParseGroupingFacts(request));
  CoverageBuilder coverage;
  ASSIGN_OR_RETURN(const std::vector<RunGroup> groups, GroupRuns(scope, by, coverage));

  const std::vector<PlannedStep> steps = PlanSteps(groups, by);
  size_t card_count = 0;
  for (const PlannedStep& step : steps) card_count += std::max(step.a.size(), step.b.size());
  options.screen = card_count > kMostCardsUnscreened;

  std::vector<Pairing> pairings(steps.size());
  std::vector<GroupTimes> times(groups.size());
  struct PoolTask {
    const std::string* model;
    const std::vector<RunBatch>* batches;
    RunSummary* pooled;
  };
  std::vector<PoolTask> pools;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const auto& [model, batches] : groups[i].batches)
      pools.push_back({&model, &batches, &times[i][model]});
  }
  // A card's roll-ups lie near one another in the file, and its model's stay in the cache.
  absl::c_stable_sort(pools, [](const auto& a, const auto& b) { return *a.model < *b.model; });
  // The steps take longest, so they go first.
  RETURN_IF_ERROR(RunOnTwoThreads(scope, steps.size() + pools.size(), [&](Scope& own, size_t i) {
    if (i < steps.size()) {
      pairings[i] = CompareCards(own, steps[i].a, steps[i].b, options);
    } else {
      const PoolTask& pool = pools[i - steps.size()];
      *pool.pooled = PoolBatches(own.reader(), *pool.batches);
    }
  }));

  std::vector<v1::ModelComparison> results;
  for (size_t i = 0; i < steps.size(); ++i) {
    NoteMethods(pairings[i], coverage);
    results.push_back(std::move(pairings[i].result));
    results.back().set_gpu(reader.ModelName(steps[i].model));
  }

  v1::GetHistoryResponse response;
  for (const std::string& fact : by) response.add_by(fact);
  for (size_t i = 0; i < groups.size(); ++i) {
    DescribeGroup(reader, groups[i], times[i], *response.add_groups());
  }
  AddPairEffects(groups, by, steps, results, response);

  for (size_t i = 0; i < steps.size(); ++i) {
    v1::HistoryGroup& group = *response.mutable_groups(static_cast<int>(steps[i].to));
    group.set_verdict(Worse(group.verdict(), results[i].comparison().verdict()));
    v1::HistoryStep& step = *group.add_steps();
    step.set_fact(by[steps[i].fact]);
    step.set_from_value(groups[steps[i].from].values[steps[i].fact]);
    results[i].mutable_comparison()->clear_cells();
    *step.mutable_change() = std::move(results[i]);
  }
  coverage.NoteSilences(scope);
  coverage.WarnIfMixed();
  *response.mutable_coverage() = coverage.Build();
  return response;
}

}  // namespace allocwatch::query
