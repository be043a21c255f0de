#include "keeper/task.h"

#include <sched.h>
#include <sys/ioctl.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/console.h"
#include "base/files.h"
#include "base/privilege.h"
#include "base/process.h"
#include "keeper/cgroup.h"
#include "keeper/virtual_nodes.h"
#include "meter/visible_gpus.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

// For the task of a shared engine. It ends with no way back to root.
Result<> enter_confinement(const JobSite& site, const NodeShare& node) {
  {
    const AsRoot as_root;
    if (node.is_virtual && !site.namespaces.empty()) TRY(enter_node(site.namespaces, node.node));
    if (!node.is_virtual && !site.cgroup.empty()) TRY(join_cgroup(site.cgroup));
    if (!node.is_virtual && site.gpu_mask && setns(site.gpu_mask.get(), CLONE_NEWNS) != 0)
      return fail_errno("cannot hide the other GPUs");
  }
  return give_up_root();
}

int become_task(const JobSite& site, TaskSpec& task) {
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  set_program_name("stoker");
  if (task.has_terminal) ioctl(task.fds.front(), TIOCSCTTY, 0);
  const Result<> confined = site.is_confined ? enter_confinement(site, task.node) : Result<>{};
  if (task.cpus.empty() && !task.node.is_virtual) task.cpus = site.cpus;
  if (!task.cpus.empty()) set_affinity(task.cpus);
  // The descriptors must be in place before a limit on their number applies, and limits can be
  // raised only outside the namespaces. So those come along as the last descriptors.
  const std::size_t own_fds = task.fds.size();
  task.environment.unset(kVirtualNodeVariable);
  if (task.node.is_virtual) {
    task.environment.set(kVirtualNodeVariable, 1);
    if (!site.is_confined) std::ranges::copy(numbers_of(site.namespaces), std::back_inserter(task.fds));
    hide_gpus(task.environment, site.variables_to_hide);
  }
  arrange_descriptors(task.fds);
  if (!confined) return complain(confined.error());
  if (!task.inheritance.adopt())
    remark("warning: the job could not be given all its submitter's limits and priority");
  if (task.fds.size() > own_fds) {
    std::vector<Fd> namespaces;
    for (std::size_t fd = own_fds; fd < task.fds.size(); ++fd) namespaces.emplace_back(static_cast<int>(fd));
    if (const auto entered = enter_node(namespaces, task.node.node); !entered)
      return complain(entered.error());
  }

  // A step keeps the TMPDIR that its script has chosen since.
  if (!site.scratch.empty() && task.environment.get("LOCAL_SCRATCH") != site.scratch) {
    for (const char* name : {"LOCAL_SCRATCH", "TMPDIR"}) task.environment.set(name, site.scratch);
  }
  if (chdir(task.work_dir.c_str()) == 0) {
    task.environment.set("PWD", task.work_dir);
  } else {
    complain(fail("couldn't chdir to `{}': {}: going to /tmp instead", task.work_dir, std::strerror(errno))
                 .error());
    std::ignore = chdir("/tmp");
  }
  task.environment.set("SLURM_TASK_PID", getpid());
  task.environment.set(kJobMarker, site.journal_path);
  const int error_number = exec_command(task.argv, task.environment);
  return complain(
      fail("execve(): {}", task.argv.front()).because(error_number).exit_code(error_number).error());
}

bool is_login_shell(std::string_view interpreter, std::string_view flags) {
  const bool has_letter =
      flags.starts_with('-') && !flags.starts_with("--") && contains(flags, 'l') && !contains(flags, ' ');
  return contains(Strings{"bash", "sh", "dash", "ksh"}, base_name(interpreter)) &&
         (has_letter || flags == "--login");
}

}  // namespace

Environment unmarked_environment() {
  Environment environment = Environment::current();
  environment.unset(kJobMarker);
  return environment;
}

std::string_view cause_suffix(JobState why) {
  switch (why) {
    case JobState::Timeout: return " DUE TO TIME LIMIT";
    case JobState::Requeued: return " DUE TO JOB REQUEUE";
    case JobState::Preempted: return " DUE TO PREEMPTION";
    case JobState::OutOfMemory: return " DUE TO MEMORY LIMIT";
    default: return "";
  }
}

Result<pid_t> start_task_in_place(const JobSite& site, TaskSpec task) {
  if (site.is_confined) return start_task(site, std::move(task));
  constexpr std::size_t kStackBytes = 512 << 10;
  alignas(std::max_align_t) static std::array<char, kStackBytes> stack;
  std::pair<const JobSite*, TaskSpec*> errand{&site, &task};
  const auto body = [](void* given) {
    const auto& [where, what] = *static_cast<decltype(errand)*>(given);
    return become_task(*where, *what);
  };
  char** const own_variables = environ;
  const pid_t child = clone(body, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &errand);
  if (child < 0) return fail_errno("cannot start a process");
  environ = own_variables;
  return child;
}

Result<pid_t> start_task(const JobSite& site, TaskSpec task) {
  return fork_child([&] { return become_task(site, task); });
}

Strings batch_command(std::string_view first_line, const std::string& script_path, const Strings& arguments,
                      const std::string& commands_folder) {
  const std::string_view line = trim(first_line.substr(std::min<std::size_t>(2, first_line.size())));
  const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
  const std::string_view interpreter = line.empty() ? "/bin/sh" : line.substr(0, blank);
  const std::string_view flags = trim(line.substr(blank));
  Strings argv{std::string{interpreter}};
  // /etc/profile sets PATH afresh, and srun would be lost. So one shell logs in, and hands over to another.
  if (is_login_shell(interpreter, flags)) {
    const std::string other_flags =
        flags == "--login" || flags == "-l" ? "" : shell_quote(replace_all(flags, "l", "")) + " ";
    argv.insert(argv.end(),
                {"-l", "-c",
                 fmt::format(R"(PATH={}:$PATH; exec {} {}"$0" "$@")", shell_quote(commands_folder),
                             shell_quote(interpreter), other_flags)});
  } else if (!flags.empty()) {
    argv.emplace_back(flags);
  }
  argv.push_back(script_path);
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

}  // namespace stoker
