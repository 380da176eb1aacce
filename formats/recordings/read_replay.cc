#include "formats/recordings/read_replay.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "formats/recordings/read_recording.h"
#include "util/status.h"
#include "util/times.h"

namespace allocwatch {
namespace {

struct ProcessCalls {
  double total_ns = 0;
  uint64_t allocation_count = 0;
  uint64_t free_count = 0;
};

class ReplayCollector {
 public:
  void Add(const v1::RecordedCall& call, const CallInfo* info) {
    if (full()) return;
    if (info != nullptr && info->role != CallRole::kDriverStart && call.result() == 0) {
      (info->role == CallRole::kFree ? freeing_ns_ : allocating_ns_) += call.duration_ns();
    }
    if (call.block() == 0 && call.freed_blocks().empty()) return;
    for (const uint64_t id : call.freed_blocks()) {
      const auto live = live_.extract(id);
      if (live && !full()) steps_.emplace_back(live.mapped()).frees = true;
    }
    if (call.block() != 0) {
      steps_.push_back({.block = block_count_++, .kind = info->kind, .bytes = call.size_bytes()});
      live_[call.block()] = steps_.back();
    }
    end_ns_ = call.start_ns() + call.duration_ns();
  }

  bool full() const {
    return steps_.size() == kMaxReplayCalls || allocating_ns_ >= kMaxReplayAllocationNs;
  }
  ReplaySteps& steps() { return steps_; }
  uint64_t end_ns() const { return end_ns_; }
  double program_ns() const {
    const auto allocating_ns = static_cast<double>(allocating_ns_);
    return allocating_ns +
           std::min(static_cast<double>(freeing_ns_), kFreePerAllocation * allocating_ns);
  }

 private:
  ReplaySteps steps_;
  absl::flat_hash_map<uint64_t, ReplayStep> live_;
  uint32_t block_count_ = 0;
  uint64_t allocating_ns_ = 0;
  uint64_t freeing_ns_ = 0;
  uint64_t end_ns_ = 0;
};

}  // namespace

absl::StatusOr<ReplayPart> ReadReplayPart(std::istream& in) {
  RecordingProfiler checker;
  std::map<uint32_t, ProcessCalls> processes;
  RETURN_IF_ERROR(ReadChunks(in, [&](const v1::RecordingChunk& chunk) {
    RETURN_IF_ERROR(checker.Add(chunk));
    for (const v1::RecordedCall& call : chunk.calls()) {
      if (call.block() == 0 && call.freed_blocks().empty()) continue;
      ProcessCalls& process = processes[call.process()];
      process.total_ns += static_cast<double>(call.duration_ns());
      process.allocation_count += call.block() != 0 ? 1 : 0;
      process.free_count += call.freed_blocks_size();
    }
    return absl::OkStatus();
  }));
  std::erase_if(processes, [](const auto& entry) { return entry.second.allocation_count == 0; });
  if (processes.empty()) return absl::InvalidArgumentError("the recording has no allocation");
  const auto chosen = std::max_element(
      processes.begin(), processes.end(),
      [](const auto& a, const auto& b) { return a.second.total_ns < b.second.total_ns; });

  in.clear();
  if (!in.seekg(0)) return absl::InvalidArgumentError("a replay needs a file, and not a pipe");
  // A recording that is still being written has grown since, so this pass checks it again.
  RecordingProfiler profiler;
  ReplayCollector collector;
  RETURN_IF_ERROR(ReadChunks(in, [&](const v1::RecordingChunk& chunk) {
    if (collector.full()) return absl::OkStatus();
    RETURN_IF_ERROR(profiler.Add(chunk));
    for (const v1::RecordedCall& call : chunk.calls()) {
      if (call.process() == chosen->first) collector.Add(call, profiler.CallOf(call));
    }
    return absl::OkStatus();
  }));

  const v1::Profile profile = std::move(checker).Finish();
  ReplayPart part = {.steps = std::move(collector.steps()),
                     .program_ns = collector.program_ns(),
                     .notes = {profile.notes().begin(), profile.notes().end()}};
  if (processes.size() > 1) {
    absl::StrAppend(&part.suffix, "-process", chosen->first + 1);
    part.notes.push_back(absl::StrCat("only one of the ", processes.size(),
                                      " processes that allocated is replayed: number ",
                                      chosen->first + 1, ", which spent longest in calls"));
  }
  const uint64_t count = chosen->second.allocation_count + chosen->second.free_count;
  if (part.steps.size() < count) {
    absl::StrAppend(&part.suffix, "-first", part.steps.size());
    part.notes.push_back(absl::StrCat("only the first ", part.steps.size(), " of ", count,
                                      " allocations and frees are replayed, up to ",
                                      FormatNanoseconds(static_cast<double>(collector.end_ns())),
                                      " into the run; the limit is ", kMaxReplayCalls, " calls or ",
                                      kMaxReplayAllocationNs / 1'000'000'000, " s of allocating"));
  }
  return part;
}

}  // namespace allocwatch
