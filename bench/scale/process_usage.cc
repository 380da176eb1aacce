#include "bench/scale/process_usage.h"

#include <ctime>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace allocwatch::bench {

double StatusField(pid_t pid, const std::string& name) {
  std::ifstream status(absl::StrCat("/proc/", pid, "/status"));
  for (std::string line; std::getline(status, line);) {
    if (absl::StartsWith(line, name + ":")) return std::stod(line.substr(name.size() + 1));
  }
  return 0;
}

double MemoryMegabytes(pid_t pid, const std::string& name) {
  return StatusField(pid, name) * 1024 / 1e6;
}

double CpuSeconds(pid_t pid) {
  clockid_t clock = 0;
  timespec used = {};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &used);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(used));
}

int GpuHandleCount(pid_t pid) {
  const auto of_gpu = [](const std::string& text) {
    return absl::StrContains(text, "nvidia") || absl::StrContains(text, "libcuda");
  };
  int count = 0;
  std::error_code gone;
  for (const auto& fd : std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/fd"))) {
    if (of_gpu(std::filesystem::read_symlink(fd, gone))) ++count;
  }
  std::ifstream maps(absl::StrCat("/proc/", pid, "/maps"));
  for (std::string line; std::getline(maps, line);) {
    if (of_gpu(line)) ++count;
  }
  return count;
}

}  // namespace allocwatch::bench
