#include "tests/support/support.h"

#include <cstdlib>
#include <fstream>

#include "absl/time/clock.h"

namespace allocwatch::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "allocwatch-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) std::abort();
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Write(const std::string& name, absl::string_view contents) const {
  const std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

std::string SourcePath(const std::string& relative) { return ALLOCWATCH_SOURCE_DIR "/" + relative; }

std::string BuildPath(const std::string& relative) {
  // Test executables sit one folder down, and may have been copied to a GPU host with the rest.
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

bool Eventually(const std::function<bool()>& condition, absl::Duration limit) {
  const absl::Time deadline = absl::Now() + limit;
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return true;
}

}  // namespace allocwatch::test
