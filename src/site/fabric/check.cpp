#include "site/fabric/check.h"

#include <sys/prctl.h>

#include <csignal>

#include "backend/slurm/site.h"
#include "base/console.h"
#include "base/files.h"
#include "base/inheritance.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "launch/leader.h"
#include "report/screen.h"
#include "site/fabric/agent.h"
#include "site/fabric/conductor.h"
#include "site/fabric/render.h"
#include "site/fabric/table_reader.h"

namespace stoker::fabric {
namespace {

// Of a launched task that has said what is wrong. Launch would otherwise point at the first node.
constexpr int kExitExplained = 3;

Result<int> hand_down(std::span<const Judgement> judgements, const Settings& settings) {
  if (settings.json) print_text(judgements_as_json(judgements));
  if (!settings.png.empty()) {
    TRY(write_file(settings.png, judgements_as_png(judgements)));
    remark("wrote {}", settings.png);
  }
  return is_fault(worst_of(judgements)) ? 1 : 0;
}

Result<std::vector<Run>> runs_in(const std::string& path) {
  const Fd file = TRY(path == "-" ? duplicate(STDIN_FILENO) : open_file(path, O_RDONLY));
  TableReader reader{path};
  for (std::string piece;; piece.clear()) {
    const ssize_t count = read_some(file.get(), piece);
    if (count < 0) return fail_errno("cannot read {}", path);
    if (count == 0) break;
    reader.feed(piece);
  }
  std::vector<Run> runs = std::move(reader).finish();
  if (!runs.empty()) return runs;
  return fail("{} has no table of nccl-tests, rccl-tests or `stoker fabric`", path)
      .advise(
          "Give what all_reduce_perf wrote to standard output. If it failed to start: stoker why --log {}",
          shell_quote(path));
}

Result<Door> open_meeting_place(const Seat& seat) {
  Result<Door> door = fail("no port was named");
  for (const int port : seat.ports) {
    door = Door::open(port, seat.is_one_machine, seat.key, seat.greeting);
    if (door) return door;
  }
  return Failure{door.error()}.within(seat.node).advise("Run it again: each step has other ports.");
}

Result<int> judge_with_crew(Door door, const Seat& seat, const Settings& settings) {
  Crew crew{settings.patience, settings.gpus == 1 ? "rank" : "task"};
  TRY(crew.gather(std::move(door), seat));
  const std::vector judgements{TRY(conduct(crew, seat, settings))};
  if (!settings.json) print_text(judgement_as_text(judgements.front()));
  return hand_down(judgements, settings);
}

Result<int> lead(const Seat& seat, const Settings& settings) {
  // A socket for each task.
  lift_soft_limits();
  Door door = TRY(open_meeting_place(seat));
  Seat own = seat;
  own.host = kLoopback;
  own.ports = {door.port()};
  TRY(fork_child([&] {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    arrange_descriptors({-1, -1, STDERR_FILENO});
    return attend(own, settings) ? 0 : 1;
  }));
  return judge_with_crew(std::move(door), seat, settings);
}

Result<int> take_seat(const Settings& settings, bool is_launched) {
  const Seat seat = TRY(seat_from(Environment::current(), is_launched));
  if (seat.conducts) return lead(seat, settings);
  TRY(attend(seat, settings));
  return 0;
}

// Absent for one on each GPU.
Result<std::optional<int>> tasks_for_each_node(const Settings& settings) {
  const std::string job = variable("SLURM_JOB_ID").value_or("");
  const Answer details = TRY(run_program({{"scontrol", "--details", "show", "job", job}}));
  if (!details.exit.succeeded()) {
    return fail("scontrol cannot show job {}: {}", job, trim(details.errors))
        .advise("SLURM_JOB_ID names it. If it is over, unset that to have a job submitted.");
  }
  const std::vector<LaunchNode> nodes = TRY(read_job_nodes(details.output, job));
  const auto [poorest, richest] = std::ranges::minmax(nodes, {}, &LaunchNode::gpus);
  // One host has no network to test, but two ranks on it show that the check itself works.
  if (settings.tcp || richest.gpus == 0 || richest.shards > 0) return nodes.size() == 1 ? 2 : 1;
  if (settings.gpus == 1) return std::nullopt;
  if (poorest.gpus >= settings.gpus) return poorest.gpus / settings.gpus;
  return fail("-g {} is more than the job's {} on {}", settings.gpus, counted(poorest.gpus, "GPU"),
              poorest.name)
      .advise("Leave -g out for a task on each GPU.");
}

}  // namespace

Result<int> check_files(const Strings& paths, const Settings& settings) {
  std::vector<Judgement> judgements;
  for (const std::string& path : paths) {
    for (Run& run : TRY(runs_in(path))) judgements.push_back(judge_run(std::move(run), settings.expected));
  }
  for (std::size_t i = 0; i < judgements.size() && !settings.json; ++i) {
    const Run& run = judgements[i].run;
    if (judgements.size() > 1)
      print("{}Run {} of {}, at {}\n", i > 0 ? "\n" : "", i + 1, judgements.size(), printable(run.origin));
    print_text(bars_of(run, Look::of(STDOUT_FILENO).ascii) + judgement_as_text(judgements[i]));
  }
  return hand_down(judgements, settings);
}

Result<int> check_as_task(const Settings& settings, bool is_launched) {
  auto status = take_seat(settings, is_launched);
  if (!is_launched) return status;
  return (status ? *status : complain(status.error())) == 0 ? 0 : kExitExplained;
}

Result<int> check_in_job(const Settings& settings, Strings command) {
  LaunchRequest request{.command = std::move(command), .grace = 5s, .explained_status = kExitExplained};
  request.per_node = TRY(tasks_for_each_node(settings));
  setenv(kKeyVariable, random_word().c_str(), 0);
  const auto launched = launch_ranks(std::move(request));
  if (launched) return 0;
  if (launched.error().exit_code == kExitExplained) return 1;
  return Failure{launched.error()};
}

}  // namespace stoker::fabric
