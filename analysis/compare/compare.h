// B against the baseline A. docs/verdicts.md gives the method.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "allocwatch/v1/analysis.pb.h"
#include "analysis/compare/judge.h"
#include "analysis/compare/layout.h"
#include "analysis/compare/options.h"
#include "analysis/compare/sides.h"
#include "model/summary.h"

namespace allocwatch {

// More runs of one side add little, and may reach back to another cause.
inline constexpr size_t kMostRunsPerSide = 5;
// Earlier runs beyond this many add little to a card's known spread.
inline constexpr int kUsefulHistoryRuns = 20;

// What one card brings to a comparison. Every list is oldest first.
struct CardRuns {
  // Cards of one host share one vote.
  std::string host;
  // Only handed back, in a Dissent.
  std::string card;
  std::vector<const RunSummary*> a;
  std::vector<const RunSummary*> b;
  // Other undisturbed runs of the card, if any. Only their run-to-run spread is used, and a few
  // real changes among them do no harm. A null stands between two that are known to differ.
  std::vector<const RunSummary*> history;
};

// Compares the cards of one GPU model. It takes them one at a time and keeps none of their runs, so
// that a large lab need not fit in memory. A host is one vote in the majority. Each card is also
// judged alone, and one that is slower makes the whole slower, and is named.
class GroupComparison {
 public:
  // `layouts` cover the sides of all the cards. Where `paired`, each card has both sides and is set
  // against itself. Otherwise each has one, and the hosts of A are set against the hosts of B.
  GroupComparison(std::vector<CurveLayout> layouts, bool paired, const JudgeOptions& options);

  void Add(const CardRuns& card);

  // For a paired card. A curve keeps what its `nearest` runs give if they rule out a change and
  // show no sign of a smaller one, so that more runs could not alter its verdict. `in_full` is
  // called, once, with the series of the other curves, if any. Returns whether it was. The runs of
  // `nearest` need not outlast that call.
  bool AddScreened(const CardRuns& nearest,
                   absl::FunctionRef<CardRuns(std::vector<std::string> series)> in_full);

  v1::Comparison Finish() &&;

 private:
  struct Card {
    std::string host;
    std::string name;
    bool has_a = false;
    bool has_b = false;
    // By layout.
    std::vector<Sides> curves;
    // Its curves in which it is worse than the majority.
    v1::Comparison dissent;
    bool undecided = false;
  };

  Card EstimateCard(const CardRuns& runs);
  Sides EstimateCurve(const CardRuns& runs, const CurveLayout& layout);
  void KeepFailures(Sides& sides);
  bool AllowsMethods(const CurveLayout& layout, uint32_t a, uint32_t b);
  void JudgePaired(size_t curve);
  void JudgeUnpaired(size_t curve);
  // Adds a curve to the result. `own` are the verdicts on `cards` alone, and `blame` says whether
  // the slower ones among them are B's doing.
  void Conclude(const CurveLayout& layout, CurveVerdict majority, absl::Span<Card* const> cards,
                absl::Span<const CurveVerdict> own, bool blame);

  std::vector<CurveLayout> layouts_;
  JudgeOptions options_;
  Judge judge_;
  std::vector<Card> cards_;
  // What the estimates of `cards_` point to.
  std::deque<FailureSummary> failures_;
  v1::Comparison result_;
};

// A GroupComparison of `cards`. Where any of them has both sides, it is paired and the others are
// left out.
v1::Comparison Compare(absl::Span<const CardRuns> cards, const JudgeOptions& options = {});

// One run against another, with no history.
v1::Comparison Compare(const RunSummary& a, const RunSummary& b, const JudgeOptions& options = {});

}  // namespace allocwatch
