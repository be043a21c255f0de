#include "backend/local.h"

#include "backend/log_file.h"
#include "backend/shell_step.h"
#include "base/process.h"
#include "commands/stand_ins.h"
#include "commands/too_big.h"
#include "engine/access.h"
#include "engine/cluster_source.h"
#include "keeper/virtual_nodes.h"
#include "model/sizes.h"
#include "model/withheld_gpu.h"
#include "sched/rehearsal.h"

namespace stoker {
namespace {

constexpr int kHistoryPage = 500;

Result<Cluster> stage_for(const JobRequest& request, const Rehearsal& rehearsal) {
  if (rehearsal.cluster_folder) return load_virtual_cluster(*rehearsal.cluster_folder);
  return shape_cluster(request, machine_memory(),
                       make_namespaces("/etc/hosts", {}) ? NodeNaming::Names : NodeNaming::Addresses);
}

std::string describe_stage(const Cluster& cluster) {
  constexpr std::string_view kVirtualGpus = " The GPUs are virtual, so CUDA and ROCm calls will fail.";
  const bool has_gpus =
      std::ranges::any_of(cluster.nodes, [](const Node& node) { return !node.gpus.empty(); });
  if (cluster.is_configured())
    return fmt::format("rehearsing on a virtual copy of cluster {}.{}", cluster.name,
                       has_gpus ? kVirtualGpus : "");
  const Node& node = cluster.nodes.front();
  const std::string gpus =
      has_gpus ? ", " + counted(std::ssize(node.gpus), trim(node.gpus.front().type + " GPU")) : "";
  return fmt::format("rehearsing on {} with {}{} and {}{}.{}",
                     counted(std::ssize(cluster.nodes), "virtual node"), counted(node.cpus, "CPU"), gpus,
                     human_memory(node.memory), cluster.nodes.size() > 1 ? " each" : "",
                     has_gpus ? kVirtualGpus : "");
}

}  // namespace

Result<Accepted> LocalBackend::submit(Submission submission, const std::optional<Rehearsal>& rehearsal) {
  const JobRequest request = submission.request;
  Accepted accepted;
  Submit order{.submission = std::move(submission), .if_hopeless = IfHopeless::Refuse};
  if (rehearsal) {
    order.rehearse_on = TRY(stage_for(request, *rehearsal));
    // It fails when another rehearsal is making the same links, or for a reason that submitting will give.
    std::ignore = link_gpu_tools(engine_.home());
    accepted.remarks.push_back(describe_stage(*order.rehearse_on));
    if (Home::locate().is_shared)
      accepted.remarks.emplace_back("a rehearsal is in your own engine: to see it later, give --on own");
  }
  auto submitted = engine_.submit(std::move(order));
  if (!submitted) {
    if (rehearsal || !fits_only_virtual_nodes(request, Clusters::Any)) return Failure{submitted.error()};
    return Failure{submitted.error()}.advise(
        "To try the script on virtual nodes of the size that it asks for, add --rehearse.");
  }
  accepted.id = submitted->id;
  for (const std::string& warning : submitted->warnings) accepted.remarks.push_back("warning: " + warning);
  return accepted;
}

Result<> LocalBackend::cancel(const JobSelector& job) { return control(JobAction::Cancel, job); }

Result<> LocalBackend::hold(const JobSelector& job, bool holds) {
  return control(holds ? JobAction::Hold : JobAction::Release, job);
}

Result<Strings> LocalBackend::shell_command(const AskShell& order) {
  if (own_uid() != 0) TRY(check_owner(order.job, own_uid()));
  if (engine_.home().is_shared == Home::locate().is_shared)
    return shell_step({own_executable(), "srun"}, order);
  return shell_step({"env", fmt::format("STOKER_ON={}", kOwnEngine), own_executable(), "srun"}, order);
}

Result<Overview> LocalBackend::overview(const OverviewQuery& query) {
  Overview overview = TRY(engine_.ask(query));
  for (NodeView& node : overview.nodes) name_gpu_users(node.withheld);
  return overview;
}

Result<std::vector<JobRecord>> LocalBackend::finished(const ListFinished& page) {
  return TRY(engine_.ask(page)).jobs;
}

Result<> LocalBackend::control(JobAction action, const JobSelector& job) {
  Verdicts verdicts = TRY(engine_.ask(ControlJobs{action, {job}}));
  if (verdicts.errors.at(0)) return Failure{*std::move(verdicts.errors[0])};
  return {};
}

Result<std::vector<JobRecord>> LocalBackend::find(JobId id) {
  return TRY(engine_.ask(ListHistory{.ids = {id}})).jobs;
}

Result<std::vector<JobRecord>> LocalBackend::recent(std::optional<int> finished) {
  if (!engine_.home().is_shared) return TRY(engine_.ask(ListHistory{.newest = finished})).jobs;
  std::vector<JobRecord> own = TRY(engine_.ask(ListQueue{.with_finished = false})).jobs;
  std::erase_if(own, [&](const JobRecord& job) { return job.uid != own_uid(); });
  const std::size_t wanted = finished ? own.size() + *finished : own.max_size();
  for (ListFinished page{.most = kHistoryPage}; own.size() < wanted;) {
    std::vector<JobRecord> jobs = TRY(this->finished(page));
    if (jobs.empty()) break;
    page.before = jobs.back().ended;
    for (JobRecord& job : jobs) {
      if (job.uid == own_uid() && own.size() < wanted) own.push_back(std::move(job));
    }
  }
  // One may have ended between the two questions.
  std::ranges::stable_sort(own, {}, &JobRecord::id);
  own.erase(own.begin(), std::unique(own.rbegin(), own.rend(), [](const JobRecord& a, const JobRecord& b) {
                           return a.id == b.id;
                         }).base());
  return own;
}

Result<std::vector<JobRecord>> LocalBackend::runs_since(Time time) {
  std::vector<JobRecord> runs = TRY(engine_.ask(ListHistory{.since = time, .with_earlier_runs = true})).jobs;
  std::erase_if(runs, [](const JobRecord& job) { return !job.started; });
  std::ranges::sort(runs, {}, [](const JobRecord& job) { return std::pair{job.started, job.id}; });
  return runs;
}

Result<bool> LocalBackend::await_change(JobId id, Steady::time_point deadline, int interrupt) {
  if (std::exchange(watched_, id) != id) {
    phase_ = TRY(watcher_.watch({id}));
    return true;
  }
  const Phase phase = TRY(watcher_.await_change(deadline, interrupt));
  return std::exchange(phase_, phase) != phase;
}

Result<Prospects> LocalBackend::prospects(const JobRecord& job) {
  Prospects prospects = TRY(engine_.ask(AskProspects{job}));
  name_gpu_users(prospects.withheld);
  return prospects;
}

Result<std::vector<Budget>> LocalBackend::budgets(const JobRecord& job) {
  if (job.rehearsal != 0) return std::vector<Budget>{};
  const AskBudgets query = budgets_query(job);
  return TRY(engine_.ask(query)).budgets;
}

Result<std::string> LocalBackend::script_of(const JobRecord& job) {
  auto kept = engine_.ask(FetchScript{job.id});
  if (kept) return std::move(kept->text);
  return job.uid == own_uid() ? read_unchanged_script(job) : Failure{kept.error()};
}

Result<LogPiece> LocalBackend::read_log(const JobRecord& job, LogStream stream,
                                        std::optional<std::int64_t> offset) {
  if (own_uid() != 0) TRY(check_owner(job, own_uid()));
  return read_log_file(job, stream, offset);
}

Result<std::string> LocalBackend::read_recording(const JobRecord& job, const std::string& node,
                                                 std::int64_t offset) {
  return read_recording_file(engine_.home().recording(job.id, job.restarts), node, offset);
}

}  // namespace stoker
