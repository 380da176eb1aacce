// Shares a question's tasks with a second thread.

#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "query/select/scope.h"

namespace allocwatch::query {

// Calls `task` once for each index below `count`, with the scope that it must read through. The
// second thread starts from what `scope` has read, and hands back what it has read itself. It has a
// snapshot of its own, and takes no task if a run has been indexed since that of `scope`. Without a
// write-ahead log there is no second thread: it would wait for a writer that waits for `scope`.
absl::Status RunOnTwoThreads(Scope& scope, size_t count,
                             absl::FunctionRef<void(Scope&, size_t)> task);

enum class WithFacts : bool { kNo, kYes };

// For a question that is about to read every run of the scope's hosts: lists those runs now, on two
// threads where the hosts are many.
void ListRunsAhead(Scope& scope, WithFacts with_facts);

}  // namespace allocwatch::query
