#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analysis/profile/rules.h"
#include "model/profile_words.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch {
namespace {

constexpr double kRepeatsInLoop = 20;
constexpr size_t kSizesNamed = 3;

struct Repeats {
  double count = 0;
  double alloc_ns = 0;
  double free_ns = 0;
  std::vector<std::string> evidence;
  // The first that allocates, by the profile's own name for it.
  std::string call;
};

Repeats RepeatsFromSizes(const ProfileFigures& figures, MemoryKind kind) {
  Repeats repeats;
  for (const v1::SizeTotals& size : figures.profile.sizes()) {
    const CallInfo* info = FindCall(size.name());
    if (info == nullptr || info->kind != kind || size.repeat_count() == 0 || size.count() == 0) {
      continue;
    }
    const auto count = static_cast<double>(size.repeat_count());
    const double part = count / static_cast<double>(size.count());
    if (repeats.call.empty()) repeats.call = size.name();
    repeats.count += count;
    repeats.alloc_ns += part * static_cast<double>(size.alloc_ns());
    repeats.free_ns += part * static_cast<double>(size.free_ns());
    if (repeats.evidence.size() == kSizesNamed) continue;
    repeats.evidence.push_back(absl::StrCat(
        size.name(), " of ", FormatSizes(size), ": ", size.count(), " calls of typically ",
        FormatNanoseconds(static_cast<double>(size.median_alloc_ns())), ", ", size.repeat_count(),
        " of them after a block of that size had been freed"));
  }
  return repeats;
}

// Without sizes, as many allocations repeat as there are frees. The steps of a VMM allocation are
// several calls, of which only the first has a block, so this serves for their time too.
Repeats RepeatsFromCounts(const ProfileFigures& figures, MemoryKind kind) {
  Repeats repeats;
  double allocations = 0;
  double frees = 0;
  for (const CallFigures& call : figures.calls) {
    // cudaFree also frees managed memory.
    const bool managed = call.info.kind == MemoryKind::kManaged;
    if ((managed ? MemoryKind::kDevice : call.info.kind) != kind || call.count == 0) continue;
    if (call.info.role == CallRole::kAllocate) {
      if (repeats.call.empty()) repeats.call = std::string(call.info.name);
      allocations += call.count;
    }
    if (call.info.role == CallRole::kFree) frees = std::max(frees, call.count);
    (call.info.role == CallRole::kFree ? repeats.free_ns : repeats.alloc_ns) += call.total_ns;
    repeats.evidence.push_back(
        absl::StrCat(call.info.name, ": ", call.totals.count(), " calls that average ",
                     FormatNanoseconds(call.total_ns / call.count),
                     call.set_apart_ns > 0
                         ? absl::StrCat(", without one of ", FormatNanoseconds(call.set_apart_ns))
                         : ""));
  }
  repeats.count = std::min(allocations, frees);
  if (allocations > 0) repeats.alloc_ns *= repeats.count / allocations;
  return repeats;
}

std::string LoopAdvice(const ProfileFigures& figures, MemoryKind kind) {
  if (IsHostMemory(kind)) {
    return absl::StrCat(
        "Pin a buffer once, outside the loop, and reuse it",
        figures.Uses("PyTorch") ? ". In PyTorch, copy into one tensor made with pin_memory=True"
                                : "",
        figures.Uses("CuPy")
            ? ". In CuPy, keep its pinned pool on: "
              "cupy.cuda.set_pinned_memory_allocator(cupy.cuda.PinnedMemoryPool().malloc)"
            : "");
  }
  if (kind == MemoryKind::kPool) {
    return "Let the pool keep its memory: set cudaMemPoolAttrReleaseThreshold to UINT64_MAX, and "
           "do not trim it in the loop. If it already does, reuse the buffers";
  }
  std::vector<std::string> advice;
  if (figures.Uses("PyTorch")) {
    advice.emplace_back(
        "Let PyTorch keep its cache: call no torch.cuda.empty_cache() in the loop, and leave "
        "PYTORCH_NO_CUDA_MEMORY_CACHING unset. If it frees the cache because memory is short, try "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True");
  }
  if (figures.Uses("CuPy")) {
    advice.emplace_back(
        "Keep CuPy's pool on, with cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc), "
        "and call no free_all_blocks() in the loop");
  }
  if (figures.Uses("JAX")) {
    advice.emplace_back("Let JAX keep its memory: leave XLA_PYTHON_CLIENT_ALLOCATOR unset");
  }
  if (figures.Uses("RMM")) {
    advice.emplace_back("Give RMM a pool: rmm.reinitialize(pool_allocator=True)");
  }
  if (!advice.empty()) return absl::StrJoin(advice, ". ");
  return absl::StrCat("Allocate once, outside the loop, or use a pool that keeps its memory",
                      kind == MemoryKind::kDevice
                          ? ": cudaMallocAsync, with cudaMemPoolAttrReleaseThreshold at UINT64_MAX"
                          : "");
}

}  // namespace

void NoteUntimedLoop(const ProfileFigures& figures, v1::Explanation& out) {
  const double count = RepeatsFromSizes(figures, MemoryKind::kDevice).count;
  if (count < kRepeatsInLoop) return;
  out.add_observations(absl::StrCat(
      static_cast<uint64_t>(count),
      " allocations came after a block of that size had been freed, which costs time unless a pool "
      "serves them. ",
      LoopAdvice(figures, MemoryKind::kDevice)));
}

bool FindAllocationLoop(const ProfileFigures& figures, MemoryKind kind, v1::Explanation& out) {
  const bool sized = !figures.profile.sizes().empty();
  Repeats repeats = sized ? RepeatsFromSizes(figures, kind) : RepeatsFromCounts(figures, kind);
  if (sized && kind == MemoryKind::kVmm && repeats.count > 0) {
    const Repeats steps = RepeatsFromCounts(figures, kind);
    const double part = repeats.count / std::max(steps.count, repeats.count);
    repeats.alloc_ns = part * steps.alloc_ns;
    repeats.free_ns = part * steps.free_ns;
  }
  const double freeing_ns = std::min(repeats.free_ns, kFreePerAllocation * repeats.alloc_ns);
  const double cost_ns = repeats.alloc_ns + freeing_ns;
  // Pinning is slow enough that a short loop matters.
  const double enough = sized && IsHostMemory(kind) ? 2 : kRepeatsInLoop;
  if (repeats.count < enough || !figures.Matters(cost_ns)) return false;

  v1::Finding& finding = *out.add_findings();
  finding.set_cause("allocation_loop");
  finding.set_summary(absl::StrCat(IsHostMemory(kind) ? "Pinning" : "Allocation",
                                   " in a loop: too many ", repeats.call, " calls"));
  finding.set_cost_ns(cost_ns);
  for (const std::string& line : repeats.evidence) finding.add_evidence(line);
  finding.add_evidence(absl::StrCat("Allocating and freeing again and again took ",
                                    FormatNanoseconds(cost_ns), figures.Share(cost_ns)));
  if (repeats.free_ns > freeing_ns) {
    finding.add_evidence(absl::StrCat("The frees took a further ",
                                      FormatNanoseconds(repeats.free_ns - freeing_ns),
                                      ", probably waiting for kernels"));
  }
  if (!sized) {
    finding.add_evidence(
        "The file gives no sizes, so it cannot show that the same blocks come back, or whether "
        "each call is slow for its size");
  }
  finding.set_advice(LoopAdvice(figures, kind));
  return true;
}

}  // namespace allocwatch
