#include "launch/attempt.h"

#include <csignal>
#include <cstring>

namespace stoker {
namespace {

using Kind = LaunchMessage::Kind;

std::string describe_exit(ExitStatus exit) {
  if (exit.signal == 0) return fmt::format("exited with status {}", exit.code);
  return fmt::format("was ended by signal {} ({}), status {}", exit.signal, strsignal(exit.signal),
                     exit.shell_code());
}

Failure missing_program(const std::string& program, const std::string& node) {
  Failure failure = fail("there is no program {} to run on {}", program, node).exit_code(kExitNotFound);
  if (program.ends_with(".py")) return std::move(failure).advise("Try `stoker launch python {}`.", program);
  if (contains(program, '/')) return std::move(failure).advise("It must be there, and be executable.");
  return std::move(failure).advise("It is not on PATH. Activate its environment before `stoker launch`.");
}

}  // namespace

void Attempt::hear(const LaunchMessage& report) {
  if (report.node < 0 || report.node >= std::ssize(plan_.nodes)) return;
  switch (report.kind) {
    case Kind::Ready:
      if (report.node == 0) {
        port_ = report.number;
        clues_.host = report.text;
      }
      if (ready_.insert(report.node).second && ready_.size() == plan_.nodes.size() && !failure_) start();
      break;
    case Kind::Missing: give_up(missing_program(report.text, plan_.nodes[report.node].name)); break;
    case Kind::Failed: process_failed(report); break;
    case Kind::Terminated: stop_by(report.number); break;
    case Kind::Done: done_.insert(report.node); break;
    default: break;
  }
}

void Attempt::start() {
  has_started_ = true;
  const std::string address = choose_address(plan_, clues_);
  if (!clues_.preset.empty() && clues_.preset != address && plan_.restarts == 0)
    remarks_.push_back(fmt::format("MASTER_ADDR={} is replaced by the first node's address", clues_.preset));
  remarks_.push_back(fmt::format("starting {} on {}, to meet at {}:{}", counted(plan_.world_size(), "rank"),
                                 fold_names(plan_.nodes), address, port_));
  orders_.push_back({.kind = Kind::Start, .number = port_, .text = address});
}

void Attempt::process_failed(const LaunchMessage& report) {
  if (failure_) return;
  const std::string who = plan_.request.torchrun
                              ? "torchrun"
                              : fmt::format("rank {}", plan_.first_rank(report.node) + report.number);
  const std::string what =
      fmt::format("{} on {} {}", who, plan_.nodes[report.node].name, describe_exit(report.exit));
  // Said now and at the end, since the others may take long to go and print much as they do.
  if (plan_.world_size() > 1 && stop_signal_ == 0 && report.exit.code != plan_.request.explained_status)
    remarks_.push_back(what + "; ending the others");
  is_programs_fault_ = true;
  failure_followed_stop_ = stop_signal_ != 0;
  give_up(fail("{}", what).exit_code(report.exit.shell_code()), report.node, report.exit);
}

void Attempt::catch_signal(int signal) {
  if (signal != SIGUSR1 && signal != SIGUSR2) {
    stop_by(signal);
  } else if (!has_started_) {
    remarks_.push_back(
        fmt::format("no rank is running yet to take signal {} ({})", signal, strsignal(signal)));
  }
  const bool insists = signal == SIGINT && ++interrupts_ > 1;
  if (has_started_) orders_.push_back({.kind = Kind::Signal, .number = insists ? SIGKILL : signal});
}

// Ranks that run decide for themselves what the signal means.
void Attempt::stop_by(int signal) {
  stop_signal_ = signal;
  if (has_started_) return;
  give_up(fail("stopped by signal {} ({}) before any rank started", signal, strsignal(signal))
              .exit_code(ExitStatus{0, signal}.shell_code()));
}

void Attempt::step_ended(std::span<const int> nodes, ExitStatus exit) {
  std::vector<LaunchNode> lost;
  for (const int node : nodes) {
    if (done_.insert(node).second) lost.push_back(plan_.nodes[node]);
  }
  if (lost.empty()) return;
  const int code = std::max(exit.shell_code(), 1);
  if (has_started_) {
    // srun ends a step that loses an agent, so the ranks that died of that were not the cause.
    if (failure_followed_stop_) failure_.reset();
    return give_up(
        fail("the step on {} ended before its ranks did: srun {}", fold_names(lost), describe_exit(exit))
            .exit_code(code));
  }
  give_up(fail("could not start on {}: srun {}", fold_names(lost), describe_exit(exit))
              .advise("Its own message is above. Every node must have stoker at the same path as this one.")
              .exit_code(code));
}

void Attempt::give_up(Failure failure, int culprit, ExitStatus exit) {
  if (failure_) return;
  failure_ = std::move(failure).error();
  orders_.push_back({.kind = Kind::End, .node = culprit, .exit = exit});
}

bool Attempt::deserves_restart() const {
  return is_programs_fault_ && stop_signal_ == 0 && plan_.restarts < plan_.request.max_restarts;
}

}  // namespace stoker
