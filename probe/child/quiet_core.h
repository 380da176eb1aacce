// Takes each size's samples on a CPU core that nothing else is using. Most drift between runs comes
// from other work on the same core, and not from the driver.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "allocwatch/v1/measurement.pb.h"
#include "model/cpu_control.h"
#include "probe/child/cpus.h"

namespace allocwatch::probe {

// As kQuietTolerance, for the loop's ratio to the chain, which no change of frequency moves. A
// sibling that mostly waits for memory adds only 4 to 14% to the loop, but 40% to an allocation.
inline constexpr double kQuietRatioTolerance = 1.03;
inline constexpr int kMostAttempts = 5;
// The most that one process spends on searching and on measuring again: a fifth of its usual time.
inline constexpr uint64_t kQuietSearchBudgetNs = 80'000'000;
// The same for a process beyond those planned: about what it costs to start another.
inline constexpr uint64_t kAddedSearchBudgetNs = 500'000'000;

// Every choice rests on the control alone, never on the samples, so a slow driver cannot be hidden.
class QuietCore {
 public:
  // `best` is the fastest control of the run's earlier processes. Where it is zero, every CPU is
  // tried to learn it. `cpus` must outlive this.
  QuietCore(Cpus& cpus, ControlTime best, uint64_t budget_ns = kQuietSearchBudgetNs);

  // Calls `measure` until the core was quiet throughout, within the bounds above, and gives the
  // result of the quietest attempt. A failure is never tried again.
  v1::SizeResult Measure(absl::FunctionRef<v1::SizeResult()> measure);

  const v1::CpuControl& control() const { return control_; }
  const ControlTime& best() const { return best_; }
  // No quiet core was found for most sizes.
  bool contended() const;

 private:
  CoreReading Read();
  // Gives the reading of the CPU that it ends on: the first quiet one, or else the best.
  CoreReading Search(bool stop_when_quiet);
  // `before`, or whatever worse happened to the core between `start` and `end`.
  CoreReading WorstSince(CoreReading before, const Cpus::Clock& start, const Cpus::Clock& end);

  Cpus& cpus_;
  ControlTime best_;
  const uint64_t budget_ns_;
  v1::CpuControl control_;
  uint64_t spent_ns_ = 0;
};

}  // namespace allocwatch::probe
