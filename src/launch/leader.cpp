#include "launch/leader.h"

#include "base/console.h"
#include "base/files.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"
#include "launch/attempt.h"
#include "launch/environments.h"

namespace stoker {
namespace {

constexpr Seconds kControllerPatience{120};
// Beyond the ranks' own time to end, for a node that no longer answers.
constexpr Seconds kAgentPatience{15};
// What some sites answer to --cpu-bind=none, even under --quiet.
constexpr std::string_view kNoBinding = "srun: cluster configuration lacks support for cpu binding\n";

Result<std::string> ask_scontrol(Strings words) {
  words.insert(words.begin(), "scontrol");
  auto answer = capture([&] { return exec_command(words, Environment::current()); }, kControllerPatience);
  if (!answer) return Failure{answer.error()}.within(fmt::format("`{}` failed", join(words, " ")));
  return answer;
}

Result<std::string> enclosing_job(const LaunchRequest& request) {
  Strings quoted;
  for (const std::string& word : request.command) quoted.push_back(shell_quote(word));
  const std::string line =
      fmt::format("stoker launch {}{}", request.torchrun ? "--torchrun " : "", join(quoted, " "));
  const auto job = variable("SLURM_JOB_ID");
  if (!job) {
    return fail("launch works inside a job, and SLURM_JOB_ID is not set")
        .advise("Put it in a batch script, or ask for GPUs with it:")
        .advise("  on this machine:  stoker salloc --gpus=2 {}", line)
        .advise("  on a cluster:     salloc --nodes=2 --gpus-per-node=4 {}", line)
        .exit_code(kExitMisuse);
  }
  for (const std::string_view program : {"srun", "scontrol"}) {
    if (find_programs(program, variable("PATH").value_or("")).empty()) {
      return fail("launch needs {}, which is not on PATH", program)
          .advise(
              "Run it in the job's script itself, outside any container, and keep Slurm's folder on PATH.");
    }
  }
  // Slurm lets a step's variables leak into a job that one of its tasks submits, so ask whether it is ours.
  const auto step = step_with_siblings(Environment::current());
  if (step && isatty(STDIN_FILENO) == 0 &&
      ask_scontrol({"show", "step", *step}).value_or("").starts_with("StepId=")) {
    return fail("srun has started launch once for each task, and each would start every rank")
        .advise("Leave srun out; launch calls it: {}", line)
        .exit_code(kExitMisuse);
  }
  return *job;
}

Result<LaunchPlan> plan_in_job(LaunchRequest request) {
  const std::string job = TRY(enclosing_job(request));
  const auto details = ask_scontrol({"--details", "show", "job", job});
  if (!details) return Failure{details.error()}.advise("SLURM_JOB_ID names that job. Is it still running?");
  std::vector<LaunchNode> nodes = TRY(read_job_nodes(*details, job));
  LaunchPlan plan = TRY(plan_launch(std::move(request), job, nodes));
  if (plan.nodes.size() < nodes.size()) {
    std::erase_if(nodes, [](const LaunchNode& node) { return node.gpus > 0; });
    remark("no rank will run on {}, where the job has no GPU", fold_names(nodes));
  }
  return plan;
}

// The flags for srun, where that has pyxis: the agents then run in its containers, and take no part in making
// them.
Strings leave_container_to_pyxis(LaunchRequest& request) {
  if (request.container.empty() || variable("STOKER_ENGINE")) return {};
  const auto help = capture(
      [] {
        return exec_command({"srun", "--help"}, Environment::current());
      },
      kControllerPatience);
  if (help.value_or("").find("--container-image") == std::string::npos) return {};
  Strings flags = std::exchange(request.container, {});
  flags.push_back(fmt::format("--container-mounts={0}:{0}:ro", own_executable()));
  return flags;
}

// Carries an attempt's orders to the sruns, and their news to it.
class Leader {
 public:
  Leader(Attempt& attempt, SignalSource& signals) : attempt_(attempt), signals_(signals) {}

  Result<> run(const LaunchPlan& plan, const Strings& more_flags) {
    const Environment environment = pack_for_agents(plan, Environment::current());
    for (AgentStep& step : plan_steps(plan)) {
      step.srun.insert(step.srun.end(), more_flags.begin(), more_flags.end());
      TRY(start_srun(std::move(step), environment));
    }
    std::optional<Steady::time_point> give_up_at;
    while (!sruns_.empty()) {
      Poller poller;
      poller.on(signals_.fd(), POLLIN, [&] { catch_signals(); });
      for (Srun& srun : sruns_) poller.on(srun.news.get(), POLLIN, [&] { hear(srun); });
      poller.until(give_up_at);
      poller.wait();
      std::erase_if(sruns_, [](const Srun& srun) { return !srun.news; });
      send_orders();
      if (!attempt_.failure()) continue;
      if (!give_up_at)
        give_up_at = Steady::now() + (attempt_.has_started() ? plan.request.grace : 0s) + kAgentPatience;
      if (Steady::now() < *give_up_at) continue;
      for (const Srun& srun : sruns_) kill(srun.pid, SIGTERM);
      give_up_at = Steady::now() + kAgentPatience;
    }
    return {};
  }

 private:
  struct Srun {
    pid_t pid = 0;
    std::vector<int> nodes;
    Fd orders;  // closing it ends the agents' ranks, so they do not outlive us even if we are killed
    Fd news;
    std::string pending;
  };

  Result<> start_srun(AgentStep step, const Environment& environment) {
    step.srun.insert(step.srun.end(), {own_executable(), "launch", "--agent"});
    Pipe orders = TRY(make_pipe());
    Pipe news = TRY(make_pipe());
    const pid_t pid = TRY(fork_child([&] {
      // Out of reach of the terminal and of signals to our group, which srun would pass on a second time.
      setsid();
      reset_signals();
      arrange_descriptors({orders.read.get(), STDOUT_FILENO, news.write.get()});
      const int error_number = exec_command(step.srun, environment);
      return complain(fail("cannot run srun").because(error_number).error());
    }));
    sruns_.push_back({pid, std::move(step.nodes), std::move(orders.write), std::move(news.read)});
    return {};
  }

  void catch_signals() {
    while (const auto caught = signals_.next()) {
      if (caught->number != SIGPIPE) attempt_.catch_signal(caught->number);
    }
  }

  void hear(Srun& srun) {
    const bool is_open = read_some(srun.news.get(), srun.pending) > 0;
    std::string lines = is_open ? take_lines(srun.pending) : std::move(srun.pending);
    const std::vector<LaunchMessage> reports = extract_messages(lines);
    lines = replace_all(lines, kNoBinding, "");
    // After a failure, srun's last words blame a "task" whose number is no rank's.
    if (!attempt_.all_are_done() || !attempt_.failure()) std::ignore = write_all(STDERR_FILENO, lines);
    for (const LaunchMessage& report : reports) attempt_.hear(report);
    if (is_open) return;
    srun.news.close();
    attempt_.step_ended(srun.nodes, wait_for(srun.pid));
  }

  void send_orders() {
    for (const std::string& text : attempt_.take_remarks()) remark_text(text);
    for (const LaunchMessage& order : attempt_.take_orders()) {
      for (const Srun& srun : sruns_) std::ignore = write_all(srun.orders.get(), encode_message(order));
    }
    if (!attempt_.all_are_done()) return;
    for (Srun& srun : sruns_) srun.orders.close();
  }

  Attempt& attempt_;
  SignalSource& signals_;
  std::vector<Srun> sruns_;
};

}  // namespace

Result<> launch_ranks(LaunchRequest request) {
  TRY(check_launchable(request));
  // Before the first question, which a busy controller may be slow to answer: SIGUSR1 must not kill us.
  const SignalSource early{SIGUSR1, SIGUSR2, SIGCHLD};
  LaunchPlan plan = TRY(plan_in_job(std::move(request)));
  const Strings pyxis_flags = leave_container_to_pyxis(plan.request);
  AddressClues clues{variable("MASTER_ADDR").value_or("")};
  if (plan.nodes.size() > 1)
    clues.node_record = ask_scontrol({"show", "node", plan.nodes.front().name}).value_or("");

  SignalSource signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE};
  while (true) {
    Attempt attempt{plan, clues};
    TRY(Leader{attempt, signals}.run(plan, pyxis_flags));
    if (!attempt.failure()) return {};
    if (!attempt.deserves_restart()) return Failure{*attempt.failure()};
    remark("restart {} of {}: {}", ++plan.restarts, plan.request.max_restarts, attempt.failure()->message);
  }
}

}  // namespace stoker
