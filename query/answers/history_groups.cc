#include "query/answers/history_groups.h"

#include <algorithm>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/time/civil_time.h"
#include "model/facts.h"
#include "model/gpu_name.h"
#include "model/period.h"
#include "query/index/rollup.h"
#include "query/index/run_pool.h"
#include "query/select/two_threads.h"

namespace allocwatch::query {
namespace {

class Grouper {
 public:
  Grouper(Reader& reader, const std::vector<std::string>& by)
      : reader_(reader),
        by_(by),
        period_(absl::c_find_if(by, IsPeriod)),
        by_facts_(!absl::c_all_of(by, IsPeriod)),
        by_boot_(absl::c_linear_search(by, "boot_id")) {}

  size_t GroupOf(const IndexedRun& run) {
    const Key fact_set = by_boot_ ? run.fact_set : run.configuration;
    const int64_t period = period_ == by_.end() ? 0 : PeriodNumber(*period_, run.time);
    const auto [known, is_new] = by_fact_set_.try_emplace({by_facts_ ? fact_set : 0, period});
    if (!is_new) return known->second;
    std::vector<std::string> values;
    std::vector<std::string> name;
    for (const std::string& fact : by_) {
      values.push_back(IsPeriod(fact) ? absl::FormatCivilTime(StartOfPeriod(fact, period))
                                      : FactValue(reader_.Facts(fact_set).facts, fact));
      name.push_back(fact == "gpu" ? GpuModelKey(values.back()) : values.back());
    }
    const auto [entry, added] = by_name_.try_emplace(name, groups_.size());
    if (added) groups_.push_back({.values = values});
    for (size_t i = 0; i < by_.size(); ++i) {
      std::string& spelling = spellings_[name[i]];
      if (by_[i] == "gpu" && values[i].size() > spelling.size()) spelling = values[i];
    }
    return known->second = entry->second;
  }

  std::vector<RunGroup>& groups() { return groups_; }

  std::vector<RunGroup> Sorted() && {
    std::vector<std::map<std::string, absl::Time>> first_seen(by_.size());
    for (RunGroup& group : groups_) {
      for (size_t i = 0; i < by_.size(); ++i) {
        if (by_[i] == "gpu") group.values[i] = spellings_[GpuModelKey(group.values[i])];
        absl::Time& first =
            first_seen[i].try_emplace(group.values[i], group.first_time).first->second;
        first = std::min(first, group.first_time);
      }
    }
    std::sort(groups_.begin(), groups_.end(), [&](const RunGroup& x, const RunGroup& y) {
      for (size_t i = 0; i < by_.size(); ++i) {
        const std::string& a = x.values[i];
        const std::string& b = y.values[i];
        if (a == b) continue;
        if (a.empty() || b.empty()) return b.empty();
        // Values with no order of their own, such as boots and settings, go by when they began.
        const bool by_time = !DescribeFact(by_[i]).is_version && by_[i] != "gpu";
        if (by_time && first_seen[i][a] != first_seen[i][b])
          return first_seen[i][a] < first_seen[i][b];
        return FactValueLess(by_[i], a, b);
      }
      return false;
    });
    return std::move(groups_);
  }

 private:
  Reader& reader_;
  const std::vector<std::string>& by_;
  const std::vector<std::string>::const_iterator period_;
  const bool by_facts_;
  const bool by_boot_;
  absl::flat_hash_map<std::pair<Key, int64_t>, size_t> by_fact_set_;
  std::map<std::vector<std::string>, size_t> by_name_;
  // The longest spelling of each GPU model.
  std::map<std::string, std::string> spellings_;
  std::vector<RunGroup> groups_;
};

// `runs` are of one configuration, and in order.
RunBatch BatchOf(CardHistoryId card_history, absl::Span<const IndexedRun* const> runs,
                 absl::Span<const RollupSpan> spans) {
  RunBatch batch = {.card_history = card_history};
  batch.runs.reserve(runs.size());
  for (const IndexedRun* run : runs) batch.runs.push_back(run->key);
  const Key configuration = runs[0]->configuration;
  const auto alike = [&](const IndexedRun& run) { return run.configuration == configuration; };
  const auto span = absl::c_find_if(spans, [&](const RollupSpan& one) {
    return one.runs.begin() <= runs.front() && runs.back() < one.runs.end() &&
           absl::c_count_if(one.runs, alike) == std::ssize(runs);
  });
  if (runs.size() > 1 && span != spans.end()) {
    batch.rollup = {card_history, span->block, configuration};
  }
  return batch;
}

void GroupBlock(Scope& scope, const HostRecord& host, CardHistoryId card_history,
                absl::Span<const RollupSpan> spans, Grouper& grouper, CoverageBuilder& coverage) {
  Reader& reader = scope.reader();
  std::map<std::pair<size_t, Key>, absl::InlinedVector<const IndexedRun*, kRollupRuns>> batches;
  for (const IndexedRun& run : spans[0].runs) {
    if (!scope.Passes(run)) continue;
    const size_t number = grouper.GroupOf(run);
    RunGroup& group = grouper.groups()[number];
    AddToCards(reader, host.name, card_history, run, group.cards);
    group.first_time = std::min(group.first_time, run.time);
    group.last_time = std::max(group.last_time, run.time);
    batches[{number, run.configuration}].push_back(&run);
    coverage.Add(host.name, run);
  }
  for (const auto& [name, runs] : batches) {
    grouper.groups()[name.first].batches[reader.Facts(name.second).model].push_back(
        BatchOf(card_history, runs, spans));
  }
}

RunSummary PoolBatch(Reader& reader, const RunBatch& batch, RunPool& pool) {
  if (batch.rollup) {
    if (std::optional<RunSummary> rollup = reader.ReadRollup(*batch.rollup)) {
      return *std::move(rollup);
    }
  }
  if (batch.runs.size() == 1) return reader.ReadSummary(batch.runs[0]);
  for (const Key run : batch.runs) pool.Add(reader.ReadSummary(run));
  return pool.Take();
}

}  // namespace

bool NamesModel(const std::string& fact) { return fact == "gpu" || fact == "mig_profile"; }

absl::StatusOr<std::vector<RunGroup>> GroupRuns(Scope& scope, const std::vector<std::string>& by,
                                                CoverageBuilder& coverage) {
  Reader& reader = scope.reader();
  ListRunsAhead(scope, WithFacts::kYes);
  Grouper grouper(reader, by);
  for (const HostRecord* host : scope.hosts()) {
    for (const CardHistoryId card_history : scope.CardHistories(*host)) {
      for (const IndexedRun& run : reader.Runs(card_history)) {
        if (run.disturbed && scope.Passes(run)) coverage.LeaveOutDisturbed();
      }
      const std::vector<IndexedRun> steady = reader.SteadyRuns(card_history);
      for (size_t block = 0; block * kRollupRuns < steady.size(); ++block) {
        GroupBlock(scope, *host, card_history, SpansOfBlock(steady, block), grouper, coverage);
      }
    }
    if (grouper.groups().size() > kMaxHistoryGroups) {
      return absl::InvalidArgumentError(absl::StrCat("that makes more than ", kMaxHistoryGroups,
                                                     " groups; narrow it by host or by time"));
    }
  }
  return std::move(grouper).Sorted();
}

RunSummary PoolBatches(Reader& reader, const std::vector<RunBatch>& batches) {
  RunPool hosts(batches.size());
  RunPool host(kRollupRuns);
  RunPool runs(kRollupRuns);
  for (auto first = batches.begin(); first != batches.end();) {
    const auto end = std::find_if(first, batches.end(), [&](const RunBatch& batch) {
      return batch.card_history.host != first->card_history.host;
    });
    if (end == first + 1) {
      hosts.Add(PoolBatch(reader, *first++, runs));
      continue;
    }
    for (; first != end; ++first) {
      host.Add(PoolBatch(reader, *first, runs), static_cast<uint32_t>(first->runs.size()));
    }
    hosts.Add(host.Take());
  }
  return hosts.Take();
}

}  // namespace allocwatch::query
