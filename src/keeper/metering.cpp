// The keeper's side of its conversation with the meter.
#include <cmath>

#include "keeper/keeper.h"

namespace stoker {
namespace {

// On straight lines between the points, from nothing at the start.
double value_at(const Trace& trace, double seconds) {
  Trace::Point before;
  for (const Trace::Point& point : trace.points()) {
    if (point.seconds > seconds)
      return std::lerp(before.mean, point.mean,
                       (seconds - before.seconds) / (point.seconds - before.seconds));
    before = point;
  }
  return before.mean;
}

}  // namespace

Sweep Keeper::sweep_order() const {
  Sweep order{.ended = ended_by_node_};
  for (const Step& step : steps_) {
    for (const auto& [pid, task] : step.running()) order.tasks.push_back({pid, task.node});
  }
  return order;
}

void Keeper::take_in(const Swept& swept) {
  metered_ = swept.job;
  if (metered_.joules)
    joules_.add(in_seconds(wall_clock() - *job_.started), static_cast<double>(*metered_.joules));
  for (Step& step : steps_) {
    if (step.is_closed()) continue;
    step.take_in(swept.tasks);
    StepNews news{step.record()};
    share_out(news.step);
    tell_engine(news);
  }
}

// Sensors see the job, not its steps. As in Slurm, a step's energy is all that was used while it ran.
void Keeper::share_out(StepRecord& step) const {
  const bool is_batch = step.id == kBatchStep;
  if (is_batch || step.resources.gpu_count() == totals(job_.allocation).gpu_count()) {
    step.usage.gpu_utilization_percent = metered_.gpu_utilization_percent;
    step.usage.gpu_memory_bytes = metered_.gpu_memory_bytes;
  }
  step.usage.joules.reset();
  if (!metered_.joules) return;
  const auto joules_by = [&](Time time) {
    return value_at(joules_, in_seconds(std::max(time - *job_.started, 0ms)));
  };
  const double by_end =
      is_batch || !step.ended ? static_cast<double>(*metered_.joules) : joules_by(*step.ended);
  step.usage.joules = std::llround(std::max(by_end - (is_batch ? 0 : joules_by(step.started)), 0.0));
}

void Keeper::settle_usage() {
  Sweep order = sweep_order();
  order.exit = outcome_.exit;
  // A meter that was lost has counted only a part.
  metered_.joules.reset();
  if (const auto swept = meter_.finish(order)) take_in(*swept);
  for (StepRecord& step : outcome_.steps) share_out(step);

  Usage exact = usage_of_children();
  exact.user_cpu -= of_earlier_children_.user_cpu;
  exact.system_cpu -= of_earlier_children_.system_cpu;
  exact.read_bytes -= of_earlier_children_.read_bytes;
  exact.written_bytes -= of_earlier_children_.written_bytes;
  exact.peak_memory_bytes = std::ranges::max(ended_by_node_, {}, &Usage::peak_memory_bytes).peak_memory_bytes;
  // The kernel misses processes that nobody waited for, and the meter what came after its last sample.
  Usage& usage = outcome_.usage.emplace(metered_);
  if (exact.cpu() > usage.cpu())
    std::tie(usage.user_cpu, usage.system_cpu) = std::tie(exact.user_cpu, exact.system_cpu);
  for (const auto count : {&Usage::peak_memory_bytes, &Usage::read_bytes, &Usage::written_bytes})
    usage.*count = std::max(usage.*count, exact.*count);
}

}  // namespace stoker
