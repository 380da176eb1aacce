// How far runs or hosts really differ when nothing has changed, and the variances that follow.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/compare/estimate.h"

namespace allocwatch {

// Collects the residuals of one curve, and moves variances from their prior towards them, as
// limma does (Smyth, 2004). Add everything before the first call to Calibrate, and keep it
// unchanged until then.
class Spread {
 public:
  // What the residuals are of, which decides how real changes are kept out of them.
  enum class Of : uint8_t {
    // Runs of one card. Outliers are dropped while they are few.
    kRuns,
    // Different hosts. Outliers are always dropped, so that slow hosts do not hide one another.
    kHosts,
    // Each host's change. Noise goes both ways and a regression only one, so only the hosts that
    // got faster count, however many slowed.
    kChanges,
  };

  Spread(Of units, size_t size_count) : units_(units), figures_(size_count + 1) {}

  // Adds how `members` scatter around `center`, which is their Pool.
  void AddGroup(Estimates members, const CurveEstimate& center);
  // Adds the steps from each run to the next, of which a real change spoils only one. A null
  // breaks the sequence.
  void AddSequence(Estimates runs);
  // For Of::kChanges: the cards of one host, with differences for levels.
  void AddChanges(Estimates cards);

  // `estimate` is of one such unit, or the Pool of some. One that is noisier than the typical unit
  // keeps its excess.
  void Calibrate(CurveEstimate& estimate);

  // After Calibrate: the units differ at this size by far more than their noise explains.
  bool IsDivided(size_t size_index) const;

 private:
  // The levels of `estimate`, less those of `base` if there is one.
  struct Difference {
    const CurveEstimate* estimate;
    const CurveEstimate* base;
    // Its variance, in units of one run's.
    double share;
    double degrees;
  };

  // The shape at one size, or the level of the whole curve. All are scaled to one run's noise.
  struct Figure {
    bool has_residuals = false;
    double degrees = 0;
    double prior = 0;
    double variance = 0;
  };

  // A row for each size and a column for each difference. Infinite where either side lacks the
  // size.
  std::vector<float> TableOfDifferences() const;
  void FitFigures();
  // `figure` comes with the sums of its residuals' degrees and priors.
  void Fit(std::vector<double>& residuals, Figure& figure) const;

  Of units_;
  std::vector<Difference> differences_;
  // The level comes last.
  std::vector<Figure> figures_;
  bool fitted_ = false;
};

}  // namespace allocwatch
