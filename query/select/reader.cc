#include "query/select/reader.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "analysis/summary/summarize.h"
#include "model/facts.h"
#include "model/gpu_name.h"
#include "storage/runs.h"
#include "util/proto_time.h"

namespace allocwatch::query {
namespace {

// About 32 MB of default runs.
constexpr size_t kMostSummariesKept = 1024;

std::string MigSuffix(const v1::Facts& facts) {
  const std::string& profile = FactValue(facts, "mig_profile");
  return profile.empty() ? "" : absl::StrCat(" (MIG ", profile, ")");
}

// The longest spelling of a model is the newest driver's, and does not depend on the order of
// reading.
void KeepLonger(const std::string& spelling, std::string& name) {
  if (spelling.size() > name.size()) name = spelling;
}

}  // namespace

std::string CardIdentity(const std::string& uuid, const std::string& gpu,
                         std::optional<uint32_t> gpu_index) {
  if (!uuid.empty()) return uuid;
  return gpu_index ? absl::StrCat(GpuModelKey(gpu), ":", *gpu_index) : GpuModelKey(gpu);
}

void Reader::AddToCache(Cache cache) {
  cache_.fact_sets.merge(cache.fact_sets);
  cache_.card_histories.merge(cache.card_histories);
  cache_.runs.merge(cache.runs);
  cache_.adopted.merge(cache.adopted);
  for (const auto& [model, name] : cache.model_names) KeepLonger(name, cache_.model_names[model]);
}

const FactSet& Reader::Facts(Key fact_set) {
  const auto found = cache_.fact_sets.find(fact_set);
  if (found != cache_.fact_sets.end()) return *found->second;
  return Remember(fact_set, Take(storage::LoadFactSet(db_, fact_set)));
}

const FactSet& Reader::Remember(Key key, v1::Facts facts) {
  FactSet set;
  set.facts = std::move(facts);
  const std::string& gpu = FactValue(set.facts, "gpu");
  const std::string mig = MigSuffix(set.facts);
  set.model = GpuModelKey(gpu) + mig;
  KeepLonger(gpu + mig, cache_.model_names[set.model]);
  return *(cache_.fact_sets[key] = std::make_shared<const FactSet>(std::move(set)));
}

std::string Reader::Card(const IndexedRun& run) {
  const v1::Facts& facts = Facts(run.configuration).facts;
  return CardIdentity(FactValue(facts, "gpu_uuid"), FactValue(facts, "gpu"), run.gpu_index);
}

const std::vector<CardHistoryId>& Reader::CardHistories(Key host) {
  const auto [entry, added] = cache_.card_histories.try_emplace(host);
  if (added) entry->second = Take(storage::ListCardHistories(db_, host));
  return entry->second;
}

std::vector<Key> Reader::HostsRead() const {
  std::vector<Key> hosts;
  hosts.reserve(cache_.card_histories.size());
  for (const auto& [host, cards] : cache_.card_histories) hosts.push_back(host);
  return hosts;
}

const std::vector<IndexedRun>& Reader::Runs(CardHistoryId card_history) {
  auto& runs = cache_.runs[card_history];
  if (runs == nullptr) {
    runs = std::make_shared<const std::vector<IndexedRun>>(
        Take(storage::LoadCardHistory(db_, card_history)));
  }
  return *runs;
}

std::vector<IndexedRun> Reader::SteadyRuns(CardHistoryId card_history) {
  std::vector<IndexedRun> runs = Runs(card_history);
  std::erase_if(runs, [](const IndexedRun& run) { return run.disturbed; });
  return runs;
}

RunSummary Reader::ReadSummary(Key run, absl::Span<const std::string> only_series) {
  if (run < 0) return cache_.adopted.at(run)->second;
  std::optional<RunSummary> summary =
      Take(storage::LoadSummary(db_, run, [&](absl::string_view series, absl::string_view phase) {
        return (only_series.empty() || absl::c_linear_search(only_series, series)) &&
               cells_.Wants(series, phase);
      }));
  // A run that has not ended is shown as far as it has come.
  if (!summary) summary = Summarize(Take(storage::LoadRunData(db_, run)));
  cells_.Narrow(*summary);
  return *std::move(summary);
}

std::optional<RunSummary> Reader::ReadRollup(const storage::RollupId& id) {
  std::optional<RunSummary> summary =
      Take(storage::LoadRollup(db_, id, [this](absl::string_view series, absl::string_view phase) {
        return cells_.Wants(series, phase);
      }));
  if (summary) cells_.Narrow(*summary);
  return summary;
}

const RunSummary& Reader::Summary(Key run) {
  if (run < 0) return cache_.adopted.at(run)->second;
  const auto [entry, added] = summaries_.try_emplace(run);
  if (added) entry->second = ReadSummary(run, only_series_);
  return entry->second;
}

std::vector<const RunSummary*> Reader::Summaries(absl::Span<const IndexedRun> runs) {
  std::vector<const RunSummary*> summaries;
  summaries.reserve(runs.size());
  for (const IndexedRun& run : runs) summaries.push_back(&Summary(run.key));
  return summaries;
}

bool Reader::HasCells(const IndexedRun& run) {
  if (cells_.empty()) return true;
  if (run.layout == 0) return !ReadSummary(run.key).curves.empty();
  const auto [entry, added] = layout_has_cells_.try_emplace(run.layout);
  if (added) entry->second = !ReadSummary(run.key).curves.empty();
  return entry->second;
}

void Reader::ReadOnlySeries(std::vector<std::string> series) {
  summaries_.clear();
  only_series_ = std::move(series);
}

void Reader::Trim() {
  if (summaries_.size() > kMostSummariesKept) Forget();
}

IndexedRun Reader::Adopt(const v1::RunData& data) {
  const Key key = -1 - static_cast<Key>(cache_.adopted.size());
  const v1::Run& run = data.run();
  RunSummary summary = Summarize(data);
  cells_.Narrow(summary);
  cache_.adopted[key] =
      std::make_shared<const std::pair<v1::Run, RunSummary>>(run, std::move(summary));
  Remember(key, run.facts());
  return {.key = key,
          .time = FromProto(run.start_time()),
          .fact_set = key,
          .configuration = key,
          .gpu_index = run.has_gpu_index() ? std::optional(run.gpu_index()) : std::nullopt,
          .imported = run.imported(),
          .disturbed = run.disturbed()};
}

v1::Run Reader::LoadRun(Key run) {
  return run < 0 ? cache_.adopted.at(run)->first : Take(storage::LoadRun(db_, run));
}

v1::Run Reader::LoadRunOutline(Key run) {
  return run < 0 ? LoadRun(run) : Take(storage::LoadRunOutline(db_, run));
}

uint32_t GpuNumber(CardHistoryId card_history, const IndexedRun& run) {
  return run.gpu_index.value_or(static_cast<uint32_t>(card_history.number));
}

std::optional<uint32_t> CardNumber(Reader& reader, CardHistoryId card_history,
                                   const IndexedRun& run) {
  if (run.gpu_index || reader.Model(run).empty() ||
      reader.CardHistories(card_history.host).size() < 2) {
    return run.gpu_index;
  }
  return GpuNumber(card_history, run);
}

}  // namespace allocwatch::query
