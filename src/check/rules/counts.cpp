// Numbers that differ from the allocation, or are no numbers.
#include "base/arithmetic.h"
#include "check/job_variables.h"
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

constexpr shell::Traits kDoubtfulCount = shell::kSlurmCount | shell::kUnset | shell::kNotExported;

std::string better_than(std::string_view variable) {
  if (variable.starts_with("SLURM_GPUS")) return "Use SLURM_GPUS_ON_NODE, which is always a plain number.";
  if (variable == "SLURM_TASKS_PER_NODE") return "Use SLURM_NTASKS_PER_NODE, with --ntasks-per-node.";
  if (variable == "SLURM_JOB_CPUS_PER_NODE") return "Use SLURM_CPUS_ON_NODE.";
  const std::string option =
      variable == "SLURM_NPROCS" ? "ntasks" : replace_all(lower(variable.substr(6)), "_", "-");
  return fmt::format("Add --{} to the request, or give a default: ${{{}:-1}}.", option, variable);
}

void check_number(const Script& script, const shell::Value& value, Level most, Findings& found) {
  if (value.has(shell::kSlurmCount)) {
    const shell::Source& source = value.source_of(shell::kSlurmCount);
    found
        .add(most, "not-a-number", source.span, "{} is {} in this job, which is not a number",
             source.variable, job_variable(script.job, nullptr, source.variable, {}).shown())
        .advise("{}", better_than(source.variable));
  } else if (value.has(shell::kUnset)) {
    const shell::Source& source = value.source_of(shell::kUnset);
    found
        .add(std::min(most, Level::Warning), "not-a-number", source.span,
             "{} is not set unless the job asks for it, so this is empty where a number is needed",
             source.variable)
        .advise("{}", better_than(source.variable));
  } else if (value.has(shell::kNotExported)) {
    found
        .add(Level::Warning, "not-a-number", value.span(),
             "this variable is not exported, so it is empty in the shell that reads it")
        .advise("Export it where it is set.");
  }
}

bool names_count(std::string_view flag) {
  const std::string name = replace_all(lower(flag), "_", "-");
  return std::ranges::any_of(words(name, "-."), [](const std::string& part) {
    return is_listed(
        "num n np j nproc nprocs ngpu ngpus gpus devices workers threads cpus cores jobs nodes size ntomp",
        part);
  });
}

void check_numbers(const Script& script, Findings& found) {
  for (const auto& [value, is_conditional] : script.trace.counts) {
    check_number(script, value, is_conditional ? Level::Warning : Level::Error, found);
    if (value.has(shell::kMayBeTyped)) {
      const shell::Source& source = value.source_of(shell::kMayBeTyped);
      found
          .add(Level::Hint, "not-a-number", source.span,
               "{} stops being a number once the request names a GPU type, as in a100:4", source.variable)
          .advise("{}", better_than(source.variable));
    }
  }
  for (const Step& step : script.trace.steps) {
    for (const WrittenOption& option : step.written) {
      if (option.value && is_listed("nodes ntasks ntasks-per-node cpus-per-task", option.name))
        check_number(script, *option.value, step.is_conditional ? Level::Warning : Level::Error, found);
    }
  }
  for (const Action& action : script.trace.actions) {
    if (!action.is_work) continue;
    if (const Launcher* launcher = action.forking_launcher()) {
      for (const auto* given : {&launcher->nodes, &launcher->per_node, &launcher->total}) {
        if (*given) check_number(script, (*given)->value, action.at_most(Level::Error), found);
      }
    }
    for (const auto& [name, given] : arguments_of(action.call.words)) {
      if (given.value.has(kDoubtfulCount & ~shell::kNotExported) && names_count(name))
        check_number(script, given.value, Level::Warning, found);
    }
    for (const std::string_view name : {"WORLD_SIZE", "OMP_NUM_THREADS"}) {
      if (const shell::Variable* variable = action.call.exported(name);
          variable != nullptr && action.forking_launcher() == nullptr)
        check_number(script, variable->items[0], Level::Warning, found);
    }
  }
}

// Those that the script leaves visible, if it chooses them itself.
std::optional<int> gpus_seen_by(const Script& script, const Action& action) {
  const Shape& shape = script.shape_of(action);
  const std::optional<int> given = action.step() != nullptr ? shape.visible_gpus()
                                   : shape.gpus_per_node    ? shape.gpus_per_node
                                                            : shape.gpus;
  for (const std::string_view name :
       {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
    const shell::Variable* variable = action.variable(name);
    if (variable == nullptr) continue;
    // srun sets them afresh.
    if (!variable->items[0].is_known() || action.step() != nullptr) return std::nullopt;
    return given ? std::optional{std::min<int>(
                       *given, static_cast<int>(words(variable->items[0].text(), ",").size()))}
                 : std::nullopt;
  }
  return given;
}

bool runs_on_cpus(const Action& action) {
  return action.mentions("gloo") || std::ranges::any_of(action.call.words, [](const shell::Value& word) {
           return is_listed("cpu --cpu --use_cpu --no-cuda --no_cuda", word.text()) ||
                  word.text().ends_with("=cpu");
         });
}

bool drives_several_gpus(const Action& action) {
  return std::ranges::any_of(std::array{"device_map", "device-map", "parallel", "gpus_per", "gpus-per"},
                             [&](const char* sign) { return action.mentions(sign); });
}

void compare_with_gpus(const Script& script, const Action& action, const Given& count, std::int64_t gpus,
                       std::string_view where, Findings& found) {
  const std::int64_t processes = *count.number();
  const Launcher& launcher = *action.launcher;
  const bool is_total = launcher.total.has_value();
  const std::string fix =
      is_total ? fmt::format("{} is the total over all nodes: give $((SLURM_NNODES * SLURM_GPUS_ON_NODE)).",
                             count.name)
               : fmt::format("Write {}=$SLURM_GPUS_ON_NODE, or change the request.", count.name);
  // Each MI250 is two GPUs, and some sites count the cards.
  const bool has_two_dies =
      lower(script.job.asked().gpu_type()).starts_with("mi250") && processes == 2 * gpus;
  if (processes > gpus && !has_two_dies && !runs_on_cpus(action)) {
    found
        .add(action.at_most(script.job.has_whole_nodes ? Level::Warning : Level::Error), "launcher-count",
             count.span,
             "{} starts {} processes for {}{}, and the extra ranks fail with \"invalid device ordinal\"",
             count.shown(), processes, counted(gpus, "GPU"), where)
        .advise("{}", fix);
  } else if (processes < gpus && !action.call.circumstances.in_background) {
    const auto launches = std::ranges::count_if(
        script.trace.actions, [](const Action& other) { return other.forking_launcher() != nullptr; });
    const bool may_be_meant = processes == 1 || launches > 1 || drives_several_gpus(action);
    found
        .add(may_be_meant ? Level::Hint : Level::Warning, "launcher-count", count.span,
             "{} starts {} {} for {} GPUs{}, so the other GPUs are idle", count.shown(), processes,
             processes == 1 ? "process" : "processes", gpus, where)
        .advise("{}", fix);
  }
}

void check_processes(const Script& script, const Action& action, Findings& found) {
  const Launcher& launcher = *action.launcher;
  const Shape& shape = script.shape_of(action);
  const auto seen = gpus_seen_by(script, action);
  if (!seen || (action.step() != nullptr && shape.tasks_per_node > 1)) return;
  // With a total alone, a node may have fewer.
  const bool is_exact = shape.gpus_per_node || shape.gpus_per_task || (launcher.standalone && !shape.nodes);
  const Given* count = launcher.total ? &*launcher.total : launcher.per_node ? &*launcher.per_node : nullptr;
  if (count == nullptr || count->number() < 1) return;
  if (!launcher.total) {
    if (is_exact || count->number() > seen)
      compare_with_gpus(script, action, *count, *seen, " on a node", found);
  } else if (is_exact && shape.nodes && (action.step() != nullptr || shape.nodes == 1)) {
    compare_with_gpus(script, action, *count, times(*seen, *shape.nodes), " in all", found);
  } else if (shape.gpus && count->number() > shape.gpus) {
    compare_with_gpus(script, action, *count, *shape.gpus, " in all", found);
  }
}

void check_nodes(const Script& script, const Action& action, Findings& found) {
  const Launcher& launcher = *action.launcher;
  const Shape& shape = script.shape_of(action);
  if (!shape.nodes || launcher.standalone ||
      (action.step() != nullptr && launcher.forks() && shape.tasks_per_node != 1))
    return;
  const bool has_default =
      !launcher.nodes && launcher.kind == Launcher::Kind::Torchrun && !launcher.has_hidden_options;
  const Given given = launcher.nodes.value_or(Given{"--nnodes", {"1", {}}, action.span()});
  // An elastic range needs its lower end.
  const auto [least, most] = cut(given.value.text(), ':');
  const auto expected = parse_number(least);
  if ((!launcher.nodes && !has_default) || !expected || expected == shape.nodes) return;
  const std::string fix = fmt::format("Write {}=$SLURM_NNODES, or change the request.", given.name);
  // One srun of several may start only some of the peers.
  if (expected > script.job.shape.nodes && script.job.shape.nodes) {
    found
        .add(action.at_most(Level::Error), "launcher-count", given.span,
             "{} waits for {} nodes, but the job has {}, so the ranks never all meet", given.shown(),
             *expected, counted(*script.job.shape.nodes, "node"))
        .advise("{}", fix);
  } else if (expected < shape.nodes && action.step() != nullptr && !most &&
             std::ranges::none_of(action.call.words, [&](const shell::Value& word) {
               return expected == 1 && word.has(shell::kTaskRank);
             })) {
    found
        .add(action.at_most(expected == 1 ? Level::Warning : Level::Error), "launcher-count", given.span,
             "{}{} expects {}, but srun starts it on {} nodes, so {}", has_default ? "the default " : "",
             given.shown(), counted(*expected, "node"), *shape.nodes,
             expected == 1 ? "they do not train together" : "the others find no place")
        .advise("{}", fix);
  }
}

void check_lightning(const Script& script, const Action& action, Findings& found) {
  const auto devices = action.launcher->per_node ? action.launcher->per_node->number() : std::nullopt;
  const Job& job = script.job;
  const bool is_told_otherwise = action.call.variables->contains("SLURM_NTASKS") ||
                                 action.variable("SLURM_JOB_NAME") != nullptr ||
                                 is_listed("bash interactive", job.request().name);
  if (devices < 1 || is_told_otherwise) return;
  const Given& given = *action.launcher->per_node;
  const Shape& shape = script.shape_of(action);
  if (shape.gpus_per_node && devices > shape.gpus_per_node) {
    compare_with_gpus(script, action, given, *shape.gpus_per_node, " on a node", found);
  } else if (action.step() != nullptr && shape.tasks_per_node && shape.tasks_per_node != devices &&
             !shape.gpus_per_task) {
    found
        .add(Level::Warning, "launcher-count", given.span,
             "under Slurm, Lightning needs a task for each device, but {} has {} per node", given.shown(),
             counted(*shape.tasks_per_node, "task"))
        .advise("Ask for --ntasks-per-node={}.", *devices);
  } else if (action.step() == nullptr && devices > 1 && shape.nodes == 1 &&
             (job.asked().tasks || job.asked().tasks_per_node)) {
    found
        .add(Level::Warning, "launcher-count", given.span,
             "in a job that asks for tasks, Lightning starts no ranks itself, so without srun {} gets only "
             "one",
             given.shown())
        .advise("Put srun before it, with --ntasks-per-node={}.", *devices);
  }
}

void check_world_size(const Action& action, Findings& found) {
  const shell::Variable* world = action.call.exported("WORLD_SIZE");
  const shell::Variable* rank = action.call.exported("RANK");
  if (world == nullptr || rank == nullptr || action.step() == nullptr ||
      !rank->items[0].has(shell::kTaskRank))
    return;
  const auto tasks = action.step()->shape.tasks;
  if (!tasks || !world->items[0].number() || world->items[0].number() == tasks) return;
  found
      .add(Level::Warning, "launcher-count", world->span,
           "WORLD_SIZE is {}, but srun starts {}, so the ranks never all meet", world->items[0].text(),
           counted(*tasks, "task"))
      .advise("Set WORLD_SIZE=$SLURM_NTASKS, with one task for each GPU.");
}

}  // namespace

void check_counts(const Script& script, Findings& found) {
  check_numbers(script, found);
  for (const Action& action : script.trace.actions) {
    if (!action.launcher) continue;
    if (action.launcher->kind == Launcher::Kind::Variables) {
      check_world_size(action, found);
      continue;
    }
    check_nodes(script, action, found);
    action.launcher->forks() ? check_processes(script, action, found)
                             : check_lightning(script, action, found);
  }
}

}  // namespace stoker::checking
