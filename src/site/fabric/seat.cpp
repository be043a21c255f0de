#include "site/fabric/seat.h"

#include "base/fingerprint.h"
#include "engine/home.h"
#include "meter/visible_gpus.h"
#include "site/fabric/network.h"
#include "slurm/hostlist.h"
#include "slurm/variables.h"

namespace stoker::fabric {
namespace {

// Below the kernel's own range, and a different few for each step.
std::vector<int> ports_for(std::int64_t job, std::int64_t step) {
  constexpr int kFirst = 20'000;
  constexpr int kRange = 10'000;
  std::vector<int> ports;
  for (std::int64_t i = 0; i < 4; ++i) ports.push_back(kFirst + (job * 131 + step * 17 + i * 2503) % kRange);
  return ports;
}

}  // namespace

bool is_task(const Environment& environment, bool has_terminal) {
  // The ids of the batch script and of salloc's shell are negative, or too large for an int.
  const auto number = [&](std::string_view name) { return parse_number(environment.get(name).value_or("")); };
  return environment.get("SLURM_JOB_ID") && number("SLURM_STEP_ID") >= 0 &&
         (!has_terminal || number("SLURM_STEP_NUM_TASKS") > 1);
}

Result<Seat> seat_from(const Environment& environment, bool is_launched) {
  const auto text = [&](std::string_view name) { return std::string{environment.get(name).value_or("")}; };
  const auto number = [&](std::string_view name) { return parse_number(text(name)).value_or(-1); };
  Seat seat{.task = number("SLURM_PROCID"),
            .tasks = number("SLURM_STEP_NUM_TASKS"),
            .local_task = number("SLURM_LOCALID"),
            .node = text("SLURMD_NODENAME")};
  seat.nodes = expand_hostlist(text("SLURM_STEP_NODELIST")).value_or(Strings{});
  if (seat.task < 0 || seat.task >= seat.tasks || seat.local_task < 0 || !contains(seat.nodes, seat.node)) {
    return fail("SLURM_STEP_ID is set, but the other variables do not describe a task of that step")
        .advise("Start it with `srun stoker fabric`, or without SLURM_JOB_ID to have it submit a job.");
  }
  seat.conducts = seat.node == seat.nodes.front() && seat.local_task == 0;
  seat.is_virtual = environment.get(kVirtualNodeVariable).has_value();
  const bool is_engine = seat.is_virtual || environment.get(kEngineVariable);
  seat.is_one_machine = is_engine || seat.nodes.size() == 1;
  if (number("SLURM_GPUS_ON_NODE") > 0) {
    const bool is_on_paper = seat.is_virtual || (is_engine && text(kGpuFilesVariable).empty());
    seat.gpus = is_on_paper ? GpuHolding::Virtual : GpuHolding::Real;
  }

  const std::string job = text("SLURM_JOB_ID");
  seat.host = seat.is_one_machine ? kLoopback : is_launched ? text("MASTER_ADDR") : seat.nodes.front();
  seat.ports = is_launched ? std::vector{number("MASTER_PORT")}
                           : ports_for(parse_number<std::uint32_t>(job).value_or(0), number("SLURM_STEP_ID"));
  // Launch may start several steps, whose tasks share nothing else that tells them from the job's others.
  // Engines on one machine, such as sandboxes, give out the same ids.
  seat.greeting = fmt::format("stoker fabric 1 {} {} {} {}", text("SLURM_CLUSTER_NAME"),
                              fingerprint(text(kEngineVariable)), job,
                              text(is_launched ? "MASTER_PORT" : "SLURM_STEP_ID"));
  seat.key = fmt::format("{} {} {}", seat.greeting, text("SLURM_JOB_UID"), text(kKeyVariable));
  return seat;
}

std::string text_at(const Strings& fields, std::size_t position) {
  return position < fields.size() ? fields[position] : "";
}

std::int64_t number_at(const Strings& fields, std::size_t position) {
  return parse_number<std::int64_t>(text_at(fields, position)).value_or(0);
}

}  // namespace stoker::fabric
