#include "bench/verdicts/capture.h"

#include <zstd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "analysis/summary/summarize.h"
#include "util/files.h"
#include "util/status.h"

namespace allocwatch::bench {
namespace {

constexpr size_t kLargestCapture = 64 << 20;

}  // namespace

absl::StatusOr<std::string> ReadDecompressed(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, kLargestCapture));
  if (!absl::EndsWith(path, ".zst")) return bytes;
  std::string text(
      std::min<uint64_t>(ZSTD_getFrameContentSize(bytes.data(), bytes.size()), kLargestCapture),
      '\0');
  const size_t size = ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": ", ZSTD_getErrorName(size)));
  }
  text.resize(size);
  return text;
}

void Scale(v1::SizeResult& size, double factor) {
  for (v1::PhaseSamples& phase : *size.mutable_phases()) {
    for (uint64_t& ns : *phase.mutable_samples_ns()) {
      ns = std::llround(static_cast<double>(ns) * factor);
    }
  }
}

absl::StatusOr<Capture> ReadCapture(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadDecompressed(path));
  std::vector<std::map<std::string, std::map<uint64_t, v1::SizeResult>>> processes;
  std::map<std::string, size_t> numbers;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    absl::Status bad = absl::InvalidArgumentError(
        absl::StrCat(path, ": a line is not process,probe,mode,phase,bytes,samples"));
    const std::vector<std::string> fields = absl::StrSplit(line, ',');
    uint64_t bytes = 0;
    if (fields.size() != 6 || !absl::SimpleAtoi(fields[4], &bytes)) return bad;
    const size_t process = numbers.try_emplace(fields[0], numbers.size()).first->second;
    processes.resize(numbers.size());
    v1::SizeResult& size =
        processes[process][fields[2] == "plain" ? fields[1] : fields[1] + "," + fields[2]][bytes];
    size.set_size_bytes(bytes);
    v1::PhaseSamples& phase = *size.add_phases();
    phase.set_phase(fields[3]);
    for (const absl::string_view word : absl::StrSplit(fields[5], ' ', absl::SkipWhitespace())) {
      uint64_t ns = 0;
      if (!absl::SimpleAtoi(word, &ns)) return bad;
      phase.add_samples_ns(ns);
    }
  }
  if (processes.size() < 2 * kProcessesPerRun) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": too few processes for two runs"));
  }
  Capture capture(processes.size());
  for (size_t i = 0; i < processes.size(); ++i) {
    for (auto& [series, sizes] : processes[i]) {
      v1::Replicate& replicate = capture[i].emplace_back();
      replicate.set_series(series);
      for (auto& [bytes, size] : sizes) *replicate.add_sizes() = std::move(size);
    }
  }
  return capture;
}

Capture SlowDown(Capture capture, double factor) {
  for (std::vector<v1::Replicate>& process : capture) {
    for (v1::Replicate& replicate : process) {
      for (v1::SizeResult& size : *replicate.mutable_sizes()) Scale(size, factor);
    }
  }
  return capture;
}

Capture SlowDownLargest(Capture capture, size_t count, double factor) {
  for (std::vector<v1::Replicate>& process : capture) {
    for (v1::Replicate& replicate : process) {
      if (replicate.series() != "device") continue;
      const int sizes = replicate.sizes_size();
      for (int i = std::max(0, sizes - static_cast<int>(count)); i < sizes; ++i) {
        Scale(*replicate.mutable_sizes(i), factor);
      }
    }
  }
  return capture;
}

RunSummary RunOf(const Capture& capture, absl::Span<const size_t> processes) {
  std::vector<const v1::Replicate*> replicates;
  for (const size_t process : processes) {
    for (const v1::Replicate& replicate : capture[process]) replicates.push_back(&replicate);
  }
  return Summarize(replicates);
}

std::vector<RunSummary> ConsecutiveRuns(const Capture& capture) {
  std::vector<RunSummary> runs;
  std::vector<size_t> processes(kProcessesPerRun);
  for (size_t first = 0; first + kProcessesPerRun <= capture.size(); ++first) {
    std::iota(processes.begin(), processes.end(), first);
    runs.push_back(RunOf(capture, processes));
  }
  return runs;
}

}  // namespace allocwatch::bench
