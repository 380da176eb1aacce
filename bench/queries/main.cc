// Times questions as whole commands on a simulated lab's store, and on one a tenth its size.
//
//   queries_bench FOLDER [HOSTS [DAYS]]
//
// The stores are made in FOLDER, where later runs find them. The full size takes about 3 GB.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "bench/simulated_store/simulated_store.h"
#include "util/files.h"
#include "util/status.h"

namespace allocwatch::bench {
namespace {

constexpr int kRepeats = 5;

struct Question {
  const char* command;
  // 0 where there is none.
  double target_seconds;
  int repeats = kRepeats;
};

constexpr Question kQuestions[] = {
    {"compare", 0.2},
    {"compare --format json", 0.2},
    {"history --by driver --host sim002", 0.2},
    {"changes --host sim002", 0.2},
    {"history --by driver", 1},
    {"history --by driver --format json", 1},
    {"history --by week", 1},
    {"changes", 1},
    {"changes --facts", 0},
    {"compare --probe device", 0},
    {"compare driver=550 driver=570", 0},
    {"history --by gpu,kernel --since 200d", 0},
    {"runs", 0},
    {"show sim002", 0},
    {"export --format json --probe startup", 0, 1},
};

struct Cost {
  double seconds = 0;
  double cpu_seconds = 0;
  double peak_megabytes = 0;
};

double CpuSeconds(const rusage& usage) {
  return absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                               absl::DurationFromTimeval(usage.ru_stime));
}

absl::StatusOr<Cost> RunCommand(const std::string& command, const std::string& store) {
  std::vector<std::string> words = absl::StrSplit(command, ' ');
  words.insert(words.begin(), ALLOCWATCH_EXECUTABLE);
  words.insert(words.end(), {"--db", store});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const absl::Time start = absl::Now();
  pid_t pid = 0;
  errno = posix_spawn(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  if (errno != 0) return ErrnoError(words[0]);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (wait4(pid, &status, 0, &usage) != pid || status != 0)
    return absl::InternalError(command + " failed");
  return Cost{absl::ToDoubleSeconds(absl::Now() - start), CpuSeconds(usage),
              static_cast<double>(usage.ru_maxrss) / 1024};
}

// The median of the repeats. Where there are several, one before them warms the file's pages.
absl::StatusOr<Cost> TimeCommand(const Question& question, const std::string& store) {
  if (question.repeats > 1) RETURN_IF_ERROR(RunCommand(question.command, store).status());
  std::vector<Cost> costs(question.repeats);
  for (Cost& cost : costs) {
    ASSIGN_OR_RETURN(cost, RunCommand(question.command, store));
  }
  std::sort(costs.begin(), costs.end(),
            [](const Cost& a, const Cost& b) { return a.seconds < b.seconds; });
  return costs[costs.size() / 2];
}

// Runs `work` in a child. A command's peak memory starts from its parent's, which must stay small.
absl::Status InChild(absl::FunctionRef<absl::Status()> work) {
  std::fflush(stdout);
  const pid_t pid = fork();
  if (pid == 0) {
    const absl::Status status = work();
    if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
    std::fflush(stdout);
    _exit(status.ok() ? 0 : 1);
  }
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid || status != 0)
    return absl::InternalError("cannot prepare a store");
  return absl::OkStatus();
}

double OwnCpuSeconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return CpuSeconds(usage);
}

// Makes the store where it is missing, and times one more day's runs arriving, which it then
// undoes.
absl::Status Prepare(const std::string& path, const SimulatedLab& lab) {
  const double runs = static_cast<double>(lab.hosts) * lab.days;
  if (!std::filesystem::exists(path)) {
    const double before = OwnCpuSeconds();
    {
      ASSIGN_OR_RETURN(const std::unique_ptr<storage::Database> store,
                       storage::Database::Open(path + ".new"));
      RETURN_IF_ERROR(FillSimulatedStore(*store, lab));
    }
    std::filesystem::rename(path + ".new", path);
    absl::PrintF("%d hosts: made in %.0f s of CPU\n", lab.hosts, OwnCpuSeconds() - before);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<storage::Database> store, storage::Database::Open(path));
  const double before = OwnCpuSeconds();
  absl::Status undone = store->Write([&](storage::Connection& db) {
    RETURN_IF_ERROR(StoreSimulatedDays(db, lab, lab.days, lab.days + 1));
    return absl::CancelledError();
  });
  if (!absl::IsCancelled(undone)) return undone;
  absl::PrintF(
      "%d hosts: %.1f kB a run on disk; a new run is stored and indexed in %.2f ms of CPU\n",
      lab.hosts, static_cast<double>(std::filesystem::file_size(path)) / runs / 1000,
      (OwnCpuSeconds() - before) * 1000 / lab.hosts);
  return absl::OkStatus();
}

absl::StatusOr<bool> MeasureQueries(const std::filesystem::path& folder,
                                    const SimulatedLab& whole) {
  SimulatedLab tenth = whole;
  tenth.hosts = whole.hosts / 10;
  const auto path = [&](const SimulatedLab& lab) -> std::string {
    return folder / absl::StrCat("simulated-", lab.hosts, "x", lab.days, ".db");
  };
  absl::PrintF("Simulated labs of %d daily runs a host, summaries only\n", whole.days);
  for (const SimulatedLab& lab : {tenth, whole})
    RETURN_IF_ERROR(InChild([&] { return Prepare(path(lab), lab); }));

  absl::PrintF("\n%-38s %14d hosts %14d hosts\n", "", tenth.hosts, whole.hosts);
  absl::PrintF("%-38s %6s %6s %6s %6s %6s %6s  %s\n", "Command", "s", "CPU s", "MB", "s", "CPU s",
               "MB", "Target");
  bool all_met = true;
  for (const Question& question : kQuestions) {
    absl::PrintF("%-38s", question.command);
    Cost cost;
    for (const SimulatedLab& lab : {tenth, whole}) {
      ASSIGN_OR_RETURN(cost, TimeCommand(question, path(lab)));
      absl::PrintF(" %6.3f %6.3f %6.0f", cost.seconds, cost.cpu_seconds, cost.peak_megabytes);
    }
    if (question.target_seconds > 0) {
      const bool met = cost.seconds <= question.target_seconds;
      absl::PrintF("  %g s %s", question.target_seconds, met ? "met" : "MISSED");
      all_met = all_met && met;
    }
    absl::PrintF("\n");
  }
  return all_met;
}

}  // namespace
}  // namespace allocwatch::bench

int main(int argc, char** argv) {
  allocwatch::bench::SimulatedLab lab;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.empty() || arguments.size() > 3 ||
      (arguments.size() > 1 && (!absl::SimpleAtoi(arguments[1], &lab.hosts) || lab.hosts < 20)) ||
      (arguments.size() > 2 && (!absl::SimpleAtoi(arguments[2], &lab.days) || lab.days < 20))) {
    absl::FPrintF(stderr, "usage: queries_bench FOLDER [HOSTS [DAYS]], with at least 20 of each\n");
    return 2;
  }
  const absl::StatusOr<bool> met = allocwatch::bench::MeasureQueries(arguments[0], lab);
  if (!met.ok()) absl::FPrintF(stderr, "%s\n", met.status().message());
  return met.value_or(false) ? 0 : 1;
}
