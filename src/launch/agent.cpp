#include "launch/agent.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <list>
#include <map>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/inheritance.h"
#include "base/poller.h"
#include "base/port.h"
#include "base/process.h"
#include "base/process_table.h"
#include "base/signals.h"
#include "container/step_containers.h"
#include "launch/environments.h"
#include "launch/protocol.h"

namespace stoker {
namespace {

using Kind = LaunchMessage::Kind;

// A cancelled job's SIGTERM reaches the ranks, and launch too. An order to send it that comes this near to
// the signal itself, before or after, is its echo.
constexpr Seconds kEcho{1};
// For the other agents to exit, once they have said that they are done.
constexpr Millis kHeadStart{250};

// It is not held until rank 0 binds it: that would shut out a program that does not set SO_REUSEADDR.
Result<int> rendezvous_port(const Environment& environment) {
  const std::string_view preset = environment.get("MASTER_PORT").value_or("");
  if (const auto wanted = parse_number<std::uint16_t>(preset); wanted > 0 && try_port(*wanted))
    return *wanted;
  const auto port = try_port(0);
  if (!port) return fail_errno("cannot find a free port on {}", host_name());
  if (!preset.empty())
    remark("MASTER_PORT={} is not a free port on {}; using {}", preset, host_name(), *port);
  return *port;
}

bool can_run(const std::string& program, const Environment& environment) {
  if (contains(program, '/')) return access(program.c_str(), X_OK) == 0 && !is_folder(program);
  return !find_programs(program, environment.get("PATH").value_or("/usr/bin:/bin")).empty();
}

// True once, when its time has come.
bool expire(std::optional<Steady::time_point>& deadline) {
  if (!deadline || Steady::now() < *deadline) return false;
  deadline.reset();
  return true;
}

class Agent {
 public:
  Agent(Briefing briefing, container::StepContainers* containers)
      : briefing_(std::move(briefing)), containers_(containers) {}

  Result<int> run() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // Two pipes for each rank. They get back the limits that we were given.
    lift_soft_limits();
    TRY(report_readiness());
    while (!has_started_ && !is_ending_) TRY(wait_for_events());
    while (has_processes()) TRY(wait_for_events());
    signal_processes(own_descendants(), SIGKILL);
    for (Output& output : outputs_) drain(output);
    const bool saves = containers_ != nullptr && briefing_.node == 0;
    if (const auto saved = saves ? containers_->finish() : Result<>{}; !saved) complain(saved.error());
    report({Kind::Done});
    // Nothing is left to stop, and dying of it on the way out would become the step's status.
    std::signal(SIGTERM, SIG_IGN);
    return status_for_step();
  }

 private:
  // The ranks' lines are passed on whole, as srun does for its tasks.
  struct Output {
    int process = 0;
    Fd from;
    int to = 0;
    std::string pending;
  };

  // The node of the first failure gives the step its status. It goes last, or srun would end the agents that
  // remain, and the step be recorded as cancelled.
  Result<int> status_for_step() {
    while (has_failure_ && !verdict_ && has_leader_) TRY(wait_for_events());
    if (!verdict_ || verdict_->node != briefing_.node) return 0;
    while (has_leader_) TRY(wait_for_events());
    if (plan_.nodes.size() > 1) usleep(std::chrono::microseconds{kHeadStart}.count());
    return verdict_->exit.shell_code();
  }

  Result<> report_readiness() {
    const Environment& environment = briefing_.environment;
    const LaunchNode& node = plan_.nodes[briefing_.node];
    const int gpus = parse_number(environment.get("SLURM_GPUS_ON_NODE").value_or("")).value_or(0);
    if (gpus < node.gpus)
      remark("warning: srun gave the step {} of the job's {} on {}", gpus, counted(node.gpus, "GPU"),
             node.name);
    const std::string program = node_command(plan_, briefing_.node, {}).front();
    if (containers_ == nullptr && !can_run(program, environment)) {
      report({.kind = Kind::Missing, .text = program});
      return {};
    }
    const int port = briefing_.node == 0 ? TRY(rendezvous_port(environment)) : 0;
    report({.kind = Kind::Ready, .number = port, .text = host_name()});
    return {};
  }

  Result<> start_processes(const Rendezvous& rendezvous) {
    has_started_ = true;
    const Strings command = node_command(plan_, briefing_.node, rendezvous);
    for (int process = 0; process < plan_.processes(briefing_.node); ++process) {
      std::vector<Fd> fds(1);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        fds.push_back(TRY(open_output(process, stream)));
      const Strings argv =
          containers_ != nullptr
              ? TRY(containers_->wrap(command, 0, process, plan_.processes(briefing_.node), fds))
              : command;
      const pid_t pid = TRY(fork_child([&] {
        arrange_descriptors(numbers_of(fds));
        return become(argv, process_environment(briefing_, rendezvous, process));
      }));
      setpgid(pid, pid);
      running_.emplace(pid, process);
      groups_.push_back(pid);
    }
    return {};
  }

  int become(const Strings& command, Environment environment) const {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    inheritance_.adopt();
    reset_signals();
    if (plan_.request.torchrun) {
      // They would kill torchrun. Its workers get them from us, or from Slurm.
      for (const int signal : {SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
    }
    environment.set("SLURM_TASK_PID", getpid());
    const int error_number = exec_command(command, environment);
    return complain(
        fail("cannot run {}", command.front()).because(error_number).exit_code(kExitNotFound).error());
  }

  Result<Fd> open_output(int process, int to) {
    Pipe pipe = TRY(make_pipe());
    set_nonblocking(pipe.read.get());
    outputs_.push_back({process, std::move(pipe.read), to});
    return std::move(pipe.write);
  }

  // A wrapper script dies of SIGTERM at once, while the program under it may still be saving its work.
  bool has_processes() {
    std::erase_if(groups_, [](pid_t group) { return kill(-group, 0) != 0; });
    return !running_.empty() || (was_told_to_stop_ && !groups_.empty());
  }

  Result<> wait_for_events() {
    Poller poller;
    for (Output& output : outputs_) {
      if (output.from) poller.on(output.from.get(), POLLIN, [&] { pump(output); });
    }
    poller.on(signals_.fd(), POLLIN, [&] {
      while (const auto caught = signals_.next()) notice(caught->number);
      reap();
    });
    if (has_leader_)
      poller.on(STDIN_FILENO, POLLIN, [&] { has_leader_ = read_some(STDIN_FILENO, orders_) > 0; });
    poller.until(terminate_at_);
    poller.until(kill_at_);
    poller.wait();
    std::string lines = take_lines(orders_);
    for (const LaunchMessage& order : extract_messages(lines)) TRY(obey(order));
    if (!has_leader_) end();
    if (expire(terminate_at_)) pass_on(SIGTERM);
    if (expire(kill_at_)) pass_on(SIGKILL);
    return {};
  }

  // What is sent to a step reaches every process in it, so the ranks have this one already.
  void notice(int signal) {
    if (signal != SIGTERM && signal != SIGINT) return;
    was_told_to_stop_ = true;
    if (signal == SIGTERM) {
      terminate_at_.reset();
      echo_until_ = Steady::now() + kEcho;
    }
    report({.kind = Kind::Terminated, .number = signal});
    if (!has_started_) is_ending_ = true;
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto ended = running_.extract(pid);
      const ExitStatus exit = ExitStatus::from_wait(status);
      if (!ended || exit.succeeded()) continue;
      // Its last words come before the news of its end.
      for (Output& output : outputs_) {
        if (output.process == ended.mapped()) drain(output);
      }
      has_failure_ = true;
      report({.kind = Kind::Failed, .number = ended.mapped(), .exit = exit});
    }
  }

  Result<> obey(const LaunchMessage& order) {
    if (order.kind == Kind::Start && !is_ending_) return start_processes({order.text, order.number});
    if (order.kind == Kind::Signal && order.number != SIGTERM) pass_on(order.number);
    if (order.kind == Kind::Signal && order.number == SIGTERM && Steady::now() >= echo_until_)
      terminate_at_ = terminate_at_.value_or(Steady::now() + kEcho);
    if (order.kind == Kind::End) {
      verdict_ = order;
      end();
    }
    return {};
  }

  void end() {
    if (std::exchange(is_ending_, true)) return;
    if (!was_told_to_stop_ && !terminate_at_) pass_on(SIGTERM);
    kill_at_ = Steady::now() + plan_.request.grace;
  }

  void pass_on(int signal) {
    if (signal == SIGKILL) return signal_processes(own_descendants(), SIGKILL);
    if (signal != SIGUSR1 && signal != SIGUSR2) {
      was_told_to_stop_ = true;
      for (const pid_t group : groups_) kill(-group, signal);
      return;
    }
    // Only to the ranks themselves: their helpers would die of it.
    for (const Process& process : own_descendants()) {
      if (running_.contains(plan_.request.torchrun ? process.parent : process.id.pid))
        kill(process.id.pid, signal);
    }
  }

  // False when there was nothing to read.
  bool pump(Output& output) {
    const ssize_t count = read_some(output.from.get(), output.pending);
    if (count < 0 && errno == EAGAIN) return false;
    // Once nobody reads us, the rank should learn that nobody reads it.
    if (!emit(output.to, count > 0 ? take_lines(output.pending) : std::exchange(output.pending, {})) ||
        count <= 0)
      output.from.close();
    return bool{output.from};
  }

  void drain(Output& output) {
    // A pipe holds at most this much, and a helper that the rank left behind might write for ever.
    constexpr int kMostReads = 32;
    for (int reads = 0; output.from && reads < kMostReads && pump(output);) ++reads;
    emit(output.to, std::exchange(output.pending, {}));
  }

  bool emit(int fd, std::string_view text) {
    if (fd == STDERR_FILENO && !text.empty()) is_mid_line_ = !text.ends_with('\n');
    return write_all(fd, text).has_value();
  }

  // On a line of its own, or Slurm might cut it in two with the long line before it.
  void report(LaunchMessage message) {
    message.node = briefing_.node;
    emit(STDERR_FILENO, (is_mid_line_ ? "\n" : "") + encode_message(message));
  }

  SignalSource signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
  const Inheritance inheritance_ = Inheritance::current();
  const Briefing briefing_;
  const LaunchPlan& plan_ = briefing_.plan;
  container::StepContainers* containers_;

  std::string orders_;
  std::optional<LaunchMessage> verdict_;
  std::map<pid_t, int> running_;  // each one's position on the node
  std::vector<pid_t> groups_;
  std::list<Output> outputs_;
  std::optional<Steady::time_point> terminate_at_;
  std::optional<Steady::time_point> kill_at_;
  Steady::time_point echo_until_;
  bool has_leader_ = true;
  bool has_started_ = false;
  bool has_failure_ = false;
  bool was_told_to_stop_ = false;
  bool is_ending_ = false;
  bool is_mid_line_ = false;
};

}  // namespace

Result<int> serve_as_agent() {
  Briefing briefing = TRY(unpack_briefing(Environment::current()));
  ContainerRequest request =
      TRY(read_container_request(container_settings_from(briefing.plan.request.container)));
  std::optional<container::StepContainers> containers;
  if (request.is_wanted()) containers.emplace(TRY(container::StepContainers::prepare(std::move(request))));
  return Agent{std::move(briefing), containers ? &*containers : nullptr}.run();
}

}  // namespace stoker
