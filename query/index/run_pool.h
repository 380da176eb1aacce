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
  explicit RunPool(size_t usual_part_count) : usual_part_count_(usual_part_count) {}

  // `weight` is how many runs it stands for.
  void Add(const RunSummary& part, uint32_t weight = 1);

  // Leaves the pool empty.
  RunSummary Take();

 private:
  // One figure of one cell, from each part that has it.
  struct Column {
    void Add(double value, uint32_t weight);
    // 0 for no figures. Where the middle falls between two, their mean. It leaves none.
    double TakeMedian();

    std::vector<double> values;
    // Empty while all are 1.
    std::vector<uint32_t> weights;
  };

  struct Cell {
    uint64_t size_bytes = 0;
    Column medians;
    Column typicals;
    double mean_sum = 0;
    double mean_weight = 0;
  };

  struct Curve {
    std::string series;
    std::string phase;
    uint32_t method = 0;
    bool reported = true;
    bool empty = true;
    // By ascending size. They are emptied and not removed, so that a pool can be used again
    // cheaply.
    std::vector<Cell> cells;
  };

  // `place` is the likeliest.
  Curve& Find(const CurveSummary& curve, size_t place);
  void AddCells(const CurveSummary& curve, uint32_t weight, std::vector<Cell>& cells) const;
  static CurveSummary TakeCurve(Curve& curve);

  size_t usual_part_count_;
  std::vector<Curve> curves_;
};

}  // namespace allocwatch::query
