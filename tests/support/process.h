// A child process whose output a test can read at any time.

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "nlohmann/json_fwd.hpp"
#include "tests/support/support.h"

namespace allocwatch::test {

using Arguments = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Finished {
  // Standard output, parsed. Fails the test where it is not JSON.
  nlohmann::json json() const;

  // The exit status, or 128 plus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Finished& finished);

// Matches a Finished with this exit status, and shows its output where it differs.
MATCHER_P(Exits, status, "") { return arg.status == status; }

// Matches a Finished that printed no data, and one line of error that holds `text`.
MATCHER_P2(IsRefusal, status, text, "") {
  return arg.status == status && arg.out.empty() && arg.err.find('\n') + 1 == arg.err.size() &&
         arg.err.find(text) != std::string::npos;
}

// The process is killed at the end of the scope, and when the thread that started it ends.
class Process {
 public:
  // `command` starts with the program, which is looked for on PATH. `variables` are added to this
  // process's environment, less any settings of allocwatch itself.
  explicit Process(const Arguments& command, const Variables& variables = {},
                   const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void Signal(int number);

  // A process that outlasts `limit` fails the test and is killed.
  Finished Wait(absl::Duration limit = absl::Seconds(120));
  // Sends the signal and waits.
  Finished Stop(int number);

  // What it has written so far.
  std::string out() const;
  std::string err() const;

  // Waits until either stream holds `text`. False if it never does.
  [[nodiscard]] bool WaitForOutput(const std::string& text);

 private:
  TempDir streams_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace allocwatch::test
