// A check that a fuzzer counts as a crash.

#pragma once

#include <cstdio>
#include <cstdlib>

namespace allocwatch {

inline void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", what);
  std::abort();
}

}  // namespace allocwatch
