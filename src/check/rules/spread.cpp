// Too many launchers on a node, or none on most.
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

// The processes that one copy of the launcher starts, if it says.
std::optional<std::int64_t> forked_by(const Launcher& launcher) {
  if (launcher.per_node) return launcher.per_node->number();
  if (launcher.kind == Launcher::Kind::Torchrun && !launcher.has_hidden_options) return 1;
  const auto total = launcher.total ? launcher.total->number() : std::nullopt;
  const auto nodes = launcher.nodes ? launcher.nodes->number() : 1;
  return total && nodes > 0 ? std::optional{*total / *nodes} : std::nullopt;
}

bool has_gpus_of_its_own(const Action& action) {
  const auto is_by_rank = [&](std::string_view name) {
    const shell::Variable* variable = action.variable(name);
    return variable != nullptr &&
           (variable->items[0].has(shell::kTaskRank) || !variable->items[0].is_known());
  };
  return action.step()->shape.gpus_per_task || action.step()->options.gpu_binding ||
         is_by_rank("CUDA_VISIBLE_DEVICES") || is_by_rank("ROCR_VISIBLE_DEVICES") ||
         is_by_rank("HIP_VISIBLE_DEVICES");
}

void check_launcher_per_task(const Script& script, const Action& action, Findings& found) {
  const Launcher& launcher = *action.forking_launcher();
  const Step& step = *action.step();
  const Shape& shape = step.shape;
  // A task may choose whether it is the one.
  if (action.call.circumstances.is_conditional && !step.is_conditional) return;
  const auto nodes = launcher.nodes ? launcher.nodes->number() : std::nullopt;
  const bool outnumber_nodes =
      !shape.nodes && shape.tasks > 1 && (launcher.standalone || (nodes && shape.tasks > nodes));
  if (shape.tasks_per_node <= 1 && !outnumber_nodes) return;

  const auto each = forked_by(launcher);
  const bool are_apart = launcher.standalone || nodes == 1 || nodes == shape.tasks || !launcher.nodes;
  const bool has_room = each.value_or(1) <= shape.gpus_per_task.value_or(kNoLimit);
  if (are_apart && has_room && (has_gpus_of_its_own(action) || script.job.has("gpu-bind"))) return;
  if (each == 1 && (nodes == shape.tasks || !shape.has_gpus)) return;

  const bool forks = each > 1 || launcher.multi_gpu || (nodes > 1 && nodes < shape.tasks) ||
                     (launcher.per_node && is_listed("gpu auto", launcher.per_node->value.text()));
  const int copies = shape.tasks_per_node.value_or(shape.tasks.value_or(0));
  const std::string_view where = shape.tasks_per_node ? " on each node" : "";
  found
      .add(action.at_most(forks ? Level::Error : Level::Warning), "launcher-per-task", action.span(),
           "srun starts {} once for each of the {} tasks{}, and each copy starts {}: {}", launcher.name,
           copies, where, each ? counted(*each, "worker") : "its own workers",
           launcher.standalone ? "they train side by side on the same GPUs"
                               : "they fight over the GPUs and the port")
      .advise("Run one task per node: --ntasks-per-node=1, with all the node's CPUs in --cpus-per-task{}.",
              script.job.asked().cpus_per_task && shape.tasks_per_node
                  ? fmt::format("={}", std::int64_t{copies} * *script.job.asked().cpus_per_task)
                  : "");
}

void check_launch_under_srun(const Action& action, Findings& found) {
  const Step& step = *action.step();
  const Shape& shape = step.shape;
  const bool has_siblings = shape.tasks > 1 || shape.tasks_per_node > 1 || shape.nodes > 1;
  // With a terminal, only the first task has one, and launch lets that go on.
  if (!has_siblings || find_option(step.written, "pty") != nullptr) return;
  Draft draft = found
                    .add(action.at_most(Level::Error), "launcher-per-task", action.span(),
                         "srun starts stoker launch once for each task, and launch refuses that, since each "
                         "copy would start every rank")
                    .advise("Leave srun out; launch calls it.");
  if (step.written.empty() && step.span.end + 1 == action.span().begin &&
      step.span.begin == action.call.span.begin)
    draft.repair({step.span.begin, action.span().begin}, "");
}

// It may start work elsewhere in a way that cannot be seen.
bool may_spread(const Action& action) {
  if (!action.is_work) return false;
  if (action.step() != nullptr)
    return action.step()->shape.nodes != 1 || action.call.circumstances.in_loop ||
           action.call.circumstances.in_background;
  if (const Launcher* launcher = action.forking_launcher())
    return launcher->hostfile ||
           (launcher->kind == Launcher::Kind::DeepSpeed && launcher->has_hidden_options);
  const std::string_view path = action.call.words[0].text();
  const bool is_binary = path.starts_with("./") && !contains(action.program(), '.');
  return !is_python(action.program()) && !is_binary;
}

void check_idle_nodes(const Script& script, Findings& found) {
  const std::vector<Action>& actions = script.trace.actions;
  const int nodes = script.job.shape.nodes.value_or(1);
  if (nodes == 1 || !script.trace.is_whole) return;
  const bool has_reach = std::ranges::any_of(actions, may_spread);
  const auto starts_peers = [](const Action& action) {
    return may_spread(action) &&
           (action.step() == nullptr || action.forking_launcher() != nullptr || !action.launcher);
  };
  const bool has_peers = std::ranges::any_of(actions, starts_peers);
  const Action* main = nullptr;
  for (const Action& action : actions) {
    if (!action.is_work || action.step() != nullptr || action.call.circumstances.is_captured) continue;
    if (main == nullptr || action.launcher || !main->launcher) main = &action;
    const std::optional<Launcher>& launcher = action.launcher;
    const auto awaited = launcher && launcher->nodes ? launcher->nodes->number() : std::nullopt;
    if (awaited <= 1 || has_peers) continue;
    const bool may_use_ssh = launcher->kind == Launcher::Kind::DeepSpeed || launcher->config ||
                             action.mentions("deepspeed_multinode");
    found
        .add(action.at_most(launcher->forks() && !may_use_ssh ? Level::Error : Level::Warning), "idle-nodes",
             action.span(),
             "{} expects {} nodes, but without srun it runs only on the first node, and waits for the others "
             "until it times out",
             launcher->name, *awaited)
        .advise("Put srun before it{}.",
                launcher->kind == Launcher::Kind::DeepSpeed ? ", or give it a --hostfile" : "");
    return;
  }
  if (main == nullptr || has_reach) return;
  const bool is_deepspeed = main->launcher && main->launcher->kind == Launcher::Kind::DeepSpeed;
  found
      .add(Level::Warning, "idle-nodes", main->span(),
           "the job has {} nodes, but {} only on the first node, and the other nodes are idle", nodes,
           is_deepspeed ? "without a hostfile deepspeed runs" : "without srun this runs")
      .advise("{}, or ask for one node.",
              is_deepspeed ? "Give it a --hostfile, or use srun with torchrun" : "Put srun before it");
}

}  // namespace

void check_spread(const Script& script, Findings& found) {
  for (const Action& action : script.trace.actions) {
    if (action.step() != nullptr && action.forking_launcher() != nullptr)
      check_launcher_per_task(script, action, found);
    if (action.step() != nullptr && action.program() == "stoker" && spreads(action.call.words))
      check_launch_under_srun(action, found);
  }
  check_idle_nodes(script, found);
}

}  // namespace stoker::checking
