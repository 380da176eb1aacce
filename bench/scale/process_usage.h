// What another process uses, as the kernel tells it.

#pragma once

#include <sys/types.h>

#include <string>

namespace allocwatch::bench {

// A number from /proc/PID/status, such as "Threads". 0 once the process has ended.
double StatusField(pid_t pid, const std::string& name);

// The same for a field of memory, such as "VmRSS" or its peak "VmHWM", in MB.
double MemoryMegabytes(pid_t pid, const std::string& name);

double CpuSeconds(pid_t pid);

// Open NVIDIA devices, and mappings of the driver's libraries.
int GpuHandleCount(pid_t pid);

}  // namespace allocwatch::bench
