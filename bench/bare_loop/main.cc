#include <sys/mman.h>

#include <cstdlib>

#include "bench/bare_loop/loop.h"

namespace bare {

void* Map(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Must(memory == MAP_FAILED ? -1 : 0);
  return memory;
}

void TimeHost(const std::string& series, const std::vector<Size>& sizes) {
  if (series != "host") return;
  for (const Size& size : sizes) {
    void* memory = nullptr;
    Cycle(
        size, [&] { memory = Map(size.bytes); }, [&] { Touch(memory, size.bytes); },
        [&] { Must(munmap(memory, size.bytes)); });
  }
}

}  // namespace bare

int main(int argc, char** argv) {
  std::vector<bare::Size> sizes(argc < 2 ? 0 : argc - 2);
  bool usable = argc >= 2;
  for (size_t i = 0; i < sizes.size(); ++i) {
    char* end = nullptr;
    sizes[i].bytes = std::strtoull(argv[i + 2], &end, 10);
    if (*end == ':') sizes[i].iterations = static_cast<int>(std::strtol(end + 1, &end, 10));
    usable &= *end == '\0' && sizes[i].iterations > 0;
  }
  if (!usable) {
    std::fprintf(stderr, "usage: bare-loop SERIES [BYTES:ITERATIONS]...\n");
    return 2;
  }
  for (const auto time :
       {bare::TimeDriverApi, bare::TimeRuntimeApi, bare::TimeOpenCl, bare::TimeHost}) {
    time(argv[1], sizes);
  }
}
