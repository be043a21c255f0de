// The request, set against a cluster and its release of Slurm.
#include "base/files.h"
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

constexpr SlurmRelease kMakesLogFolders{23, 2};
constexpr SlurmRelease kStepsForgetCpus{22, 5};
constexpr SlurmRelease kStepsInheritCpusAgain{23, 11};

// The more particular first: without its partition, many a job would fit.
constexpr std::string_view kSuspects =
    "time mem mem-per-cpu mem-per-gpu constraint nodelist licenses reservation gres gpus gpus-per-node "
    "gpus-per-task cpus-per-task cpus-per-gpu ntasks-per-node ntasks nodes tmp exclude qos account partition";

// The directive without which the job would run, or else one that Slurm's words point to.
Span culprit(const Job& job, const Error& refusal) {
  const std::string said = lower(refusal.message);
  for (const bool by_trial : {true, false}) {
    for (const std::string& name : words(kSuspects)) {
      if (job.directive(name) == nullptr) continue;
      if (by_trial ? job.fits_without(name) : said.find(name) != std::string::npos)
        return job.directive(name)->span;
    }
  }
  return job.place_of({"partition", "nodes", "gres", "gpus-per-node", "gpus"});
}

void check_admission(const Script& script, Findings& found) {
  const Job& job = script.job;
  if (!job.admission || job.given) return;
  const Result<Admission>& verdict = *job.admission;
  const Error refusal = verdict ? hopeless_error(*verdict) : verdict.error();
  const Cluster& cluster = *script.subject.cluster;
  // A filter may send it elsewhere, and a reservation may lift the limits.
  const bool may_be_excused = cluster.habits.filters_jobs || (cluster.release && job.has("reservation"));
  const bool may_pass = verdict && verdict->obstacle == Reason::PartitionDown;
  found
      .add(may_be_excused ? Level::Hint
           : may_pass     ? Level::Warning
                          : Level::Error,
           "does-not-fit", culprit(job, refusal), "cluster {} {}{}: {}", cluster.name,
           verdict ? "would let this job wait for ever" : "refuses this job",
           may_be_excused ? ", unless the site makes an exception" : "", refusal.message)
      .advise("{}", replace_all(refusal.advice, "\n", " "));
}

void check_time_limit(const Script& script, Findings& found) {
  const Job& job = script.job;
  if (job.has("time") || job.doubts.contains(kAnyOption) || (job.admission && !job.given)) return;
  if (job.given && (*job.admission)->time_limit != kUnlimitedTime) return;
  found
      .add(job.given && job.shape.has_gpus ? Level::Warning : Level::Hint, "no-time-limit",
           job.place_of({"partition"}),
           "the job has no time limit{}, so a hang holds its nodes, and is billed, for ever",
           job.given ? fmt::format(", and partition {} sets none", job.partition()->name)
                     : " unless the partition sets one")
      .advise("Add --time.");
}

void check_log_folders(const Script& script, Findings& found) {
  const Cluster* cluster = script.subject.cluster;
  const auto release = cluster != nullptr ? cluster->release : std::nullopt;
  if (release >= kMakesLogFolders) return;
  for (const std::string_view name : {"output", "error"}) {
    const WrittenOption* option = script.job.directive(name);
    if (option == nullptr || find_expansion(*option) || find_placeholder(option->value->text())) continue;
    const std::string folder = folder_of(option->value->text());
    const bool is_per_job = folder.find("%j") != std::string::npos || folder.find("%A") != std::string::npos;
    const auto& has_folder = script.subject.surroundings.has_folder;
    const std::string& work_dir = script.job.request().work_dir;
    if (!is_per_job && (folder == "." || contains(folder, '%') || !has_folder ||
                        has_folder(work_dir.empty() ? folder : resolve(work_dir, folder)))) {
      continue;
    }
    found
        .add(!release     ? Level::Hint
             : is_per_job ? Level::Error
                          : Level::Warning,
             "log-folder", option->value->span_of({0, folder.size()}),
             "the folder {} does not exist when the job starts, and {} then fails the job at once, without a "
             "log",
             folder, release ? "this cluster's Slurm" : "a Slurm before 23.02")
        .advise("{}",
                is_per_job
                    ? "Keep the job's id out of the directory's name."
                    : fmt::format("Run `mkdir -p {}` before you submit: in the script it comes too late.",
                                  shell_quote(folder)));
    return;
  }
}

void check_cpus(const Script& script, Findings& found) {
  const Job& job = script.job;
  const Shape& shape = job.shape;
  if (!shape.has_gpus || !script.has_work() || job.doubts.contains(kAnyOption)) return;
  const bool asks =
      job.has("cpus-per-task") || job.has("cpus-per-gpu") || job.has("mincpus") || job.has("tres-per-task");
  const bool is_starved =
      job.given ? job.given->cpus <= job.given->gpu_count() * job.nodes().front()->threads_per_core
                : !job.admission && shape.tasks_per_node.value_or(kNoLimit) <=
                                        shape.gpus_per_node.value_or(shape.gpus.value_or(0));
  if (!asks && !job.has_whole_nodes && is_starved) {
    found
        .add(script.given_cluster(Level::Warning), "one-cpu",
             job.place_of({"gres", "gpus-per-node", "gpus", "gpus-per-task"}),
             "the job asks for no CPUs, so each task gets one CPU{}, and loading data starves the GPUs",
             job.given ? "" : " unless the site gives more")
        .advise("Add --cpus-per-task or --cpus-per-gpu.");
  }

  const auto release = script.subject.cluster != nullptr ? script.subject.cluster->release : std::nullopt;
  if (release < kStepsForgetCpus || release >= kStepsInheritCpusAgain || job.asked().cpus_per_task <= 1)
    return;
  for (const Action& action : script.trace.actions) {
    const Step* step = action.step();
    if (step == nullptr || !action.is_work || step->options.request.resources.cpus_per_task ||
        step->doubts.contains(kAnyOption) || step->doubts.contains("cpus-per-task")) {
      continue;
    }
    found
        .add(Level::Warning, "one-cpu", step->span,
             "on Slurm {}.{:02} srun does not inherit --cpus-per-task, so each task may be bound to one CPU",
             release->year, release->month)
        .advise("Add --cpus-per-task=$SLURM_CPUS_PER_TASK here, or export SRUN_CPUS_PER_TASK.");
  }
}

void check_threads(const Job& job, Findings& found) {
  if (!job.given || job.has_whole_nodes || !job.asked().cpus_per_task ||
      job.nodes().front()->threads_per_core == 1)
    return;
  const int asked = (*job.admission)->requested.cpus;
  if (job.given->cpus < 2 * asked) return;
  found
      .add(Level::Hint, "billed-threads", job.place_of({"threads-per-core", "hint", "cpus-per-task"}),
           "the job asks for {} and is billed for {}, since every thread of its cores counts",
           counted(asked, "CPU"), job.given->cpus)
      .advise("Allow for that in your budget, or use both threads of each core.");
}

}  // namespace

void check_fit(const Script& script, Findings& found) {
  if (script.job.is_unknown) return;
  check_admission(script, found);
  check_time_limit(script, found);
  check_log_folders(script, found);
  check_cpus(script, found);
  check_threads(script.job, found);
}

}  // namespace stoker::checking
