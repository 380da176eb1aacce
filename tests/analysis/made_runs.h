// Made-up runs whose truth is known.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "allocwatch/v1/analysis.pb.h"
#include "allocwatch/v1/measurement.pb.h"
#include "model/summary.h"

namespace allocwatch::test {

inline constexpr uint64_t kMib = 1 << 20;

// One phase, `alloc`, at 20 sizes from 1 KiB to 512 MiB, with 20 samples of about `ns` each.
struct RunRecipe {
  std::string series = "device";
  uint32_t method = 1;
  int processes = 8;
  double ns = 50'000;
  // Sizes from `from_bytes` up take `factor` times as long.
  double factor = 1;
  uint64_t from_bytes = 0;
  // Each process, and each of its sizes, is off by up to this share.
  double noise = 0.02;
  // At those sizes, each sample whose place is a multiple of `stall_every` is this much longer.
  double stall_factor = 1;
  int stall_every = 5;
  // Sizes from here up fail.
  uint64_t fail_from_bytes = UINT64_MAX;
  v1::Failure::Kind failure = v1::Failure::KIND_ERROR;
  uint32_t method_revision = 0;
  bool cpu_contended = false;
};

// Every call within a test draws new noise, the same whichever tests ran before.
v1::RunData MakeRunData(const RunRecipe& recipe = {});
RunSummary MakeRun(const RunRecipe& recipe = {});
std::vector<RunSummary> MakeRuns(int count, const RunRecipe& recipe = {});

// `run` with a CPU control, by which only the sizes at these indexes never had a quiet core.
v1::RunData WithContendedSizes(v1::RunData run, const std::vector<int>& indexes);

std::vector<const RunSummary*> Pointers(const std::vector<RunSummary>& runs);

v1::Facts MakeFacts(const std::map<std::string, std::string>& configuration);

// Each range that changed, as "slower alloc 1024..4096".
std::vector<std::string> Changed(const google::protobuf::RepeatedPtrField<v1::SizeRange>& ranges);

}  // namespace allocwatch::test
