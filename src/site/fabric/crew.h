// The conductor's hold on every task's agent. No wait outlasts the patience, and a failure names the task.
#pragma once

#include "site/fabric/network.h"
#include "site/fabric/seat.h"

namespace stoker::fabric {

struct Member {
  std::string node;
  int pid = 0;
  std::string address;  // empty on the conductor's machine
  Line line;            // closed once it is lost
};

struct Order {
  int task = 0;
  std::string name;
  Strings details;
};

// Orders that succeed or fail together.
using Errand = std::vector<Order>;

class Crew {
 public:
  // `noun` is what messages call a task.
  Crew(Seconds patience, std::string noun) : patience_(patience), noun_(std::move(noun)) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  Result<> gather(Door door, const Seat& seat);
  // By task.
  const std::vector<Member>& members() const { return members_; }
  // "rank 3 on gpu001"
  std::string name_of(int task) const;

  // All at once. For each, its answers in its own order.
  std::vector<Result<std::vector<Strings>>> ask(const std::vector<Errand>& errands);
  // Ends every worker. The error names the tasks that are lost, now or earlier.
  Result<> reset();

 private:
  struct Progress;

  void note_answers(const Errand& errand, Progress& progress);
  std::vector<Progress> await_errands(const std::vector<Errand>& errands, Seconds patience);
  std::string names_of(const std::vector<int>& tasks) const;

  Seconds patience_;
  std::string noun_;
  std::vector<Member> members_;
  int order_number_ = 0;
};

}  // namespace stoker::fabric
