// Steps that are larger than their job, which srun refuses only once the job has waited its turn.
#include "base/arithmetic.h"
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

// What a job has if it is submitted as it stands.
struct Holdings {
  Shape shape;
  std::optional<int> most_nodes;
  bool are_nodes_certain = false;
  bool are_gpus_certain = false;  // a site may give more than was asked for
};

// A comment shows how to submit it with a size of one's choice.
bool expects_size_later(const Script& script) {
  return std::ranges::any_of(script.texts.script().lines, [](const Line& line) {
    const std::size_t usage =
        trim(line.text).starts_with('#') ? line.text.find("sbatch ") : std::string_view::npos;
    return usage != std::string_view::npos && line.text.find(" -", usage) != std::string_view::npos;
  });
}

std::optional<Holdings> holdings_of(const Script& script) {
  const Job& job = script.job;
  // Without a header, it may be run outside any job, where srun asks for one itself.
  if (job.is_unknown || job.has_doubtful_size() || (script.directives.lines.empty() && !job.is_complete))
    return std::nullopt;
  const Resources& asked = job.asked();
  Holdings held{job_shape(asked, {}, job.is_complete || !expects_size_later(script))};
  held.most_nodes = asked.min_nodes ? asked.max_nodes : held.shape.nodes;
  if (job.given && job.given->nodes > held.most_nodes) return std::nullopt;
  const bool is_filtered = script.subject.cluster != nullptr && script.subject.cluster->habits.filters_jobs;
  held.are_nodes_certain = !is_filtered && (asked.min_nodes || job.shape.nodes == 1);
  held.are_gpus_certain = !is_filtered && job.given && (job.shape.has_gpus || job.is_complete);
  return held;
}

class StepSizer {
 public:
  StepSizer(const Script& script, const Holdings& held, const Step& step, Findings& found)
      : script_(script), job_(script.job), held_(held), step_(step), found_(found) {}

  void check() {
    if (!exceeds_nodes() && !exceeds_gpus()) check_cpus();
  }

 private:
  const Resources& wanted() const { return step_.options.request.resources; }

  const WrittenOption* literal(std::string_view name) const {
    const WrittenOption* option = find_option(step_.written, name);
    return option != nullptr && option->value && option->value->is_known() ? option : nullptr;
  }

  void report(bool is_certain, const WrittenOption& option, const std::string& needs, const std::string& has,
              std::string_view otherwise) {
    found_
        .add(is_certain && !step_.is_conditional ? Level::Error : Level::Warning, "step-size", option.span,
             "this step needs {}, but the job has {}, so srun refuses to start it{}", needs, has,
             is_certain ? "" : otherwise)
        .advise(
            "Ask for as much in the #SBATCH lines, or for less here: a step gets only a part of its job.");
  }

  bool exceeds_nodes() {
    const WrittenOption* option = literal("nodes");
    if (option == nullptr || !held_.most_nodes || wanted().min_nodes <= held_.most_nodes) return false;
    // srun takes no more nodes than it has tasks, and may inherit their number.
    const Resources& asked = job_.asked();
    const bool has_own_tasks = literal("ntasks") != nullptr;
    if (step_.doubts.contains("ntasks") || (has_own_tasks && wanted().tasks <= held_.most_nodes))
      return false;
    const bool may_inherit =
        asked.tasks || asked.tasks_per_node || asked.tasks_per_gpu || asked.gpus_per_task;
    const bool may_shrink = !has_own_tasks && (may_inherit || wanted().tasks) &&
                            (wanted().tasks ? wanted().tasks : held_.shape.tasks) <= held_.most_nodes;
    report(held_.are_nodes_certain && !may_shrink, *option, counted(*wanted().min_nodes, "node"),
           counted(*held_.most_nodes, "node"),
           may_shrink        ? ", or runs it on fewer"
           : asked.min_nodes ? " unless the site gives more"
                             : " unless the job is submitted with more");
    return true;
  }

  bool exceeds_gpus() {
    const Shape& shape = held_.shape;
    // Some sites give whole nodes by a feature.
    if (job_.has_whole_nodes || job_.asked().shards_per_node() > 0 || (job_.has("constraint") && !job_.given))
      return false;
    if (!shape.has_gpus && !job_.is_complete && expects_size_later(script_)) return false;
    const std::optional<int> total = shape.has_gpus ? shape.gpus : 0;
    if (job_.given && total && job_.given->gpu_count() > total) return false;

    const auto exceeds = [&](const WrittenOption* option, std::int64_t needed, std::optional<int> has,
                             bool is_exact, std::string_view where) {
      if (option == nullptr || !has || needed <= *has) return false;
      report(held_.are_gpus_certain && is_exact, *option, counted(needed, "GPU") + std::string{where},
             has == 0 ? "none" : std::to_string(*has), " unless the job is given more");
      return true;
    };
    const auto count = [](const std::optional<GpuCount>& gpus) { return gpus ? gpus->count : 0; };
    const auto& each = job_.asked().gpus_per_node;
    const bool is_total_exact = job_.asked().gpus || !shape.has_gpus || (each && held_.are_nodes_certain);
    const std::int64_t tasks = literal("ntasks") != nullptr ? wanted().tasks.value_or(1) : 1;
    return exceeds(literal(wanted().gpus_from_gres ? "gres" : "gpus-per-node"), count(wanted().gpus_per_node),
                   each ? each->count : total, each || is_total_exact, " on a node") ||
           exceeds(literal("gpus"), count(wanted().gpus), total, is_total_exact, "") ||
           exceeds(literal("gpus-per-task"), times(tasks, count(wanted().gpus_per_task)), total,
                   is_total_exact, "");
  }

  // Never certain: a job's CPUs are rounded up to cores, and grow with its memory and its GPUs.
  void check_cpus() {
    const Resources& asked = job_.asked();
    const WrittenOption* option = literal("ntasks");
    if (option == nullptr || !held_.shape.tasks || wanted().tasks <= held_.shape.tasks) return;
    if (job_.has_whole_nodes || wanted().overcommit || asked.overcommit) return;
    const bool says_cpus = asked.cpus_per_task || ((asked.tasks || asked.tasks_per_node) &&
                                                   !held_.shape.has_gpus && !job_.has("mincpus"));
    if (!job_.given && (!says_cpus || job_.has("constraint"))) return;
    const std::int64_t cpus =
        job_.given ? job_.given->cpus : times(*held_.shape.tasks, asked.cpus_per_task.value_or(1));
    // Releases differ in whether a step inherits the job's --cpus-per-task.
    const int each = literal("cpus-per-task") != nullptr ? wanted().cpus_per_task.value_or(1) : 1;
    const std::int64_t needed = times(*wanted().tasks, each);
    if (needed <= cpus) return;
    report(false, *option, fmt::format("{} for its {} tasks", counted(needed, "CPU"), *wanted().tasks),
           std::to_string(cpus), " unless the job is given more");
  }

  const Script& script_;
  const Job& job_;
  const Holdings& held_;
  const Step& step_;
  Findings& found_;
};

}  // namespace

void check_steps(const Script& script, Findings& found) {
  const auto has_options = [](const Step& step) { return !step.written.empty(); };
  if (std::ranges::none_of(script.trace.steps, has_options)) return;
  const auto held = holdings_of(script);
  if (!held) return;
  const auto is_elsewhere = [](const WrittenOption& option) {
    return is_listed("jobid het-group pack-group clusters no-allocate test-only", option.name);
  };
  for (const Step& step : script.trace.steps) {
    if (!step.doubts.contains(kAnyOption) && !step.is_outside_job &&
        std::ranges::none_of(step.written, is_elsewhere))
      StepSizer{script, *held, step, found}.check();
  }
}

}  // namespace stoker::checking
