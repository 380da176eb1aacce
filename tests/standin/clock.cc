// Preloaded into processes that use the stand-in driver. It changes nothing until the driver calls
// StandInAdvanceClock on a thread; from then on, that thread's time passes only by script.

#include <dlfcn.h>

#include <cstdint>
#include <ctime>

namespace {

constexpr int64_t kBillion = 1'000'000'000;
// What one reading of the clock costs.
constexpr int64_t kReadingNs = 25;

thread_local int64_t virtual_ns = 0;

int RealClock(clockid_t clock, timespec* time) {
  static const auto real =
      reinterpret_cast<decltype(&RealClock)>(dlsym(RTLD_NEXT, "clock_gettime"));
  return real(clock, time);
}

}  // namespace

extern "C" {

void StandInAdvanceClock(int64_t nanoseconds) {
  if (virtual_ns == 0) {
    timespec now = {};
    RealClock(CLOCK_MONOTONIC, &now);
    virtual_ns = now.tv_sec * kBillion + now.tv_nsec;
  }
  virtual_ns += nanoseconds;
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (virtual_ns == 0 || clock != CLOCK_MONOTONIC) return RealClock(clock, time);
  virtual_ns += kReadingNs;
  *time = {virtual_ns / kBillion, virtual_ns % kBillion};
  return 0;
}

int nanosleep(const timespec* duration, timespec* left) {
  static const auto real = reinterpret_cast<decltype(&nanosleep)>(dlsym(RTLD_NEXT, "nanosleep"));
  if (virtual_ns == 0) return real(duration, left);
  virtual_ns += duration->tv_sec * kBillion + duration->tv_nsec;
  return 0;
}
}
