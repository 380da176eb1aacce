#include "probe/child/quiet_core.h"

#include <algorithm>
#include <utility>

namespace allocwatch::probe {
namespace {

double TimeRatio(uint64_t a_ns, uint64_t b_ns) {
  return static_cast<double>(a_ns) / static_cast<double>(std::max<uint64_t>(b_ns, 1));
}

}  // namespace

QuietCore::QuietCore(Cpus& cpus, ControlTime best, uint64_t budget_ns)
    : cpus_(cpus), best_(best), budget_ns_(budget_ns) {
  if (best.loop_ns == 0) Search(/*stop_when_quiet=*/false);
}

v1::SizeResult QuietCore::Measure(absl::FunctionRef<v1::SizeResult()> measure) {
  v1::SizeResult kept;
  CoreReading kept_reading;
  for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
    const CoreReading before = Search(/*stop_when_quiet=*/true);
    // With no quiet core available, another attempt would be no better.
    if (attempt > 1 && before.contended) break;
    const Cpus::Clock start = cpus_.ReadClock();
    v1::SizeResult result = measure();
    const Cpus::Clock end = cpus_.ReadClock();
    const CoreReading reading = WorstSince(before, start, end);
    const uint64_t took_ns = end.wall_ns - start.wall_ns;
    if (attempt > 1) {
      spent_ns_ += took_ns;
      control_.set_retake_count(control_.retake_count() + 1);
    }
    if (attempt == 1 || reading < kept_reading || result.has_failure()) {
      kept = std::move(result);
      kept_reading = reading;
    }
    const bool affordable = spent_ns_ + took_ns <= budget_ns_;
    if (kept.has_failure() || !kept_reading.contended || !affordable) break;
  }
  control_.add_samples_ns(kept_reading.loop_ns);
  control_.set_best_ns(best_.loop_ns);
  control_.add_contended(kept_reading.contended);
  return kept;
}

bool QuietCore::contended() const {
  return 2 * std::ranges::count(control_.contended(), true) > control_.contended_size();
}

CoreReading QuietCore::Read() {
  const ControlTime time = cpus_.TimeControl();
  if (best_.loop_ns == 0 || time.loop_ns < best_.loop_ns) best_ = time;
  const double slowdown = TimeRatio(time.loop_ns, best_.loop_ns);
  const double of_frequency = TimeRatio(time.chain_ns, best_.chain_ns);
  return {slowdown > kQuietTolerance || slowdown > kQuietRatioTolerance * of_frequency,
          time.loop_ns};
}

CoreReading QuietCore::WorstSince(CoreReading before, const Cpus::Clock& start,
                                  const Cpus::Clock& end) {
  // After a sleep the control would time a core that has just woken, and the time without a CPU may
  // be a wait in the driver, which must count in the samples.
  if (end.sleep_count != start.sleep_count) return before;
  const CoreReading worst = std::max(before, Read());
  const double sharing = TimeRatio(end.wall_ns - start.wall_ns, end.running_ns - start.running_ns);
  if (sharing <= kQuietTolerance || end.running_ns == start.running_ns) return worst;
  // Another process had the CPU for part of the time.
  return {true, static_cast<uint64_t>(static_cast<double>(worst.loop_ns) * sharing)};
}

CoreReading QuietCore::Search(bool stop_when_quiet) {
  const size_t first = cpus_.Current();
  size_t current = first;
  size_t best_cpu = first;
  CoreReading best = Read();
  const auto read_on = [&](size_t cpu) {
    const uint64_t start_ns = cpus_.ReadClock().wall_ns;
    cpus_.MoveTo(cpu);
    current = cpu;
    control_.set_move_count(control_.move_count() + 1);
    const CoreReading reading = Read();
    spent_ns_ += cpus_.ReadClock().wall_ns - start_ns;
    return reading;
  };
  for (size_t i = 1; i < cpus_.count() && spent_ns_ < budget_ns_; ++i) {
    if (stop_when_quiet && !best.contended) break;
    const CoreReading reading = read_on((first + i) % cpus_.count());
    if (reading >= best) continue;
    best_cpu = current;
    best = reading;
  }
  return best_cpu == current ? best : read_on(best_cpu);
}

}  // namespace allocwatch::probe
