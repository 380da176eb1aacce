#include <cuda_runtime_api.h>

#include "bench/bare_loop/loop.h"

namespace bare {

void TimeRuntimeApi(const std::string& series, const std::vector<Size>& sizes) {
  void* memory = nullptr;
  if (series == "startup,api=runtime") {
    const auto alloc = [&] { Must(cudaMalloc(&memory, 1024)); };
    Loop({0, 1}, {"first_alloc", "second_alloc"}, alloc, alloc);
  }
  if (series != "device,api=runtime" && series != "pinned,api=runtime") return;
  cudaStream_t stream = nullptr;
  Must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (const Size& size : sizes) {
    if (series == "pinned,api=runtime") {
      Cycle(
          size, [&] { Must(cudaHostAlloc(&memory, size.bytes, 0)); }, [&] { Touch(memory, 1); },
          [&] { Must(cudaFreeHost(memory)); });
      continue;
    }
    Cycle(
        size, [&] { Must(cudaMalloc(&memory, size.bytes)); },
        [&] {
          Must(cudaMemsetAsync(memory, 1, 1, stream));
          Must(cudaStreamSynchronize(stream));
        },
        [&] { Must(cudaFree(memory)); });
  }
}

}  // namespace bare
