// A bare timing loop around each API, to check allocwatch's figures against. It shares no code with
// the probes, and is kept plain enough to verify by reading. agreement.py runs the two in turns.

#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace bare {

struct Size {
  size_t bytes = 0;
  int iterations = 0;
};

// Each does nothing for a series that is not its own.
void TimeDriverApi(const std::string& series, const std::vector<Size>& sizes);
void TimeRuntimeApi(const std::string& series, const std::vector<Size>& sizes);
void TimeOpenCl(const std::string& series, const std::vector<Size>& sizes);
void TimeHost(const std::string& series, const std::vector<Size>& sizes);

inline void Must(long code) {
  if (code == 0) return;
  std::fprintf(stderr, "bare-loop: a call failed with code %ld\n", code);
  std::exit(EXIT_FAILURE);
}

inline void* Open(const char* name) {
  void* library = dlopen(name, RTLD_LAZY);
  if (library != nullptr) return library;
  std::fprintf(stderr, "bare-loop: %s\n", dlerror());
  std::exit(EXIT_FAILURE);
}

// Declares a variable that hides the function of the same name.
#define BARE_NAME(function) #function
// NOLINTBEGIN(bugprone-macro-parentheses): `function` is being declared.
#define BARE_LOAD(library, function) \
  const auto function = reinterpret_cast<decltype(&::function)>(dlsym(library, BARE_NAME(function)))
// NOLINTEND(bugprone-macro-parentheses)

template <typename Call>
long Time(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

// A line of output is "phase,bytes,ns", in the order taken.
inline void Print(const char* phase, size_t bytes, long ns) {
  std::printf("%s,%zu,%ld\n", phase, bytes, ns);
}

template <typename... Calls>
void Loop(const Size& size, const std::vector<const char*>& phases, const Calls&... calls) {
  std::vector<long> ns(size.iterations * phases.size());
  for (size_t next = 0; next < ns.size();) ((ns[next++] = Time(calls)), ...);
  for (size_t i = 0; i < ns.size(); ++i) Print(phases[i % phases.size()], size.bytes, ns[i]);
}

template <typename Alloc, typename Use, typename Free>
void Cycle(const Size& size, const Alloc& alloc, const Use& use, const Free& free) {
  Loop(size, {"alloc", "use", "free"}, alloc, use, free);
}

inline void Touch(void* memory, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 4096) static_cast<volatile char*>(memory)[i] = 1;
}

// Pageable memory, straight from the kernel.
void* Map(size_t bytes);

}  // namespace bare
