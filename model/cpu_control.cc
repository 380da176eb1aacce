#include "model/cpu_control.h"

#include <algorithm>
#include <limits>

namespace allocwatch {

uint64_t BestLoopNs(absl::Span<const v1::Replicate* const> replicates) {
  uint64_t best_ns = std::numeric_limits<uint64_t>::max();
  for (const v1::Replicate* replicate : replicates) {
    const uint64_t own_ns = replicate->cpu_control().best_ns();
    if (own_ns > 0) best_ns = std::min(best_ns, own_ns);
  }
  return best_ns;
}

CoreReading CoreReadingAt(const v1::Replicate& replicate, int index, uint64_t best_ns) {
  const v1::CpuControl& control = replicate.cpu_control();
  // Exports from earlier releases kept the readings of sizes that a filter took out.
  const bool aligned = control.samples_ns_size() <= replicate.sizes_size();
  if (!aligned || index >= control.samples_ns_size()) {
    return {.contended = replicate.cpu_contended()};
  }
  const uint64_t loop_ns = control.samples_ns(index);
  const bool marked = index < control.contended_size() && control.contended(index);
  const bool slow = static_cast<double>(loop_ns) > kQuietTolerance * static_cast<double>(best_ns);
  return {marked || slow, loop_ns};
}

void EraseSizes(v1::Replicate& replicate, absl::FunctionRef<bool(const v1::SizeResult&)> unwanted) {
  const auto erase_at = [](auto& list, int index) {
    if (index < list.size()) list.erase(list.begin() + index);
  };
  for (int i = replicate.sizes_size() - 1; i >= 0; --i) {
    if (!unwanted(replicate.sizes(i))) continue;
    erase_at(*replicate.mutable_sizes(), i);
    if (!replicate.has_cpu_control()) continue;
    erase_at(*replicate.mutable_cpu_control()->mutable_samples_ns(), i);
    erase_at(*replicate.mutable_cpu_control()->mutable_contended(), i);
  }
}

}  // namespace allocwatch
