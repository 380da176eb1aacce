// What is kept of a run to answer questions without its raw samples. analysis/ makes and reads
// these; storage/ packs them.

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "allocwatch/v1/measurement.pb.h"

namespace allocwatch {

// One series, phase and size, without warm-up. A figure that the source lacks is 0. The two doubles
// are shown to people and must be stored exactly; the floats may be rounded to about 0.1%.
struct CellSummary {
  uint64_t size_bytes = 0;
  // The median over processes of each process's median. A summary that gives only a mean has none.
  double median_ns = 0;
  double mean_ns = 0;
  // What verdicts compare: the trimmed geometric mean of the medians of the processes that count,
  // or else the reported median or mean. Always above 0.
  float typical_ns = 0;
  // The medians of the fastest and of the slowest process.
  float low_ns = 0;
  float high_ns = 0;
  // The fastest and the slowest sample.
  float min_ns = 0;
  float max_ns = 0;
  // A process's tail is the mean of its slowest tenth. These are its quartiles over those that
  // count.
  float tail_low_ns = 0;
  float tail_high_ns = 0;
  // The mean of the stalls: samples of four times their process's lower quartile or more. They
  // are those of the processes that count, and only where at least a third of these have one.
  float stall_ns = 0;
  // The standard error of log(typical_ns), and the same once each process's level over all sizes is
  // taken out.
  float error = 0;
  float shape_error = 0;
  uint32_t sample_count = 0;
  uint32_t stall_count = 0;
  // 1 for a reported summary.
  uint32_t process_count = 0;
  // Those that do not count, because enough others had a quieter core.
  uint32_t left_out_count = 0;
  // No process that counts had a quiet core.
  bool cpu_contended = false;

  uint32_t counted_processes() const { return process_count - left_out_count; }
  // The processes of a series take equally many.
  uint32_t counted_samples() const {
    if (left_out_count == 0) return sample_count;
    return static_cast<uint32_t>(uint64_t{sample_count} * counted_processes() /
                                 std::max(1U, process_count));
  }

  bool operator==(const CellSummary&) const = default;
};

struct FailureSummary {
  // 0 where the process as a whole failed.
  uint64_t size_bytes = 0;
  v1::Failure::Kind kind = v1::Failure::KIND_UNSPECIFIED;
  // The first reason given.
  std::string reason;
  uint32_t process_count = 0;
  // The other fields of the first v1::Failure, such as its cause, serialized.
  std::string details;

  bool operator==(const FailureSummary&) const = default;
};

// One series and phase over all its sizes.
struct CurveSummary {
  std::string series;
  // Empty only where the series gave no sample at all, so that the curve holds nothing but
  // failures. A filter by phase must let such a curve through.
  std::string phase;
  uint32_t method = 0;
  // A new revision of a method only removes noise, so it keeps the baseline.
  uint32_t method_revision = 0;
  // The figures are another tool's summary, with no samples behind them.
  bool reported = false;
  // Every replicate was disturbed, so none could be left out.
  bool disturbed = false;
  // Too few processes found a quiet CPU core, so its typical times may be too slow.
  bool cpu_contended = false;
  // How often the kernel stalled to compact memory while its processes ran.
  uint64_t compaction_stall_count = 0;
  // How closely neighbouring sizes move together from process to process, from 0 to 1.
  float correlation = 0;
  // By ascending size. A size that no process could measure has no cell.
  std::vector<CellSummary> cells;
  // By ascending size. Every curve of a series carries the same list.
  std::vector<FailureSummary> failures;

  bool operator==(const CurveSummary&) const = default;
};

struct RunSummary {
  // Each series and phase at most once, in any order.
  std::vector<CurveSummary> curves;

  bool operator==(const RunSummary&) const = default;
};

}  // namespace allocwatch
