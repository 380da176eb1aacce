// static_runtime_loop malloc|pool|calls: a program with the static CUDA runtime that allocates in a
// loop. For each line of its input it runs one round, and prints the seconds that it took.

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace {

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

void UseOtherKindsOnce() {
  void* block = nullptr;
  size_t pitch = 0;
  Check(cudaMallocPitch(&block, &pitch, 1000, 100));
  Check(cudaFree(block));
  Check(cudaMallocManaged(&block, 1 << 20));
  Check(cudaFree(block));
  Check(cudaMallocHost(&block, 1 << 20));
  Check(cudaFreeHost(block));
  std::vector<char> pageable(1 << 20);
  Check(cudaHostRegister(pageable.data(), pageable.size(), 0));
  Check(cudaHostUnregister(pageable.data()));
}

[[gnu::noinline]] void WorkOnScratch(size_t bytes, bool pooled) {
  void* scratch = nullptr;
  Check(pooled ? cudaMallocAsync(&scratch, bytes, nullptr) : cudaMalloc(&scratch, bytes));
  Check(cudaMemsetAsync(scratch, 0, bytes));
  Check(cudaStreamSynchronize(nullptr));
  Check(pooled ? cudaFreeAsync(scratch, nullptr) : cudaFree(scratch));
}

// 10,000 of the cheapest calls there are, against which the recorder's own time shows.
void MakeCheapCalls() {
  for (int i = 0; i < 5000; ++i) {
    void* block = nullptr;
    Check(cudaMallocAsync(&block, 4096, nullptr));
    Check(cudaFreeAsync(block, nullptr));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "malloc";
  cudaMemPool_t pool = nullptr;
  uint64_t threshold = UINT64_MAX;
  Check(cudaDeviceGetDefaultMemPool(&pool, 0));
  Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  UseOtherKindsOnce();
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    if (mode == "calls") {
      MakeCheapCalls();
    } else {
      for (int i = 0; i < 150; ++i) WorkOnScratch(size_t{4} << (20 + (i % 3)), mode == "pool");
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%.9f\n", took.count());
    std::fflush(stdout);
  }
}
