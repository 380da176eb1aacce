#include "recorder/stacks.h"

#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace allocwatch::recorder {
namespace {

constexpr int kMaxFrames = 16;
// A call this long is always sampled, and stands for itself alone.
constexpr uint64_t kLongCallNs = 5'000'000;
// Between these, samples are a quarter of the thread's time in calls so far apart.
constexpr uint64_t kShortestIntervalNs = 100'000;
constexpr uint64_t kLongestIntervalNs = 50'000'000;

std::atomic<bool> stacks_prepared = false;
// The loader has no name for the program itself.
std::array<char, 1024> program_path = {'?'};
thread_local uint64_t thread_total_ns = 0;
thread_local uint64_t unsampled_ns = 0;

struct Frames {
  int count = 0;
  std::array<void*, kMaxFrames> addresses = {};
  std::array<const char*, kMaxFrames> paths = {};
  std::array<uint64_t, kMaxFrames> offsets = {};
};

int PlaceFrames(dl_phdr_info* file, size_t /*size*/, void* data) {
  auto& frames = *static_cast<Frames*>(data);
  for (int i = 0; i < file->dlpi_phnum; ++i) {
    const auto& segment = file->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    for (int j = 0; j < frames.count; ++j) {
      // A return address may be just past the end of the function that called.
      const uint64_t offset =
          reinterpret_cast<uintptr_t>(frames.addresses[j]) - 1 - file->dlpi_addr;
      if (offset - segment.p_vaddr >= segment.p_memsz) continue;
      frames.paths[j] = file->dlpi_name[0] != 0 ? file->dlpi_name : program_path.data();
      frames.offsets[j] = offset;
    }
  }
  return std::count(frames.paths.begin(), frames.paths.begin() + frames.count, nullptr) == 0;
}

}  // namespace

void PrepareStacks() {
  static std::atomic<bool> begun = false;
  if (begun.exchange(true)) return;
  if (readlink("/proc/self/exe", program_path.data(), program_path.size() - 1) < 0) return;
  void* frame = nullptr;
  stacks_prepared = backtrace(&frame, 1) > 0;
}

uint64_t SampleDue(uint64_t duration_ns) {
  if (!stacks_prepared) return 0;
  if (duration_ns >= kLongCallNs) return duration_ns;
  thread_total_ns += duration_ns;
  unsampled_ns += duration_ns;
  if (unsampled_ns < std::clamp(thread_total_ns / 4, kShortestIntervalNs, kLongestIntervalNs)) {
    return 0;
  }
  const uint64_t due_ns = unsampled_ns;
  unsampled_ns = 0;
  return due_ns;
}

uint16_t WriteStack(std::array<char, kMaxStackBytes>& out) {
  Frames frames;
  frames.count = backtrace(frames.addresses.data(), kMaxFrames);
  dl_iterate_phdr(PlaceFrames, &frames);
  size_t length = 0;
  const char* previous = nullptr;
  for (int i = 0; i < frames.count; ++i) {
    // The innermost frames are this library's.
    if (frames.paths[i] == nullptr || frames.paths[i] == frames.paths[0]) continue;
    const char* path = frames.paths[i] == previous ? "" : frames.paths[i];
    previous = frames.paths[i];
    const size_t path_bytes = std::strlen(path) + 1;
    if (length + sizeof(uint64_t) + path_bytes > out.size()) break;
    std::memcpy(&out[length], &frames.offsets[i], sizeof(uint64_t));
    std::memcpy(&out[length + sizeof(uint64_t)], path, path_bytes);
    length += sizeof(uint64_t) + path_bytes;
  }
  return length;
}

}  // namespace allocwatch::recorder
