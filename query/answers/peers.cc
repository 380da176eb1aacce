// Every host beside its peers and its own past.

#include "analysis/compare/peers.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "analysis/compare/differences.h"
#include "model/comparison.h"
#include "model/facts.h"
#include "model/host_list.h"
#include "model/verdict.h"
#include "query/answers/answers.h"
#include "query/answers/severity.h"
#include "query/index/own_past.h"
#include "query/select/coverage.h"
#include "query/select/latest_cards.h"
#include "query/select/two_threads.h"
#include "storage/run_listing.h"
#include "util/proto_time.h"
#include "util/status.h"

namespace allocwatch::query {
namespace {

v1::CardStanding PastUpTo(Reader& reader, CardHistoryId card_history, const IndexedRun& last,
                          const JudgeOptions& options) {
  std::vector<IndexedRun> steady = reader.SteadyRuns(card_history);
  std::erase_if(
      steady, [&](const IndexedRun& run) { return RanBefore(last, run) || !reader.HasCells(run); });
  v1::CardStanding past = JudgePast(reader, card_history, steady, options);
  reader.Forget();
  return past;
}

v1::CardStanding PastOfLatest(Reader& reader, const LatestCard& card, const JudgeOptions& options) {
  if (card.is_newest && IsDefaultSensitivity(options)) {
    v1::CardStanding stored = reader.Take(storage::LoadPast(reader.db(), card.card_history));
    // Where every cell is the same, so are those that a filter leaves.
    const bool all_same = stored.past().verdict() == v1::VERDICT_SAME &&
                          stored.past().unmatched_cell_count() == 0 &&
                          absl::c_all_of(stored.past().ranges(), IsSame);
    if (all_same || reader.cells().empty()) return stored;
  }
  return PastUpTo(reader, card.card_history, card.run, options);
}

v1::CardStanding PastOf(Reader& reader, const LatestCard& card, const JudgeOptions& options) {
  v1::CardStanding worst = PastOfLatest(reader, card, options);
  for (const IndexedRun& run : card.earlier) {
    v1::CardStanding past = PastUpTo(reader, card.card_history, run, options);
    const bool worse =
        IsRegression(past.past().verdict()) && RankOf(past.past()) > RankOf(worst.past());
    if (worse || !worst.has_past()) worst = std::move(past);
  }
  return worst;
}

// Says what sets each of the `odd` cards apart from the rest of its group.
void AttributeToPeers(Reader& reader, const std::vector<LatestCard>& group,
                      const std::vector<size_t>& odd,
                      const std::vector<v1::CardStanding*>& results) {
  std::vector<const v1::Facts*> facts;
  facts.reserve(group.size());
  for (const LatestCard& card : group) facts.push_back(&reader.Facts(card.run.configuration).facts);
  std::vector<v1::Attribution> attributions = DifferencesFromTheRest(facts, odd);
  for (size_t i = 0; i < odd.size(); ++i) {
    v1::CardStanding& card = *results[odd[i]];
    *card.mutable_peer_attribution() = std::move(attributions[i]);
    if (card.peers().cpu_contended()) BlameCpuContention(*card.mutable_peer_attribution());
  }
}

// Sets the cards that are slower than their past beside other hosts that are, in the series
// that slowed most.
void NoteSharedSlowdowns(Scope& scope, const std::vector<LatestCard>& group,
                         const std::vector<v1::CardStanding*>& results) {
  const auto slowed = [](const v1::CardStanding* card) {
    return card != nullptr && IsRegression(card->past().verdict());
  };
  if (absl::c_none_of(results, slowed)) return;
  Reader& reader = scope.reader();
  std::map<std::string, std::set<Key>> slowed_hosts;
  for (size_t i = 0; i < group.size(); ++i) {
    v1::CardStanding stored;
    if (results[i] == nullptr) {
      stored = reader.Take(storage::LoadPast(reader.db(), group[i].card_history));
    }
    for (const v1::SizeRange& range : (results[i] ? *results[i] : stored).past().ranges()) {
      if (IsRegression(range.verdict())) slowed_hosts[range.series()].insert(group[i].host->key);
    }
  }
  for (size_t i = 0; i < group.size(); ++i) {
    if (!slowed(results[i])) continue;
    v1::CardStanding& card = *results[i];
    const auto& ranges = card.past().ranges();
    const auto worst = absl::c_max_element(ranges, [](const auto& a, const auto& b) {
      return std::pair(SeverityOf(a.verdict()), a.max_ratio()) <
             std::pair(SeverityOf(b.verdict()), b.max_ratio());
    });
    if (worst != ranges.end()) {
      const std::set<Key>& hosts = slowed_hosts[worst->series()];
      card.set_slowed_peer_host_count(
          static_cast<uint32_t>(hosts.size() - hosts.count(group[i].host->key)));
    }
    if (!RebootControls::CouldClear(card.past_attribution())) continue;
    const absl::Time time = FromProto(card.past_time());
    scope.reboot_controls().Apply({FactValue(reader.Facts(group[i].run.configuration).facts, "gpu"),
                                   {group[i].host->name},
                                   card.past().ranges(),
                                   time,
                                   time},
                                  *card.mutable_past_attribution());
  }
}

using CardResults = std::deque<std::pair<Key, v1::CardStanding>>;

// The cards of one model, each with its host, for the hosts that are `reported`.
CardResults JudgeGroup(Scope& scope, const std::vector<LatestCard>& group,
                       const JudgeOptions& options,
                       const std::map<Key, v1::HostStanding>& reported) {
  Reader& reader = scope.reader();
  std::vector<PeerCard> peers;
  std::set<Key> hosts;
  std::deque<RunSummary> summaries;
  for (const LatestCard& card : group) {
    peers.push_back({card.host->name, &summaries.emplace_back(LatestCells(reader, card))});
    hosts.insert(card.host->key);
  }
  std::vector<PeerVerdict> judged = ComparePeers(peers, options);

  CardResults cards;
  // Null for the cards of hosts that are not reported.
  std::vector<v1::CardStanding*> results(group.size());
  std::vector<size_t> odd;
  for (size_t i = 0; i < group.size(); ++i) {
    const LatestCard& card = group[i];
    if (!reported.contains(card.host->key)) continue;
    v1::CardStanding& result =
        cards.emplace_back(card.host->key, PastOf(reader, card, options)).second;
    results[i] = &result;
    result.set_gpu(reader.ModelName(reader.Model(card.run)));
    if (card.number) result.set_gpu_index(*card.number);
    result.set_run_id(reader.LoadRunOutline(card.run.key).id());
    *result.mutable_time() = ToProto(card.run.time);
    result.set_imported(card.run.imported);
    result.set_peer_host_count(static_cast<uint32_t>(hosts.size() - 1));

    const v1::Verdict beside_peers = judged[i].comparison.verdict();
    if (beside_peers != v1::VERDICT_UNSPECIFIED) {
      *result.mutable_peers() = std::move(judged[i].comparison);
    }
    if (judged[i].only_peer) result.set_only_peer(CardLabel(group[*judged[i].only_peer]));
    if (IsChange(beside_peers) || judged[i].only_peer) odd.push_back(i);
    const v1::Verdict verdict = Worse(beside_peers, result.past().verdict());
    result.set_verdict(verdict == v1::VERDICT_UNSPECIFIED ? v1::VERDICT_INCONCLUSIVE : verdict);
  }
  AttributeToPeers(reader, group, odd, results);
  NoteSharedSlowdowns(scope, group, results);
  return cards;
}

Rank RankOfCard(const v1::CardStanding& card) {
  return std::max({Rank(SeverityOf(card.verdict()), 0), RankOf(card.peers()), RankOf(card.past())});
}

// A run that measured nothing has no place in history, and must not pass unseen.
void NoteLatestRun(Scope& scope, const HostRecord& host, CoverageBuilder& coverage) {
  scope.reader().Note(storage::VisitRunsBackwards(
      scope.reader().db(), {.host = host.key, .since = scope.since(), .until = scope.until()},
      [&](const storage::ListedRun& listed) {
        if (listed.state == v1::STATE_FAILED) {
          coverage.LackOn(host.name, "The latest run failed on ");
        } else if (listed.state == v1::STATE_SKIPPED) {
          coverage.LackOn(host.name, "The latest run could measure nothing on ");
        }
        return false;
      }));
}

void NoteHosts(const v1::CompareHostsResponse& response, CoverageBuilder& coverage) {
  const auto note = [&](const char* what, const auto& holds) {
    std::vector<std::string> names;
    for (const v1::HostStanding& host : response.hosts()) {
      if (holds(host)) names.push_back(host.name());
    }
    if (!names.empty()) coverage.Lack(what, CompressHostList(names), ".");
  };
  using Host = const v1::HostStanding&;
  using Card = const v1::CardStanding&;
  note("Not measured: ", [](Host host) { return host.cards().empty(); });
  note("Offline: ", [](Host host) { return host.has_online() && !host.online(); });
  note("Without peers: ", [](Host host) {
    return absl::c_any_of(
        host.cards(), [](Card card) { return card.peer_host_count() == 0 && !card.has_peers(); });
  });
}

}  // namespace

absl::StatusOr<v1::CompareHostsResponse> AnswerCompareHosts(Scope& scope,
                                                            const v1::CompareHostsRequest& request,
                                                            const OnlineCheck& online) {
  Reader& reader = scope.reader();
  ASSIGN_OR_RETURN(JudgeOptions options, ParseSensitivity(request.sensitivity()));
  options.keep_cells = request.with_cells();

  CoverageBuilder coverage;
  std::map<Key, v1::HostStanding> host_results;
  std::map<std::string, std::vector<LatestCard>> groups;
  std::set<std::string> reported_models;
  for (const HostRecord* record : scope.AllHosts()) {
    const HostRecord& host = *record;
    const bool reported =
        scope.FindHost(host.key) != nullptr && (!host.retired || scope.names_hosts());
    if (host.retired && !reported) continue;
    const std::vector<LatestCard> cards =
        LatestCardsOf(scope, host, reported ? &coverage : nullptr);
    for (const LatestCard& card : cards) groups[reader.Model(card.run)].push_back(card);
    if (!reported || (cards.empty() && scope.filters_facts() && !scope.names_hosts())) continue;

    v1::HostStanding& result = host_results[host.key];
    result.set_name(host.name);
    if (online && host.joined) result.set_online(online(host.key));
    const absl::Time stale_before = std::min(scope.now(), scope.until()) - kStaleAfter;
    const auto is_stale = [&](const LatestCard& card) { return card.run.time < stale_before; };
    for (const LatestCard& card : cards) {
      coverage.Add(host.name, card.run);
      reported_models.insert(reader.Model(card.run));
      if (!is_stale(card)) continue;
      result.set_stale(true);
      coverage.LackOn(absl::c_all_of(cards, is_stale) ? host.name : CardLabel(card),
                      "Stale, with no run for over a week: ");
    }
    NoteLatestRun(scope, host, coverage);
  }
  const std::vector<std::string> models(reported_models.begin(), reported_models.end());
  std::vector<CardResults> judged(models.size());
  RETURN_IF_ERROR(RunOnTwoThreads(scope, models.size(), [&](Scope& own, size_t i) {
    judged[i] = JudgeGroup(own, groups.at(models[i]), options, host_results);
  }));
  for (CardResults& cards : judged) {
    for (auto& [host, card] : cards) *host_results[host].add_cards() = std::move(card);
  }

  std::multimap<Rank, v1::HostStanding*, std::greater<>> worst_first;
  for (const HostRecord* host : scope.hosts()) {
    const auto found = host_results.find(host->key);
    if (found == host_results.end()) continue;
    auto& cards = *found->second.mutable_cards();
    std::stable_sort(cards.pointer_begin(), cards.pointer_end(),
                     [](const auto* a, const auto* b) { return RankOfCard(*a) > RankOfCard(*b); });
    found->second.set_verdict(cards.empty() ? v1::VERDICT_INCONCLUSIVE : cards[0].verdict());
    worst_first.emplace(cards.empty() ? Rank(Severity::kInconclusive, 0) : RankOfCard(cards[0]),
                        &found->second);
  }
  v1::CompareHostsResponse response;
  for (const auto& [rank, result] : worst_first) *response.add_hosts() = std::move(*result);
  if (!worst_first.empty()) response.set_verdict(response.hosts(0).verdict());
  if (!request.with_same_ranges()) DropSameRanges(response);
  NoteHosts(response, coverage);
  if (reported_models.empty()) NoteNewestRun(reader, coverage);
  coverage.WarnIfMixed();
  *response.mutable_coverage() = coverage.Build();
  return response;
}

}  // namespace allocwatch::query
