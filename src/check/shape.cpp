#include "check/shape.h"

#include "base/arithmetic.h"

namespace stoker::checking {
namespace {

using Count = std::optional<int>;

Count count_of(const std::optional<GpuCount>& gpus) { return gpus ? Count{gpus->count} : std::nullopt; }
Count product(Count a, Count b) { return a && b ? Count{clamp_to_int(times(*a, *b))} : std::nullopt; }
Count quotient(Count a, Count b) {
  return a && b > 0 ? Count{clamp_to_int(divide_up(*a, *b))} : std::nullopt;
}
Count either(Count a, Count b) { return a ? a : b; }

bool doubts_any(const Doubts& doubts, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return doubts.contains(name); });
}

bool doubts_tasks(const Doubts& doubts) {
  return doubts_any(doubts, {"ntasks", "ntasks-per-node", "ntasks-per-gpu"});
}

bool doubts_gpus(const Doubts& doubts) {
  return doubts_any(doubts, {"gres", "gpus", "gpus-per-node", "gpus-per-task", "tres-per-task"});
}

bool asks_for_gpus(const Resources& asked) {
  return asked.gpus || asked.gpus_per_node || asked.gpus_per_task || asked.gpus_per_socket ||
         asked.tasks_per_gpu || asked.shards_per_node() > 0;
}

Count stated_nodes(const Resources& asked) {
  if (asked.min_nodes) return asked.min_nodes == asked.max_nodes ? asked.min_nodes : std::nullopt;
  if (asked.tasks == 1 || count_of(asked.gpus) == 1) return 1;
  return either(quotient(asked.tasks, asked.tasks_per_node),
                quotient(count_of(asked.gpus), count_of(asked.gpus_per_node)));
}

void fill_gpus(Shape& shape, const Resources& asked) {
  shape.has_gpus = true;
  if (asked.shards_per_node() > 0) {
    shape.gpus_per_node = 1;
    shape.gpus = shape.nodes;
    return;
  }
  shape.gpus_per_task = count_of(asked.gpus_per_task);
  shape.gpus_per_node =
      either(count_of(asked.gpus_per_node), product(shape.gpus_per_task, shape.tasks_per_node));
  shape.gpus = either(count_of(asked.gpus), either(product(count_of(asked.gpus_per_node), shape.nodes),
                                                   product(shape.gpus_per_task, shape.tasks)));
  if (shape.nodes == 1) shape.gpus_per_node = either(shape.gpus_per_node, shape.gpus);
}

}  // namespace

Shape job_shape(const Resources& asked, const Doubts& doubts, bool is_complete) {
  Shape shape;
  if (!doubts.contains("nodes")) shape.nodes = stated_nodes(asked);
  const bool may_spread = asked.min_nodes || asked.tasks || asked.gpus || !asked.required_nodes.empty();
  if (is_complete && !may_spread && doubts.empty()) shape.nodes = 1;

  Count tasks = either(asked.tasks, quotient(count_of(asked.gpus), count_of(asked.gpus_per_task)));
  const bool has_plain_tasks = !doubts_tasks(doubts) && !asked.tasks_per_gpu && !asked.tasks_per_socket;
  Count per_node = either(asked.tasks_per_node, !tasks && has_plain_tasks ? Count{1} : std::nullopt);
  if (asked.tasks_per_gpu && !tasks) {
    tasks = product(asked.tasks_per_gpu, count_of(asked.gpus));
    per_node = product(asked.tasks_per_gpu, count_of(asked.gpus_per_node));
  }
  shape.tasks = doubts.contains("ntasks") ? std::nullopt : either(tasks, product(per_node, shape.nodes));
  shape.tasks_per_node = either(quotient(shape.tasks, shape.nodes), per_node);
  if (asks_for_gpus(asked) || doubts_gpus(doubts)) fill_gpus(shape, asked);
  if (asked.gpus_per_task && !asked.gpus_per_node && !tasks && !asked.tasks_per_node && !is_complete)
    shape.gpus = shape.gpus_per_node = std::nullopt;
  return shape;
}

Shape step_shape(const Shape& job, const Resources& asked, const Doubts& doubts) {
  Shape shape = job;
  const bool names_nodes = doubts_any(doubts, {"nodes", "nodelist", "exclude", "nodefile"}) ||
                           !asked.required_nodes.empty() || !asked.excluded_nodes.empty();
  if (asked.min_nodes || names_nodes)
    shape.nodes = asked.min_nodes == asked.max_nodes ? asked.min_nodes : std::nullopt;
  if (doubts.contains("ntasks") && !asked.min_nodes && job.nodes != 1) shape.nodes.reset();
  if (asked.tasks && (shape.nodes > asked.tasks || asked.tasks == 1)) shape.nodes = asked.tasks;

  if (asked.tasks || asked.tasks_per_node || asked.tasks_per_gpu || doubts_tasks(doubts)) {
    shape.tasks = doubts.contains("ntasks") ? std::nullopt
                                            : either(asked.tasks, product(asked.tasks_per_node, shape.nodes));
    shape.tasks_per_node = either(quotient(shape.tasks, shape.nodes), asked.tasks_per_node);
  } else if (shape.nodes != job.nodes) {
    // Releases differ in whether a narrower step keeps the job's number of tasks.
    shape.tasks.reset();
    if (job.tasks_per_node != 1) shape.tasks_per_node.reset();
  }

  if (asks_for_gpus(asked) || doubts_gpus(doubts)) {
    fill_gpus(shape, asked);
    shape.has_gpus = job.has_gpus;
  } else if (shape.nodes != job.nodes) {
    shape.gpus = product(job.gpus_per_node, shape.nodes);
  }
  return shape;
}

}  // namespace stoker::checking
