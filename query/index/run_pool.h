// Many runs as one, for roll-ups and histories.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/summary.h"

namespace allocwatch::query {

// For each cell: the weighted median of the parts' medians and of their typical times, their mean,
// and the least and greatest typical time as low and high. Where parts measured a curve by
// different methods, only those of the newest count. Failures are left out.
class RunPool {
 public:
  // `weight` is how many runs it stands for.
  void Add(const RunSummary& part, uint32_t weight = 1);

  // Leaves the pool empty.
  RunSummary Take();

 private:
  struct Figures {
    uint64_t size_bytes;
    double median_ns;
    double mean_ns;
    float typical_ns;
    uint32_t weight;
  };

  struct Curve {
    std::string series;
    std::string phase;
    uint32_t method = 0;
    bool reported = true;
    // One part after another, each by ascending size, and where each ends.
    std::vector<Figures> cells;
    std::vector<size_t> ends;
  };

  // `place` is the likeliest.
  Curve& Find(const CurveSummary& curve, size_t place);
  static CurveSummary Pooled(const Curve& curve);

  std::vector<Curve> curves_;
};

}  // namespace allocwatch::query
