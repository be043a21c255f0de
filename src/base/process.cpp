#include "base/process.h"

#include <sched.h>
#include <sys/stat.h>

#include <array>

#include "base/files.h"
#include "base/poller.h"
#include "base/signals.h"

namespace stoker {
namespace {

std::vector<char*> pointers_to(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void close_from(int first) {
  constexpr long kCloseRange = 436;  // Linux 5.9, and so not in the headers that `make dist` builds with
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const int fd = parse_number(name).value_or(-1); fd >= first) close(fd);
  }
}

}  // namespace

Result<pid_t> fork_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) _exit(body());
  return child;
}

ExitStatus wait_for(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return ExitStatus::from_wait(status);
}

int exec_file(const std::string& path, const Strings& argv, const Environment& environment) {
  execve(path.c_str(), pointers_to(argv).data(), pointers_to(environment.entries).data());
  return errno;
}

int exec_command(const Strings& argv, const Environment& environment) {
  std::vector<char*> variables = pointers_to(environment.entries);
  char** const before = std::exchange(environ, variables.data());
  execvp(argv.front().c_str(), pointers_to(argv).data());
  environ = before;
  return errno;
}

void arrange_descriptors(std::vector<int> fds) {
  const int count = static_cast<int>(fds.size());
  // First out of each other's way.
  for (int& fd : fds) {
    if (fd < 0) fd = open("/dev/null", O_RDWR);
    if (fd < count) fd = fcntl(fd, F_DUPFD, count);
  }
  for (int target = 0; target < count; ++target) dup2(fds[target], target);
  close_from(count);
}

void leave_starter() {
  setsid();
  std::ignore = chdir("/");
  reset_signals();
  umask(077);
  set_affinity({});
}

void set_affinity(std::span<const int> cpus) {
  std::array<cpu_set_t, 8> mask{};  // the kernel allows 8192 CPUs
  for (int cpu = 0; cpus.empty() && cpu < static_cast<int>(sizeof mask) * 8; ++cpu)
    CPU_SET_S(cpu, sizeof mask, mask.data());
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

Result<std::string> capture(const std::function<int()>& body, Millis patience) {
  Pipe pipe = TRY(make_pipe());
  const pid_t child = TRY(fork_child([&] {
    arrange_descriptors({-1, pipe.write.get(), -1});
    return body();
  }));
  pipe.write.close();
  const auto deadline = Steady::now() + patience;
  std::string output;
  while (wait_until_readable(pipe.read.get(), deadline)) {
    if (read_some(pipe.read.get(), output) > 0) continue;
    const ExitStatus status = wait_for(child);
    if (!status.succeeded()) return fail("it ended with status {}", status.shell_code());
    return output;
  }
  // Not waited for: a process stuck in a driver does not die.
  kill(child, SIGKILL);
  return fail("it gave no answer in {} s", patience / 1s);
}

std::string own_executable() {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string path = read_link("/proc/self/exe").value_or("stoker");
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  return path;
}

}  // namespace stoker
