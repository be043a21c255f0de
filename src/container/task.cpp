#include "container/task.h"

#include <sys/mman.h>
#include <sys/mount.h>

#include "base/console.h"
#include "base/process.h"
#include "base/socket.h"
#include "container/furnishing.h"
#include "container/image_files.h"
#include "container/namespaces.h"
#include "container/programs.h"
#include "container/running.h"

namespace stoker::container {
namespace {

class Task {
 public:
  Task(const Arrival& arrival, GpuFinder ask_driver)
      : seat_(arrival.seat),
        request_(arrival.request),
        script_(arrival.script),
        socket_(seat_.socket),
        resident_(as_resident(std::string{base_name(seat_.rootfs)})),
        furnishing_{seat_.rootfs, choose_gpus(ask_driver), request_.is_root == true,
                    request_.mounts_home == true, seat_.home} {}

  // Returns the environment to go on with, or nothing when the node's first task has failed, and said why.
  Result<std::optional<Environment>> move_in() {
    const Environment job = Environment::current();
    Environment environment = task_environment(
        job, read_environment_file(furnishing_.image_file("/etc/environment"), job), request_.kept_variables);
    furnishing_.adjust(environment);
    if (const auto home = job.get("HOME"); home && contains(request_.kept_variables, "HOME"))
      environment.set("HOME", *home);
    const std::optional<EntrypointReport> report = TRY(seat_.is_first ? lead(environment) : follow());
    if (!report) return std::nullopt;
    report->apply_to(environment);
    environment.set("PWD", current_folder().value_or("/"));
    environment.unset("OLDPWD");
    return environment;
  }

 private:
  Result<std::optional<EntrypointReport>> lead(const Environment& environment) {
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
    EntrypointReport report =
        runs_entrypoint ? TRY(run_entrypoint(environment, request_.logs_entrypoint)) : EntrypointReport{};
    TRY(enter_workdir(report));
    if (started) Fd{openat(started.get(), "started", O_WRONLY | O_CREAT | O_CLOEXEC, 0600)}.close();

    const Fd& letter = namespaces.emplace_back(memfd_create("report", MFD_CLOEXEC));
    TRY(write_all(letter.get(), report.text));
    for (int other = 0; other < seat_.others; ++other) send_some(socket_.get(), "+", numbers_of(namespaces));
    return report;
  }

  Result<std::optional<EntrypointReport>> follow() {
    std::string sign;
    std::vector<Fd> namespaces;
    if (receive_some(socket_.get(), sign, namespaces) <= 0 || namespaces.empty()) return std::nullopt;
    // Opened afresh, since the others share its position.
    EntrypointReport report{TRY(read_file(fmt::format("/proc/self/fd/{}", namespaces.back().get())))};
    namespaces.pop_back();
    sign_in(settings_, resident_);
    TRY(join_container(namespaces));
    TRY(enter_workdir(report));
    return report;
  }

  Result<> enter_workdir(const EntrypointReport& report) const {
    if (chdir(report.folder().value_or(images_workdir_).c_str()) != 0) std::ignore = chdir("/");
    if (request_.workdir.empty() || chdir(request_.workdir.c_str()) == 0) return {};
    return fail_errno("--container-workdir: cannot enter {}", request_.workdir)
        .advise("Name a folder of the image, or mount one there with --container-mounts.");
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
    if (request_.is_writable == true)
      blueprint.writes = !request_.name.empty()  ? Writes::InPlace
                         : request_.save.empty() ? Writes::ToScratch
                                                 : Writes::ToCopy;
    std::ranges::move(TRY(read_user_mounts(request_.mounts)), std::back_inserter(blueprint.mounts));
    if (!script_.empty())
      blueprint.mounts.push_back({.source = script_, .target = script_, .flags = MS_RDONLY});
    return blueprint;
  }

  const Seat& seat_;
  const ContainerRequest& request_;
  const std::string& script_;
  Fd socket_;
  EnrootSettings settings_{.cache = seat_.cache};
  Resident resident_;
  Furnishing furnishing_;
  std::string images_workdir_ = workdir_in(furnishing_.image_file("/etc/rc"));
};

}  // namespace

Result<int> enter(const Arrival& arrival, GpuFinder ask_driver) {
  const std::optional<Environment> environment = TRY(Task{arrival, ask_driver}.move_in());
  if (!environment) return 1;
  return become(arrival.command, *environment);
}

}  // namespace stoker::container
