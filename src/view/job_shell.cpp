#include "view/job_shell.h"

#include <array>

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "base/process_table.h"
#include "container/devices.h"
#include "container/namespaces.h"
#include "slurm/container_options.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

// These describe our own task, and not the one that we look up.
constexpr std::array kOwnVariables{"TERM",
                                   "SLURM_STEP_ID",
                                   "SLURM_STEPID",
                                   "SLURM_TASK_PID",
                                   "STOKER_JOB",
                                   "CUDA_VISIBLE_DEVICES",
                                   "ROCR_VISIBLE_DEVICES",
                                   "GPU_DEVICE_ORDINAL",
                                   "ZE_AFFINITY_MASK"};
constexpr const char* kShellMark = "STOKER_SHELL";

struct Model {
  ProcessId id;
  Environment environment;
  bool is_in_container = false;
};

std::string about(pid_t process, std::string_view what) { return fmt::format("/proc/{}/{}", process, what); }

// The job's newest program on this node, and of those in a container if there are any.
std::optional<Model> find_model(const Environment& own) {
  std::optional<Model> best;
  for (const Process& process : list_processes()) {
    if (process.is_zombie || process.name.starts_with("stoker") || process.name == "srun") continue;
    Model model{process.id, {words(read_file(about(process.id.pid, "environ")).value_or(""), {"\0", 1})}};
    const auto is_same = [&](std::string_view name) { return model.environment.get(name) == own.get(name); };
    const bool is_ours = is_same("STOKER_JOB") && is_same("SLURM_JOB_ID") && is_same("SLURMD_NODENAME") &&
                         !is_same("SLURM_STEP_ID");
    if (!is_ours || model.environment.get(kShellMark)) continue;
    model.is_in_container = read_link(about(process.id.pid, "ns/mnt")) != read_link("/proc/self/ns/mnt");
    const auto merit = [](const Model& one) {
      return std::tuple{one.is_in_container, one.id.start_ticks, one.id.pid};
    };
    if (!best || merit(model) > merit(*best)) best = std::move(model);
  }
  return best;
}

Environment take_on(const Model& model, const Environment& own) {
  Environment environment = model.environment;
  // They belong to one rank, which has used them.
  std::erase_if(environment.entries, [](const std::string& entry) {
    return entry.starts_with("PMI_") || entry.starts_with("PMIX_");
  });
  for (const char* name : kOwnVariables) {
    environment.unset(name);
    if (const auto value = own.get(name)) environment.set(name, *value);
  }
  if (model.is_in_container)
    container::renumber_gpus(environment, "/dev",
                             container::choose_gpus([] { return container::GpuChoice{}; }));
  return environment;
}

}  // namespace

Result<Strings> shell_command(Backend& backend, const JobRecord& job, const std::string& node,
                              Strings command, bool has_terminal) {
  if (job.state != JobState::Running) {
    return fail("job {} is {}, and only a running job has a shell", format_job_id(job), state_name(job.state))
        .advise("`stoker why {}` says why.",
                job.array && !job.array_task() ? std::to_string(job.named_id()) : format_job_id(job));
  }
  const Strings nodes = node_names(job.allocation);
  const auto position = node.empty() ? 0 : parse_number<std::size_t>(node).value_or(nodes.size());
  if (!contains(nodes, node) && position >= nodes.size())
    return fail("job {} does not run on {}", format_job_id(job), node)
        .advise("Its nodes are {}. A command goes after --.", fold_hostlist(nodes));
  return backend.shell_command(
      {job, contains(nodes, node) ? node : nodes[position], std::move(command), has_terminal});
}

Environment environment_for_shell() {
  Environment environment = Environment::current();
  forget_enclosing_job(environment);
  forget_container(environment);
  return environment;
}

Result<int> become_shell(Strings command) {
  const Environment own = Environment::current();
  if (!own.get("SLURM_JOB_ID"))
    return fail("--inside is for the task that `stoker shell` itself starts").exit_code(kExitMisuse);
  const std::optional<Model> model = find_model(own);
  Environment environment = model ? take_on(*model, own) : own;
  environment.set(kShellMark, 1);
  if (model) {
    const std::string folder = read_link(about(model->id.pid, "cwd")).value_or("/");
    const auto joined =
        !model->is_in_container
            ? Result<>{}
            : container::namespaces_of(model->id.pid).and_then([](const std::vector<Fd>& namespaces) {
                return container::join_container(namespaces);
              });
    if (!joined) remark("warning: the shell is outside the job's container: {}", joined.error().message);
    if (chdir(folder.c_str()) == 0) environment.set("PWD", folder);
  }
  for (const std::string& shell : {std::string{own.get("SHELL").value_or("/bin/bash")},
                                   std::string{"/bin/bash"}, std::string{"/bin/sh"}}) {
    if (command.empty() && access(shell.c_str(), X_OK) == 0) command = {shell};
  }
  if (command.empty()) return fail("the job's container has no shell").advise("Name a command after --.");
  return fail("cannot run {}", command.front())
      .because(exec_command(command, environment))
      .exit_code(kExitNotFound);
}

}  // namespace stoker
