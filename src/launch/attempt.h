// One try at running all the ranks, as launch sees it. Pure: events come in, and orders go out.
#pragma once

#include <set>

#include "launch/plan.h"
#include "launch/protocol.h"

namespace stoker {

class Attempt {
 public:
  Attempt(const LaunchPlan& plan, AddressClues clues) : plan_(plan), clues_(std::move(clues)) {}

  void hear(const LaunchMessage& report);
  // A signal that was sent to launch.
  void catch_signal(int signal);
  // The srun for these nodes has exited.
  void step_ended(std::span<const int> nodes, ExitStatus exit);

  // For every agent, and for the user, since the last call.
  std::vector<LaunchMessage> take_orders() { return std::exchange(orders_, {}); }
  Strings take_remarks() { return std::exchange(remarks_, {}); }

  bool has_started() const { return has_started_; }
  bool all_are_done() const { return done_.size() == plan_.nodes.size(); }
  // The first thing that went wrong.
  const std::optional<Error>& failure() const { return failure_; }
  bool deserves_restart() const;

 private:
  void start();
  void process_failed(const LaunchMessage& report);
  void stop_by(int signal);
  // `culprit` is a node whose agent is to exit likewise, or -1.
  void give_up(Failure failure, int culprit = -1, ExitStatus exit = {});

  const LaunchPlan& plan_;
  AddressClues clues_;
  int port_ = 0;
  std::set<int> ready_;
  std::set<int> done_;
  std::vector<LaunchMessage> orders_;
  Strings remarks_;
  std::optional<Error> failure_;
  int stop_signal_ = 0;
  int interrupts_ = 0;
  bool has_started_ = false;
  bool is_programs_fault_ = false;
  bool failure_followed_stop_ = false;
};

}  // namespace stoker
