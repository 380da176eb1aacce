#include "analysis/compare/compare.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/string_view.h"
#include "analysis/compare/ranges.h"
#include "analysis/compare/spread.h"
#include "analysis/constants.h"
#include "model/verdict.h"

namespace allocwatch {
namespace {

using Runs = std::vector<const RunSummary*>;

std::set<uint32_t> MethodsOf(const Runs& runs, const CurveLayout& layout) {
  std::set<uint32_t> methods;
  for (const RunSummary* run : runs) {
    if (const CurveSummary* curve = FindCurve(*run, layout)) methods.insert(curve->method);
  }
  return methods;
}

// The newest method that both sides have, or else the newest of each.
std::pair<uint32_t, uint32_t> ChooseMethods(const std::set<uint32_t>& a,
                                            const std::set<uint32_t>& b) {
  for (auto method = b.rbegin(); method != b.rend(); ++method) {
    if (a.contains(*method)) return {*method, *method};
  }
  return {a.empty() ? 0 : *a.rbegin(), b.empty() ? 0 : *b.rbegin()};
}

// Estimates those of `runs` that have the curve by `method`, into `storage`. Nulls stay.
std::vector<const CurveEstimate*> EstimateRuns(const Runs& runs, const CurveLayout& layout,
                                               uint32_t method,
                                               std::vector<CurveEstimate>& storage) {
  std::vector<const CurveEstimate*> estimates;
  estimates.reserve(runs.size());
  for (const RunSummary* run : runs) {
    if (run == nullptr) {
      estimates.push_back(nullptr);
    } else if (const CurveSummary* curve = FindCurve(*run, layout);
               curve != nullptr && curve->method == method) {
      estimates.push_back(&storage.emplace_back(Estimate(*curve, layout)));
    }
  }
  return estimates;
}

Hosts HostsIn(std::map<absl::string_view, std::vector<const CurveEstimate*>> by_name) {
  Hosts hosts;
  hosts.reserve(by_name.size());
  for (auto& [name, cards] : by_name) hosts.push_back(std::move(cards));
  return hosts;
}

bool HasRegression(const CurveVerdict& curve) {
  return absl::c_any_of(curve.cells,
                        [](const CellVerdict& cell) { return IsRegression(cell.verdict); });
}

// The chance that at least `odd_in_b` of `odd` hosts are of side B, if the sides are alike.
double ChanceOfSoManyInB(size_t odd_in_b, size_t odd, double share_of_b) {
  if (odd_in_b == 0) return 1;
  return boost::math::cdf(boost::math::complement(
      boost::math::binomial(static_cast<double>(odd), share_of_b), odd_in_b - 1));
}

}  // namespace

GroupComparison::GroupComparison(std::vector<CurveLayout> layouts, bool paired,
                                 const JudgeOptions& options)
    : layouts_(std::move(layouts)),
      options_(options),
      judge_(options, kComparisonErrorRate, layouts_) {
  result_.set_paired(paired);
}

GroupComparison::Card GroupComparison::EstimateCard(const CardRuns& runs) {
  Card card = {
      .host = runs.host, .name = runs.card, .has_a = !runs.a.empty(), .has_b = !runs.b.empty()};
  card.curves.reserve(layouts_.size());
  for (const CurveLayout& layout : layouts_) {
    KeepFailures(card.curves.emplace_back(EstimateCurve(runs, layout)));
  }
  return card;
}

Sides GroupComparison::EstimateCurve(const CardRuns& runs, const CurveLayout& layout) {
  std::vector<CurveEstimate> storage;
  storage.reserve(runs.a.size() + runs.b.size() + runs.history.size());
  const auto [a_method, b_method] =
      ChooseMethods(MethodsOf(runs.a, layout), MethodsOf(runs.b, layout));
  const auto a = EstimateRuns(runs.a, layout, a_method, storage);
  const auto b = EstimateRuns(runs.b, layout, b_method, storage);
  if (!result_.paired()) {
    // A card's steadiness over time says nothing about how far it lies from another host.
    Sides sides = {Pool(a, Drift::kShared), Pool(b, Drift::kShared)};
    ForgetUnsupported(sides.a);
    ForgetUnsupported(sides.b);
    return sides;
  }
  if (a.empty() || b.empty() || !AllowsMethods(layout, a_method, b_method)) return {};
  return CardSides(a, b, EstimateRuns(runs.history, layout, a_method, storage));
}

bool GroupComparison::AllowsMethods(const CurveLayout& layout, uint32_t a, uint32_t b) {
  if (a == b) return true;
  const bool compared = options_.across_methods || a == 0 || b == 0;
  NoteMethodChange(layout.series, a, b, compared, *result_.mutable_method_changes());
  return compared;
}

void GroupComparison::KeepFailures(Sides& sides) {
  for (CurveEstimate* side : {&sides.a, &sides.b}) {
    for (CellEstimate& cell : side->cells) {
      if (cell.failure != nullptr) cell.failure = &failures_.emplace_back(*cell.failure);
    }
  }
}

void GroupComparison::Add(const CardRuns& card) { cards_.push_back(EstimateCard(card)); }

bool GroupComparison::AddScreened(const CardRuns& nearest,
                                  absl::FunctionRef<CardRuns(std::vector<std::string>)> in_full) {
  Card& card = cards_.emplace_back(EstimateCard(nearest));
  const double threshold = std::log(options_.threshold);
  const auto is_clear = [threshold](const CellVerdict& cell) {
    if (cell.minor || cell.verdict == v1::VERDICT_UNSPECIFIED) return true;
    return cell.verdict == v1::VERDICT_SAME &&
           (std::abs(cell.change) <= threshold ||
            (cell.own_interval->low <= 0 && cell.own_interval->high >= 0));
  };
  std::vector<size_t> unclear;
  std::vector<std::string> series;
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const Sides& sides = card.curves[i];
    if (sides.a.empty() || absl::c_all_of(judge_(layouts_[i], sides.a, sides.b).cells, is_clear))
      continue;
    unclear.push_back(i);
    series.push_back(layouts_[i].series);
  }
  if (unclear.empty()) return false;
  const CardRuns all = in_full(std::move(series));
  for (const size_t i : unclear) KeepFailures(card.curves[i] = EstimateCurve(all, layouts_[i]));
  return true;
}

void GroupComparison::JudgePaired(size_t curve) {
  const CurveLayout& layout = layouts_[curve];
  std::vector<Card*> cards;
  for (Card& card : cards_) {
    if (!card.curves[curve].a.empty()) cards.push_back(&card);
  }
  if (cards.empty()) return;
  if (cards.size() == 1) {
    const Sides& only = cards[0]->curves[curve];
    return Conclude(layout, judge_(layout, only.a, only.b), {}, {}, true);
  }

  std::map<absl::string_view, std::vector<const CurveEstimate*>> before, changes;
  for (Card* card : cards) {
    Sides& sides = card->curves[curve];
    sides.b = ChangeOf(sides);
    for (CellEstimate& cell : sides.a.cells) cell.failure = nullptr;
    before[card->host].push_back(&sides.a);
    changes[card->host].push_back(&sides.b);
  }
  const Hosts hosts = HostsIn(std::move(changes));
  Spread spread(Spread::Of::kChanges, layout.sizes.size());
  if (hosts.size() > 1) {
    for (const auto& host : hosts) spread.AddChanges(host);
  }
  CurveEstimate change = PoolHosts(hosts);
  spread.Calibrate(change);
  const Sides group = ApplyChange(PoolHosts(HostsIn(std::move(before))), std::move(change));

  std::vector<Judge::EstimatePair> pairs;
  for (Card* card : cards) {
    Sides& sides = card->curves[curve];
    spread.Calibrate(sides.b);
    sides = ApplyChange(std::move(sides.a), std::move(sides.b));
    pairs.emplace_back(&sides.a, &sides.b);
  }
  Conclude(layout, judge_(layout, group.a, group.b), cards, judge_.JudgeEach(layout, pairs), true);
}

void GroupComparison::JudgeUnpaired(size_t curve) {
  const CurveLayout& layout = layouts_[curve];
  std::set<uint32_t> a_methods, b_methods;
  for (const Card& card : cards_) {
    const Sides& sides = card.curves[curve];
    if (!sides.a.empty()) a_methods.insert(sides.a.method);
    if (!sides.b.empty()) b_methods.insert(sides.b.method);
  }
  const auto [a_method, b_method] = ChooseMethods(a_methods, b_methods);
  if (a_methods.empty() || b_methods.empty() || !AllowsMethods(layout, a_method, b_method)) return;

  std::map<absl::string_view, std::vector<const CurveEstimate*>> a_cards, b_cards;
  std::vector<std::pair<Card*, CurveEstimate*>> cards;
  for (Card& card : cards_) {
    CurveEstimate& side = card.has_a ? card.curves[curve].a : card.curves[curve].b;
    if (side.empty() || side.method != (card.has_a ? a_method : b_method)) continue;
    (card.has_a ? a_cards : b_cards)[card.host].push_back(&side);
    cards.emplace_back(&card, &side);
  }
  const Hosts a_hosts = HostsIn(std::move(a_cards));
  const Hosts b_hosts = HostsIn(std::move(b_cards));
  Sides group = {PoolHosts(a_hosts), PoolHosts(b_hosts)};
  Spread spread(Spread::Of::kHosts, layout.sizes.size());
  spread.AddGroup(OneCardEach(a_hosts), group.a);
  spread.AddGroup(OneCardEach(b_hosts), group.b);
  spread.Calibrate(group.a);
  spread.Calibrate(group.b);

  // A slow card here may always have been slow. Only a clear surplus of them in B is B's doing.
  std::vector<Judge::EstimatePair> pairs;
  for (size_t i = 0; cards.size() > 2 && i < cards.size(); ++i) {
    spread.Calibrate(*cards[i].second);
    pairs.emplace_back(&group.a, cards[i].second);
  }
  std::vector<CurveVerdict> verdicts = judge_.JudgeEach(layout, pairs);
  std::vector<Card*> cards_of_b;
  std::vector<CurveVerdict> own;
  std::set<absl::string_view> odd_in_a, odd_in_b;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    Card& card = *cards[i].first;
    if (HasRegression(verdicts[i])) (card.has_a ? odd_in_a : odd_in_b).insert(card.host);
    if (card.has_a) continue;
    cards_of_b.push_back(&card);
    own.push_back(std::move(verdicts[i]));
  }
  const double share_of_b =
      static_cast<double>(b_hosts.size()) / static_cast<double>(a_hosts.size() + b_hosts.size());
  Conclude(layout, judge_(layout, group.a, group.b), cards_of_b, own,
           ChanceOfSoManyInB(odd_in_b.size(), odd_in_a.size() + odd_in_b.size(), share_of_b) <
               kComparisonErrorRate);
}

void GroupComparison::Conclude(const CurveLayout& layout, CurveVerdict majority,
                               absl::Span<Card* const> cards, absl::Span<const CurveVerdict> own,
                               bool blame) {
  // Where the majority is slower at some sizes, a card that is slower at one more is not apart.
  const bool majority_regressed = HasRegression(majority);
  std::vector<std::vector<const CellVerdict*>> worse(majority.cells.size());
  std::vector<bool> doubtful(majority.cells.size());
  double unseen_ratio = 0;
  for (size_t at = 0; at < cards.size(); ++at) {
    bool dissents = false;
    majority.contended_baseline |= own[at].contended_baseline;
    for (size_t i = 0; i < majority.cells.size(); ++i) {
      const CellVerdict& cell = own[at].cells[i];
      if (cell.verdict == v1::VERDICT_SAME)
        unseen_ratio = std::max(unseen_ratio, cell.unseen_ratio);
      if (cell.verdict == v1::VERDICT_INCONCLUSIVE && !cell.minor) {
        cards[at]->undecided = true;
        if (cell.suspect || cell.change > std::log(options_.resolution)) doubtful[i] = true;
      }
      // The CPU does not explain a slowdown that a card on a quiet core shares.
      if (cell.verdict == v1::VERDICT_SLOWER) majority.cells[i].cpu_contended &= cell.cpu_contended;
      if (!IsRegression(cell.verdict) ||
          SeverityOf(cell.verdict) <= SeverityOf(majority.cells[i].verdict)) {
        continue;
      }
      worse[i].push_back(&cell);
      dissents |= cell.verdict == v1::VERDICT_FAILING || !majority_regressed;
    }
    if (dissents) AddCurve(layout, own[at], false, cards[at]->dissent);
  }
  for (size_t i = 0; i < majority.cells.size(); ++i) {
    CellVerdict& cell = majority.cells[i];
    if (blame && !worse[i].empty()) {
      // The cell shows the middle one of the cards that have its worst verdict.
      const auto failing = [](const CellVerdict* one) { return one->failure != nullptr; };
      if (absl::c_any_of(worse[i], failing)) std::erase_if(worse[i], std::not_fn(failing));
      absl::c_sort(worse[i], [](const auto* a, const auto* b) { return a->change < b->change; });
      cell = *worse[i][worse[i].size() / 2];
      cell.cpu_contended = absl::c_all_of(worse[i], std::mem_fn(&CellVerdict::cpu_contended));
    } else if ((doubtful[i] || !worse[i].empty()) && cell.verdict != v1::VERDICT_UNSPECIFIED &&
               !IsRegression(cell.verdict) && cell.failure == nullptr) {
      cell.verdict = v1::VERDICT_INCONCLUSIVE;
      cell.doubt = v1::DOUBT_HOSTS_DISAGREE;
      cell.processes_needed = 0;
      cell.minor = layout.is_control;
    }
  }
  AddCurve(layout, majority, options_.keep_cells, result_);
  // The majority's narrow interval says nothing about one card.
  if (unseen_ratio > result_.unseen_ratio()) result_.set_unseen_ratio(unseen_ratio);
}

v1::Comparison GroupComparison::Finish() && {
  for (size_t curve = 0; curve < layouts_.size(); ++curve) {
    if (result_.paired()) {
      JudgePaired(curve);
    } else {
      JudgeUnpaired(curve);
    }
  }
  FinishComparison(result_);

  std::set<absl::string_view> a_hosts, b_hosts;
  for (const Card& card : cards_) {
    if (card.has_a) a_hosts.insert(card.host);
    if (!card.has_b) continue;
    b_hosts.insert(card.host);
    result_.set_card_count(result_.card_count() + 1);
    if (card.dissent.ranges().empty()) {
      if (card.undecided && !IsRegression(result_.verdict()))
        result_.add_undecided_cards(card.name);
      continue;
    }
    v1::Dissent& dissent = *result_.add_dissents();
    dissent.set_host(card.host);
    dissent.set_card(card.name);
    dissent.set_verdict(card.dissent.verdict());
    for (const v1::SizeRange& range : card.dissent.ranges()) {
      if (IsRegression(range.verdict())) *dissent.add_ranges() = range;
    }
  }
  result_.set_a_host_count(static_cast<uint32_t>(a_hosts.size()));
  result_.set_b_host_count(static_cast<uint32_t>(b_hosts.size()));
  result_.set_unmatched_cell_count(static_cast<uint32_t>(CountCells(layouts_)) -
                                   result_.cell_count());
  return std::move(result_);
}

v1::Comparison Compare(absl::Span<const CardRuns> cards, const JudgeOptions& options) {
  const auto has_both = [](const CardRuns& card) { return !card.a.empty() && !card.b.empty(); };
  const bool paired = absl::c_any_of(cards, has_both);
  Runs runs;
  for (const CardRuns& card : cards) {
    if (paired != has_both(card)) continue;
    runs.insert(runs.end(), card.a.begin(), card.a.end());
    runs.insert(runs.end(), card.b.begin(), card.b.end());
  }
  GroupComparison comparison(LayOut(runs), paired, options);
  for (const CardRuns& card : cards) {
    if (paired == has_both(card)) comparison.Add(card);
  }
  return std::move(comparison).Finish();
}

v1::Comparison Compare(const RunSummary& a, const RunSummary& b, const JudgeOptions& options) {
  return Compare({CardRuns{.a = {&a}, .b = {&b}}}, options);
}

}  // namespace allocwatch
