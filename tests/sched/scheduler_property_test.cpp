// Random weeks of queue, replayed through the scheduler and audited from outside at every step.
#include <rapidcheck/detail/Configuration.h>

#include "property.h"
#include "sched/admission.h"
#include "sched/scheduler.h"
#include "support/requests.h"

namespace stoker {
namespace {

constexpr std::string_view kCluster = R"(
DefMemPerCPU=1000
NodeName=a[1-2] CPUs=16 RealMemory=32000 Gres=gpu:a100:4,shard:16
NodeName=mixed Sockets=1 CoresPerSocket=6 ThreadsPerCore=2 RealMemory=16000 Gres=gpu:a100:1,gpu:l4:2,shard:l4:5
NodeName=c1 CPUs=24 RealMemory=24000
PartitionName=all Nodes=ALL Default=YES
PartitionName=fast Nodes=a[1-2] PriorityTier=5
)";

struct Arrival {
  std::string flags;
  int after_minutes = 0;  // the one before
  int percent_used = 0;   // of its time limit
};

std::ostream& operator<<(std::ostream& out, const Arrival& arrival) {
  return out << fmt::format("+{}min {}% {}", arrival.after_minutes, arrival.percent_used, arrival.flags);
}

rc::Gen<Arrival> arrivals() {
  return rc::gen::exec([] {
    const auto number = [](int least, int most) {
      return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    const auto one_of = [&](const Strings& choices) {
      return choices[number(0, static_cast<int>(choices.size()) - 1)] + " ";
    };
    std::string flags = one_of({"", "", "", "-p fast"}) + one_of({"", "", "-N1", "-N2", "-N3", "-N1-3"});
    flags +=
        one_of({"", fmt::format("-n{}", number(3, 20)), fmt::format("--ntasks-per-node={}", number(1, 4))});
    flags +=
        one_of({"", "-c2", "-c5"}) + one_of({"", "", "", "--mem=12000", "--mem-per-cpu=3000", "--exclusive"});
    flags += one_of({"", "", fmt::format("--gres=gpu:{}", number(1, 4)), "--gres=gpu:l4:1",
                     fmt::format("--gpus={}", number(1, 7)), "--gpus-per-task=1",
                     fmt::format("--gres=shard:{}", number(1, 4)), "--gres=shard:l4:1"});
    return Arrival{flags + one_of({"-t 10", "-t 60", fmt::format("-t {}", number(1, 600)), ""}),
                   number(0, 1) * number(0, 40), number(1, 100)};
  });
}

class Simulation {
 public:
  void run(const std::vector<Arrival>& all) {
    for (const Arrival& arrival : all) {
      run_until(now_ + Minutes{arrival.after_minutes});
      submit(arrival);
    }
    run_until(Time::max());
    RC_ASSERT(waiting_.empty());  // nothing starved
  }

 private:
  struct Waiting {
    Demand demand;
    int percent_used = 0;
  };

  void submit(const Arrival& arrival) {
    const auto admission = admit(cluster_, scheduler_.bookings().inventory(), request_of(arrival.flags));
    if (!admission || admission->wants.empty()) return;
    const JobId id = next_id_++;
    scheduler_.enqueue(id, -std::int64_t{id}, admission->wants);
    waiting_[{-admission->wants.front().tier, id}] = {admission->demand, arrival.percent_used};
    schedule();
  }

  void run_until(Time limit) {
    while (!ends_.empty() && ends_.begin()->first <= limit) {
      const auto [time, id] = ends_.extract(ends_.begin()).value();
      now_ = time;
      running_.erase(id);
      scheduler_.release(id);
      schedule();
    }
    if (limit != Time::max()) now_ = limit;
  }

  void schedule() {
    check_the_head();
    while (auto start = scheduler_.next(now_)) {
      const auto entry =
          std::ranges::find_if(waiting_, [&](const auto& pair) { return pair.first.second == start->job; });
      RC_ASSERT(entry != waiting_.end());
      check_that_it_got_what_it_asked(entry->second.demand, start->allocation);
      if (promise_ && promise_->first == start->job) RC_ASSERT(now_ <= promise_->second);
      scheduler_.withdraw(start->job);
      scheduler_.occupy(start->job, start->allocation, planned_end(now_, start->time_limit));
      ends_.emplace(
          now_ + Millis{std::min<Minutes>(start->time_limit, 20h)} * entry->second.percent_used / 100,
          start->job);
      running_[start->job] = start->allocation;
      waiting_.erase(entry);
      check_nothing_is_double_booked();
      check_the_head();
    }
    // It would be starved of an idle machine.
    if (running_.empty()) RC_ASSERT(waiting_.empty());
  }

  // While a job is first in the queue, its expected start may come closer but never recede.
  void check_the_head() {
    if (waiting_.empty()) return;
    const JobId head = waiting_.begin()->first.second;
    const auto expected = scheduler_.explain(head, now_).value().start;
    // A job that ends exactly at its limit is given a millisecond to go.
    if (promise_ && promise_->first == head)
      RC_ASSERT(expected.value_or(Time::max()) <= promise_->second + 1ms);
    if (!promise_ || promise_->first != head) promise_.reset();
    if (expected) promise_ = {head, promise_ ? std::min(*expected, promise_->second) : *expected};
  }

  void check_nothing_is_double_booked() const {
    std::set<std::pair<std::string, int>> cpus;
    std::map<std::pair<std::string, int>, int> shards;  // a whole GPU takes all
    std::map<std::string, MiB> memory;
    for (const auto& [id, allocation] : running_) {
      for (const NodeShare& share : allocation) {
        const Node& node = *std::ranges::find(cluster_.nodes, share.node, &Node::name);
        for (const int cpu : share.cpus) RC_ASSERT(cpu < node.cpus && cpus.emplace(share.node, cpu).second);
        for (const HeldGpu& gpu : share.gpus) {
          const int all = std::max(node.gpus.at(gpu.position).shards, 1);
          const int used = shards[{share.node, gpu.position}] += gpu.shards > 0 ? gpu.shards : all;
          RC_ASSERT(used <= all && gpu.shards <= gpu.gpu.shards);
        }
        RC_ASSERT((memory[share.node] += share.memory) <= node.memory);
      }
    }
  }

  static void check_that_it_got_what_it_asked(const Demand& demand, const Allocation& allocation) {
    const Tres got = totals(allocation);
    RC_ASSERT(got.nodes >= demand.min_nodes && got.nodes <= demand.max_nodes);
    RC_ASSERT(got.tasks >= demand.tasks && got.gpu_count() >= demand.gpus);
    RC_ASSERT(got.shards == demand.shards * got.nodes);
    for (const NodeShare& share : allocation) {
      const auto of_type = std::ranges::count_if(share.gpus, [&](const HeldGpu& held) {
        return demand.gpu_type.empty() || held.gpu.type == demand.gpu_type;
      });
      RC_ASSERT(std::ssize(share.cpus) >= share.tasks * demand.cpus_per_task);
      RC_ASSERT(of_type >= std::max(demand.gpus_per_node, share.tasks * demand.gpus_per_task));
    }
  }

  static const Cluster& the_cluster() {
    static const Cluster cluster = cluster_of(kCluster);
    return cluster;
  }

  const Cluster& cluster_ = the_cluster();
  Scheduler scheduler_{cluster_};
  Time now_ = kMorning;
  JobId next_id_ = 1;
  std::map<std::pair<int, JobId>, Waiting> waiting_;  // in the order of the queue
  std::map<JobId, Allocation> running_;
  std::set<std::pair<Time, JobId>> ends_;
  std::optional<std::pair<JobId, Time>> promise_;
};

TEST(SchedulerProperty, NothingDoubleBookedNothingStarvedAndTheHeadIsNeverDelayed) {
  EXPECT_TRUE(always_holds([] { Simulation{}.run(*rc::gen::container<std::vector<Arrival>>(arrivals())); }));
}

}  // namespace
}  // namespace stoker
