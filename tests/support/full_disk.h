// A full disk for one process, with no need of root: the kernel cuts short or refuses every write
// past a given size of file.

#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <algorithm>

namespace allocwatch::test {

// Its log is a file too, and stops meanwhile.
inline void FillDisk(pid_t pid, rlim_t room_bytes) {
  rlimit limit = {};
  prlimit(pid, RLIMIT_FSIZE, nullptr, &limit);
  limit.rlim_cur = std::min(room_bytes, limit.rlim_max);
  prlimit(pid, RLIMIT_FSIZE, &limit, nullptr);
}

inline void FreeDisk(pid_t pid) { FillDisk(pid, RLIM_INFINITY); }

}  // namespace allocwatch::test
