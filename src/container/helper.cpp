#include "container/helper.h"

#include "base/console.h"
#include "base/files.h"
#include "base/process_table.h"
#include "base/signals.h"
#include "base/subprocess.h"
#include "model/sizes.h"

namespace stoker::container {
namespace {

constexpr Seconds kTick{1};
constexpr int kTicksBetweenLines = 30;
constexpr std::chrono::hours kLongestChore{24 * 7};

std::string package_of(std::string_view program) {
  return program.ends_with("squashfs") ? "squashfs-tools"
         : program == "cp"             ? "coreutils"
                                       : std::string{program};
}

std::int64_t written_by_helper(std::string_view program) {
  for (const pid_t child : own_children()) {
    if (read_process(child).value_or(Process{}).name != program) continue;
    const Strings counts = words(read_file(fmt::format("/proc/{}/io", child)).value_or(""));
    if (counts.size() > 3) return parse_number<std::int64_t>(counts[3]).value_or(0);
  }
  return 0;
}

// One line that is redrawn on a terminal, and a line now and then in a log.
class Progress {
 public:
  explicit Progress(const Chore& chore) : chore_(chore) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_terminal_ && ticks_ > 0) std::ignore = write_all(STDERR_FILENO, "\r\033[K");
  }

  void tick() {
    if (ticks_++ % kTicksBetweenLines != 0 && !is_terminal_) return;
    const std::int64_t bytes = written_by_helper(chore_.argv.front());
    const std::string text = fmt::format("{}: {}{}", chore_.doing, human_duration(ticks_ * kTick),
                                         bytes > 0 ? fmt::format(", {} written", human_bytes(bytes)) : "");
    if (!is_terminal_) return remark("{}", text);
    // Without wrapping, which a carriage return would not undo.
    std::ignore = write_all(STDERR_FILENO,
                            fmt::format("\r\033[K\033[?7l{}: {}\033[?7h", program_name(), printable(text)));
  }

 private:
  const Chore& chore_;
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  int ticks_ = 0;
};

// unsquashfs goes on past device files and attributes that only root may make, and says so with this status.
bool only_lacked_privilege(const Chore& chore, const Answer& answer) {
  constexpr int kNotFatal = 2;
  return chore.argv.front() == "unsquashfs" && answer.exit.code == kNotFatal &&
         !tells_of_full_disk(answer.errors);
}

Failure explain_failure(const Chore& chore, const Answer& answer) {
  const std::string said = answer.output + "\n" + answer.errors;
  if (tells_of_full_disk(said)) {
    return fail("{} failed: the disk or the quota of {} is full", chore.doing, chore.destination)
        .advise("Free some space (`stoker image prune` empties the cache), or {} a larger disk.",
                chore.argv.front() == "mksquashfs" ? "name a file on"
                                                   : "set ENROOT_DATA_PATH and ENROOT_CACHE_PATH to");
  }
  const Strings lines = words(trim(answer.errors).empty() ? answer.output : answer.errors, "\r\n");
  std::string_view last = lines.empty() ? "" : std::string_view{lines.back()};
  if (const std::size_t message = last.find("msg="); message != std::string_view::npos)
    last.remove_prefix(message + 4);
  Failure failure =
      fail("{} failed: {}: {}", chore.doing, chore.argv.front(),
           last.empty() ? fmt::format("exit status {}", answer.exit.shell_code()) : std::string{trim(last)});
  if (chore.argv.front() != "unsquashfs") return failure;
  return std::move(failure).advise(
      "If the file is damaged, or its copy was cut short, copy or import it again.");
}

}  // namespace

bool tells_of_full_disk(std::string_view text) {
  const std::string small = lower(text);
  return small.find("no space left") != std::string::npos ||
         small.find("quota exceeded") != std::string::npos;
}

Result<std::string> run_helper(const Chore& chore) {
  const std::string& program = chore.argv.front();
  Invocation invocation{.argv = chore.argv, .patience = kLongestChore, .ignores_terminal = true};
  invocation.environment.set("LC_ALL", "C");
  const Strings found = find_programs(program, variable("PATH").value_or("/usr/bin:/bin:/usr/sbin:/sbin"));
  if (found.empty()) {
    return fail("{} needs {}, which is not on PATH", chore.doing, program)
        .advise("Install the package {}, with apt or dnf, or without root from conda-forge.",
                package_of(program));
  }
  invocation.argv.front() = found.front();

  SignalSource signals{SIGINT, SIGTERM, SIGHUP};
  RunningProgram running = TRY(RunningProgram::start(invocation));
  Progress progress{chore};
  while (true) {
    auto answer = running.await(Steady::now() + kTick, signals.fd());
    // First, since a cancellation ends the program too, and that is no failure of its own.
    if (signals.next())
      return fail("{} was interrupted, and left nothing behind", chore.doing).exit_code(kExitStopped);
    if (answer) {
      if (!answer->exit.succeeded() && !only_lacked_privilege(chore, *answer))
        return explain_failure(chore, *answer);
      return std::move(answer->output);
    }
    progress.tick();
  }
}

}  // namespace stoker::container
