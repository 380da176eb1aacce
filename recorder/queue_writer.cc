#include "recorder/queue_writer.h"

#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace allocwatch::recorder {
namespace {

pthread_once_t attach_once = PTHREAD_ONCE_INIT;
std::atomic<Queue*> attached_queue = nullptr;
// Both are set under the queue's mutex, at the process's first event.
uint32_t own_process = 0;
pid_t own_pid = 0;
thread_local uint32_t own_thread = 0;

void ForgetParent() {
  own_process = 0;
  own_thread = 0;
}

void Attach() {
  const char* setting = std::getenv(kQueueVariable);
  if (setting == nullptr) return;
  char* rest = nullptr;
  const int id = static_cast<int>(std::strtol(setting, &rest, 10));
  // The variable may have outlived `record`, or come to another host, where the id means another
  // segment or none.
  shmid_ds segment = {};
  if (*rest != ':' || shmctl(id, IPC_STAT, &segment) != 0 || segment.shm_segsz != sizeof(Queue)) {
    return;
  }
  void* address = shmat(id, nullptr, 0);
  if (reinterpret_cast<intptr_t>(address) == -1) return;
  auto* queue = static_cast<Queue*>(address);
  if (queue->key != std::strtoull(rest + 1, nullptr, 10)) {
    shmdt(address);
    return;
  }
  pthread_atfork(nullptr, nullptr, ForgetParent);
  queue->loaded = true;
  for (size_t i = 0; i < kLaunchers.size(); ++i) {
    if (kLaunchers[i] == program_invocation_short_name) queue->launcher = i + 1;
  }
  attached_queue = queue;
}

// Before the program can change its environment or its user.
[[gnu::constructor]] void AttachAtStart() {
  const int saved_errno = errno;
  OpenQueue();
  errno = saved_errno;
}

bool Lock(Queue& queue) {
  int error = pthread_mutex_trylock(&queue.mutex);
  if (error == EBUSY) {
    timespec deadline = {};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += kQueueWaitSeconds;
    error = pthread_mutex_timedlock(&queue.mutex, &deadline);
  }
  if (error == EOWNERDEAD) error = pthread_mutex_consistent(&queue.mutex);
  return error == 0;
}

bool AwaitRoom(const Queue& queue, uint64_t end) {
  for (int waited_ms = 0; end - queue.read.load(std::memory_order_acquire) > Queue::kBytes;
       ++waited_ms) {
    if (waited_ms == kQueueWaitSeconds * 1000 || queue.state != Queue::kOpen) return false;
    const timespec millisecond = {.tv_sec = 0, .tv_nsec = 1'000'000};
    // Unlike nanosleep(), this is no point at which a thread can be cancelled.
    syscall(SYS_nanosleep, &millisecond, nullptr);
  }
  return true;
}

// Inlined, so that an event is copied without a call.
[[gnu::always_inline]] inline void CopyIn(Queue& queue, uint64_t position, const void* from,
                                          size_t bytes) {
  const size_t offset = (position - queue.origin.load(std::memory_order_relaxed)) % Queue::kBytes;
  const size_t first = Queue::kBytes - offset;
  if (bytes <= first) {
    std::memcpy(&queue.ring[offset], from, bytes);
    return;
  }
  std::memcpy(&queue.ring[offset], from, first);
  std::memcpy(queue.ring.data(), static_cast<const char*>(from) + first, bytes - first);
}

bool Append(Queue& queue, Event& event, const char* stack) {
  if (own_process == 0) {
    own_process = ++queue.process_count;
    struct stat name_space = {};
    const bool same =
        stat("/proc/self/ns/pid", &name_space) == 0 && name_space.st_ino == queue.pid_namespace;
    own_pid = same ? getpid() : 0;
  }
  event.process = own_process;
  event.pid = own_pid;
  const uint64_t start = queue.written.load(std::memory_order_relaxed);
  const uint64_t end = start + sizeof event + event.stack_bytes;
  if (!AwaitRoom(queue, end)) return false;
  if (queue.read.load(std::memory_order_acquire) == start) {
    queue.origin.store(start, std::memory_order_relaxed);
  }
  CopyIn(queue, start, &event, sizeof event);
  if (event.stack_bytes > 0) CopyIn(queue, start + sizeof event, stack, event.stack_bytes);
  queue.written.store(end, std::memory_order_release);
  return true;
}

}  // namespace

Queue* OpenQueue() {
  if (attached_queue == nullptr) pthread_once(&attach_once, Attach);
  Queue* queue = attached_queue;
  const bool open =
      queue != nullptr && queue->state.load(std::memory_order_relaxed) == Queue::kOpen;
  return open ? queue : nullptr;
}

void Send(Queue& queue, Event& event, const char* stack) {
  if (own_thread == 0) own_thread = syscall(SYS_gettid);
  event.thread = own_thread;
  if (Lock(queue)) {
    const bool sent = Append(queue, event, stack);
    pthread_mutex_unlock(&queue.mutex);
    if (sent) return;
  }
  // A recording with a gap would give wrong figures, so it ends here.
  Queue::State open = Queue::kOpen;
  queue.state.compare_exchange_strong(open, Queue::kTimedOut);
}

}  // namespace allocwatch::recorder
