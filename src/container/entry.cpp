#include "container/entry.h"

#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <csignal>

#include "base/console.h"
#include "base/process.h"
#include "base/socket.h"
#include "container/furnishing.h"
#include "container/image_files.h"
#include "container/namespaces.h"
#include "container/running.h"

namespace stoker::container {
namespace {

constexpr std::string_view kNul{"\0", 1};

Failure cannot_run(const Strings& command, const Environment& environment) {
  const int error_number = exec_command(command, environment);
  Failure failure = fail("execve(): {}", command.front()).because(error_number).exit_code(error_number);
  if (error_number != ENOENT) return failure;
  return std::move(failure).advise(
      "The container lacks it, or the interpreter that it names. Its working folder is {}, and only what is "
      "mounted comes from outside.",
      current_folder().value_or("unknown"));
}

// What the entrypoint did to its surroundings: the folder, and then the variables that it changed, each ended
// by a NUL.
Result<std::string> run_entrypoint(const Environment& environment, bool shows_output) {
  constexpr int kReportFd = 3;
  const Fd report{memfd_create("entrypoint", MFD_CLOEXEC)};
  const pid_t child = TRY(fork_child([&] {
    arrange_descriptors(
        {-1, shows_output ? STDERR_FILENO : -1, shows_output ? STDERR_FILENO : -1, report.get()});
    const std::string tell =
        fmt::format(R"(printf '%s\000' "$PWD" >&{0}; cat /proc/$$/environ >&{0})", kReportFd);
    return exec_command({"/bin/sh", "/etc/rc", "/bin/sh", "-c", tell}, environment);
  }));
  const ExitStatus exit = wait_for(child);
  lseek(report.get(), 0, SEEK_SET);
  Strings told = words(TRY(read_all(report.get())), kNul);
  if (!exit.succeeded() || told.empty()) {
    return fail("the image's entrypoint ended with status {} and did not run its arguments",
                exit.shell_code())
        .advise("--container-entrypoint-log shows its output, and --no-container-entrypoint skips it.");
  }
  std::erase_if(told, [&](const std::string& entry) { return contains(environment.entries, entry); });
  return join(told, kNul);
}

class Task {
 public:
  Task(const Arrival& arrival, GpuFinder ask_driver)
      : seat_(arrival.seat),
        request_(arrival.request),
        socket_(seat_.socket),
        resident_(as_resident(std::string{base_name(seat_.rootfs)})),
        furnishing_{seat_.rootfs, choose_gpus(ask_driver), request_.is_root.value_or(settings_.is_root),
                    request_.mounts_home.value_or(settings_.mounts_home)} {}

  // Returns the environment to go on with, or nothing when the node's first task has failed, and said why.
  Result<std::optional<Environment>> move_in() {
    const Environment job = Environment::current();
    Environment environment = task_environment(
        job, read_environment_file(furnishing_.image_file("/etc/environment"), job), request_.kept_variables);
    furnishing_.adjust(environment);
    std::string workdir = workdir_in(furnishing_.image_file("/etc/rc"));
    const std::optional<std::string> report = TRY(seat_.is_first ? lead(environment) : follow());
    if (!report) return std::nullopt;

    const Strings changes = words(*report, kNul);
    for (const std::string& change : changes) {
      const auto [name, value] = cut(change, '=');
      if (&change == changes.data()) workdir = change;
      if (&change != changes.data()) environment.set(name, value.value_or(""));
    }
    if (chdir(workdir.c_str()) != 0) std::ignore = chdir("/");
    if (!request_.workdir.empty() && chdir(request_.workdir.c_str()) != 0)
      return fail_errno("--container-workdir: cannot enter {}", request_.workdir)
          .advise("Name a folder of the image, or mount one there with --container-mounts.");
    environment.set("PWD", current_folder().value_or("/"));
    environment.unset("OLDPWD");
    return environment;
  }

 private:
  Result<std::optional<std::string>> lead(const Environment& environment) {
    std::vector<Fd> namespaces = TRY(find_running());
    const bool is_new = namespaces.empty();
    sign_in(settings_, resident_);
    Fd started;
    if (is_new) {
      const Blueprint blueprint = TRY(draw());
      started = TRY(open_scratch());
      namespaces = TRY(build_container(blueprint));
    } else {
      if (!request_.mounts.empty())
        remark("ignoring --container-mounts, since the container is running already");
      started = TRY(open_scratch());
      TRY(join_container(namespaces));
    }
    const bool runs_entrypoint = is_new && request_.runs_entrypoint == true && exists("/etc/rc");
    const std::string report =
        runs_entrypoint ? TRY(run_entrypoint(environment, request_.logs_entrypoint)) : "";
    if (started) Fd{openat(started.get(), "started", O_WRONLY | O_CREAT | O_CLOEXEC, 0600)}.close();

    const Fd& letter = namespaces.emplace_back(memfd_create("report", MFD_CLOEXEC));
    TRY(write_all(letter.get(), report));
    for (int other = 0; other < seat_.others; ++other) send_some(socket_.get(), "+", numbers_of(namespaces));
    return report;
  }

  Result<std::optional<std::string>> follow() {
    std::string sign;
    std::vector<Fd> namespaces;
    if (receive_some(socket_.get(), sign, namespaces) <= 0 || namespaces.empty()) return std::nullopt;
    // Opened afresh, since the others share its position.
    std::string report = TRY(read_file(fmt::format("/proc/self/fd/{}", namespaces.back().get())));
    namespaces.pop_back();
    sign_in(settings_, resident_);
    TRY(join_container(namespaces));
    return report;
  }

  Result<Fd> open_scratch() const {
    if (seat_.scratch.empty()) return Fd{};
    TRY(make_folders(seat_.scratch));
    return open_file(seat_.scratch, O_RDONLY | O_DIRECTORY);
  }

  // Another job's has that job's GPUs, so it is joined only when that is asked for.
  Result<std::vector<Fd>> find_running() const {
    using Mode = ContainerRequest::Mode;
    const bool may_join = !request_.name.empty() && request_.mode != Mode::NoExec;
    for (const Resident& other : residents_of(settings_, resident_.container)) {
      if (!may_join || other.node != resident_.node ||
          (other.job != resident_.job && request_.mode != Mode::Exec))
        continue;
      // It signs in before it enters.
      if (!is_inside(other.process.pid)) continue;
      if (auto namespaces = namespaces_of(other.process.pid)) return namespaces;
    }
    if (request_.mode != Mode::Exec) return std::vector<Fd>{};
    return fail("container {} is not running on {}", request_.name, resident_.node)
        .advise("Leave out :exec to start it.");
  }

  static bool is_inside(pid_t process) {
    return read_link(fmt::format("/proc/{}/exe", process)) != own_executable();
  }

  Result<Blueprint> draw() const {
    using Writes = Blueprint::Writes;
    Blueprint blueprint{.rootfs = seat_.rootfs,
                        .scratch = seat_.scratch,
                        .stage = resolve(settings_.cache, "stage"),
                        .mounts = furnishing_.mounts(),
                        .is_root = furnishing_.is_root,
                        .unshared = request_.unshared};
    if (request_.is_writable.value_or(settings_.is_writable))
      blueprint.writes = !request_.name.empty()  ? Writes::InPlace
                         : request_.save.empty() ? Writes::ToScratch
                                                 : Writes::ToCopy;
    std::ranges::move(TRY(read_user_mounts(request_.mounts)), std::back_inserter(blueprint.mounts));
    return blueprint;
  }

  const Seat& seat_;
  const ContainerRequest& request_;
  Fd socket_;
  EnrootSettings settings_ = EnrootSettings::current();
  Resident resident_;
  Furnishing furnishing_;
};

// The keeper's signals to a whole step reach the child too. One for the batch shell alone is queued, to tell
// it apart.
ExitStatus stand_by(pid_t child, const sigset_t& blocked) {
  while (true) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) == child) return ExitStatus::from_wait(status);
    siginfo_t caught{};
    const bool has_signal = sigwaitinfo(&blocked, &caught) > 0 && caught.si_signo != SIGCHLD;
    if (has_signal && (caught.si_code == SI_QUEUE || caught.si_pid != getppid()))
      kill(child, caught.si_signo);
  }
}

}  // namespace

Result<int> enter(const Arrival& arrival, GpuFinder ask_driver) {
  const std::optional<Environment> environment = TRY(Task{arrival, ask_driver}.move_in());
  if (!environment) return 1;
  return cannot_run(arrival.command, *environment);
}

Result<int> enter_as_batch(const std::string& script, const Strings& command, GpuFinder ask_driver) {
  ContainerRequest request =
      TRY(read_container_request(container_settings_from(Environment::current(), true)));
  const StepContainers containers = TRY(StepContainers::prepare(request));
  request.mounts.push_back(fmt::format("{0}:{0}:ro", script));
  const Arrival arrival{containers.seat_on(0), std::move(request), command};
  if (!containers.has_aftercare()) return enter(arrival, ask_driver);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t child = TRY(fork_child([&] {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    const auto status = enter(arrival, ask_driver);
    return status ? *status : complain(status.error());
  }));
  const ExitStatus exit = stand_by(child, all);
  TRY(containers.finish());
  return exit.shell_code();
}

Result<int> start(const StartOrder& order, GpuFinder ask_driver) {
  using Writes = Blueprint::Writes;
  const ImageStore store{EnrootSettings::current()};
  const EnrootSettings& settings = store.settings();
  const bool is_file =
      !store.has(order.container) && (contains(order.container, '/') || order.container.ends_with(".sqsh"));
  const std::string rootfs = TRY(is_file ? store.unpacked(order.container) : store.rootfs(order.container));
  const Furnishing furnishing{rootfs, choose_gpus(ask_driver), order.is_root || settings.is_root,
                              settings.mounts_home};

  const Environment host = Environment::current();
  Environment environment =
      start_environment(host, read_environment_file(furnishing.image_file("/etc/environment"), host));
  furnishing.adjust(environment);
  for (const std::string& entry : order.variables) {
    const auto [name, given] = cut(entry, '=');
    if (const auto value = given ? given : host.get(name)) environment.set(name, *value);
  }

  Blueprint blueprint{.rootfs = rootfs,
                      .stage = resolve(settings.cache, "stage"),
                      .mounts = furnishing.mounts(),
                      .is_root = furnishing.is_root,
                      .unshared = order.unshared};
  if (order.is_writable || settings.is_writable)
    blueprint.writes = is_file ? Writes::ToMemory : Writes::InPlace;
  std::ranges::move(TRY(read_user_mounts(order.mounts)), std::back_inserter(blueprint.mounts));
  if (!order.rc.empty()) blueprint.mounts.push_back({Mount::Kind::Text, TRY(read_file(order.rc)), "/etc/rc"});
  // It also strikes off those that are gone.
  residents_of(settings, "");
  sign_in(settings, as_resident(std::string{base_name(rootfs)}));
  TRY(build_container(blueprint));

  Strings command = order.command;
  if (exists("/etc/rc") || command.empty()) command.insert(command.begin(), "/bin/sh");
  if (exists("/etc/rc")) command.insert(command.begin() + 1, "/etc/rc");
  return cannot_run(command, environment);
}

}  // namespace stoker::container
