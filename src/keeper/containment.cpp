// The keeper's work before the job's first process and after its last, and the limits between.
//
// In a shared engine it starts as root, prepares the job's place, and then acts as the owner. Whatever path
// the job names is therefore opened with the owner's rights.
#include <sys/stat.h>

#include "base/files.h"
#include "base/privilege.h"
#include "keeper/cgroup.h"
#include "keeper/gpu_mask.h"
#include "keeper/keeper.h"
#include "keeper/upkeep.h"
#include "model/sizes.h"

namespace stoker {
namespace {

// The spool is closed to users, since one file there may serve several of them.
Result<std::string> copy_script(const std::string& script, const std::string& folder, const JobRecord& job) {
  TRY(make_folders(folder, 0711));
  std::string copy = folder + "/slurm_script";
  TRY(write_file(copy, TRY(read_file(script)), 0500));
  if (chown(copy.c_str(), job.uid, job.gid) != 0) return fail_errno("cannot hand over {}", copy);
  return copy;
}

}  // namespace

Result<> Keeper::confine(const Confinement& confinement) {
  const auto real = std::ranges::find(job_.allocation, false, &NodeShare::is_virtual);
  if (real != job_.allocation.end()) {
    site_.cpus = real->kernel_cpus;
    site_.cgroup = confinement.cgroup;
    if (!site_.cgroup.empty()) TRY(limit_cgroup(site_.cgroup, *real));
    if (!confinement.hidden_devices.empty()) site_.gpu_mask = TRY(make_gpu_mask(confinement.hidden_devices));
  }
  if (job_.request.is_batch)
    launch_.script_path = TRY(copy_script(launch_.script_path, confinement.folder, job_));
  return act_as(Identity::of(job_.uid, job_.gid, launch_.inheritance.groups));
}

Result<> Keeper::prepare() {
  const Upkeep& upkeep = launch_.upkeep;
  if (launch_.confinement) umask(022);
  site_.scratch = scratch_of(upkeep, job_.id);
  if (!site_.scratch.empty()) TRY(make_scratch(site_.scratch, job_));
  if (auto failure = run_prolog(upkeep, job_)) {
    outcome_.cause = Outcome::Cause::PrologFailed;
    outcome_.troubled_node = failure->node;
    return fail("{}", outcome_.node_trouble = failure->reason);
  }
  if (launch_.confinement) TRY(confine(*launch_.confinement));

  const bool is_all_real = !contains(job_.allocation, true, &NodeShare::is_virtual);
  if ((launch_.confinement || upkeep.ends_over_memory) && (site_.cgroup.empty() || !is_all_real))
    watch_.emplace(totals(job_.allocation).memory * kBytesPerMiB,
                   is_all_real ? site_.cpus : std::vector<int>{});
  return {};
}

void Keeper::watch_limits() {
  if (const auto used = watch_->look(); used && !kill_at_)
    end_for_memory(fmt::format("it used {} of memory, and had {}", human_bytes(*used),
                               human_bytes(watch_->memory_limit())));
}

void Keeper::notice_oom_kill() {
  if (!site_.cgroup.empty() && !kill_at_ && has_run_out_of_memory(site_.cgroup))
    end_for_memory(
        fmt::format("it needed more than its {} of memory", human_memory(totals(job_.allocation).memory)));
}

void Keeper::end_for_memory(std::string explanation) {
  outcome_.cause = Outcome::Cause::OutOfMemory;
  outcome_.explanation = std::move(explanation);
  terminate(JobState::OutOfMemory);
  // The memory is other jobs', so it gets no time to grow further.
  kill_everything();
}

void Keeper::kill_everything() const {
  // A job may have started another user's process through sudo.
  const AsRoot as_root;
  signal_processes(own_descendants(), SIGKILL);
}

void Keeper::tidy_up() {
  AsRoot::return_to_root();
  umask(022);
  if (outcome_.cause != Outcome::Cause::PrologFailed) {
    if (auto failure = run_epilog(launch_.upkeep, job_, outcome_.exit))
      std::tie(outcome_.troubled_node, outcome_.node_trouble) = std::tie(failure->node, failure->reason);
  }
  if (!site_.scratch.empty()) remove_scratch(site_.scratch, job_);
}

}  // namespace stoker
