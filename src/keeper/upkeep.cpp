#include "keeper/upkeep.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/identity.h"
#include "base/privilege.h"
#include "base/subprocess.h"
#include "slurm/hostlist.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

constexpr std::size_t kLongestComplaint = 120;

// In Slurm's order, which is backwards. A pattern may match nothing; a plain name must exist.
Strings programs_named_by(const std::string& pattern) {
  glob_t found{};
  if (glob(pattern.c_str(), GLOB_NOMAGIC, nullptr, &found) != 0) return {};
  Strings programs{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  globfree(&found);
  std::ranges::reverse(programs);
  return programs;
}

// A site's slurm.conf names scripts that are meant for its own nodes, and may end all of a user's processes.
bool is_meant_for_virtual_nodes(const std::string& program) {
  struct stat status {};
  return stat(program.c_str(), &status) == 0 && status.st_uid == geteuid();
}

// Nothing in it comes from the submitter's environment.
Environment hook_variables(const JobRecord& job, const NodeShare& share, std::string_view context) {
  Environment environment{{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}};
  set_identity_variables(environment, job);
  environment.set("SLURM_SCRIPT_CONTEXT", context);
  environment.set("SLURMD_NODENAME", share.node);
  environment.set("SLURM_UID", job.uid);
  environment.set("SLURM_JOB_NODELIST", fold_hostlist(node_names(job.allocation)));
  environment.set("SLURM_JOB_WORK_DIR", job.request.work_dir);
  environment.set("SLURM_JOB_RESTART_COUNT", job.restarts);
  if (share.gpus.empty()) return environment;
  std::vector<int> positions;
  std::vector<int> indices;
  for (const HeldGpu& held : share.gpus) {
    positions.push_back(held.position);
    indices.push_back(held.gpu.visible_index);
  }
  environment.set("SLURM_JOB_GPUS", join(positions, ","));
  const bool is_cuda = (share.gpus.front().gpu.variables & kCudaVariable) != 0;
  environment.set(is_cuda ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES", join(indices, ","));
  return environment;
}

std::string describe_failure(const std::string& program, const Answer& answer) {
  if (answer.timed_out) return program + " outlasted PrologEpilogTimeout";
  const Strings said = words(answer.errors, "\n");
  return fmt::format("{} exited with {}{}", program, answer.exit.shell_code(),
                     said.empty() ? "" : ": " + printable(said.back().substr(0, kLongestComplaint)));
}

std::optional<HookFailure> run_hook(std::string_view name, const std::string& pattern, Seconds patience,
                                    const JobRecord& job, std::optional<ExitStatus> exit) {
  for (const std::string& program : pattern.empty() ? Strings{} : programs_named_by(pattern)) {
    for (const NodeShare& share : job.allocation) {
      if (share.is_virtual && !is_meant_for_virtual_nodes(program)) continue;
      Environment environment = hook_variables(job, share, lower(name) + "_slurmd");
      if (exit) {
        environment.set("SLURM_JOB_EXIT_CODE", W_EXITCODE(exit->code, exit->signal));
        environment.set("SLURM_JOB_EXIT_CODE2", fmt::format("{}:{}", exit->code, exit->signal));
      }
      const auto answer = run_program({{program}, std::move(environment), patience});
      if (answer && answer->exit.succeeded() && !answer->timed_out) continue;
      return HookFailure{share.node,
                         fmt::format("{} error in job {}: {}", name, job.id,
                                     answer ? describe_failure(program, *answer) : answer.error().message)};
    }
  }
  return std::nullopt;
}

// Folders that the job made read-only too, but nothing that is mounted there.
void empty_folder(const std::string& path, dev_t device) {
  chmod(path.c_str(), S_IRWXU);
  for (const std::string& name : list_folder(path)) {
    const std::string entry = resolve(path, name);
    struct stat status {};
    if (lstat(entry.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode) && status.st_dev == device) empty_folder(entry, device);
    std::ignore = std::remove(entry.c_str());
  }
}

}  // namespace

std::optional<HookFailure> run_prolog(const Upkeep& upkeep, const JobRecord& job) {
  return run_hook("Prolog", upkeep.prolog, upkeep.patience, job, std::nullopt);
}

std::optional<HookFailure> run_epilog(const Upkeep& upkeep, const JobRecord& job, ExitStatus exit) {
  return run_hook("Epilog", upkeep.epilog, upkeep.patience, job, exit);
}

std::string scratch_of(const Upkeep& upkeep, JobId job) {
  return upkeep.scratch.empty() ? "" : resolve(upkeep.scratch, std::to_string(job));
}

Result<> make_scratch(const std::string& path, const JobRecord& job) {
  TRY(make_folders(folder_of(path), 0755));
  struct stat status {};
  if (mkdir(path.c_str(), S_IRWXU) == 0) {
    if (geteuid() != job.uid && lchown(path.c_str(), job.uid, job.gid) != 0)
      return fail_errno("cannot give the scratch folder {} to {}", path, user_name(job.uid));
  } else if (const int error_number = errno;
             lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != job.uid) {
    return fail("cannot make the scratch folder {}", path).because(error_number);
  }
  return {};
}

void remove_scratch(const std::string& path, const JobRecord& job) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != job.uid) return;
  if (geteuid() != job.uid && !act_as({job.uid, job.gid})) return;
  empty_folder(path, status.st_dev);
  AsRoot::return_to_root();
  rmdir(path.c_str());
}

}  // namespace stoker
