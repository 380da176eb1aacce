#include "model/cpu_control.h"

namespace allocwatch {

CoreReading CoreReadingAt(const v1::Replicate& replicate, int index, uint64_t best_ns) {
  const v1::CpuControl& control = replicate.cpu_control();
  if (index >= control.samples_ns_size()) return {.contended = replicate.cpu_contended()};
  const uint64_t loop_ns = control.samples_ns(index);
  const bool marked = index < control.contended_size() && control.contended(index);
  const bool slow = static_cast<double>(loop_ns) > kQuietTolerance * static_cast<double>(best_ns);
  return {marked || slow, loop_ns};
}

}  // namespace allocwatch
