#include "site/fabric/conductor.h"

#include <map>

#include "base/console.h"
#include "model/sizes.h"
#include "site/fabric/table.h"

namespace stoker::fabric {
namespace {

// TCP has long levelled off here, and a job's tasks may have little memory.
constexpr std::int64_t kMostTcpBytes = 64 * kMebibyte;
// Smaller sizes would compare the nodes' latencies, which vary more than a fault.
constexpr std::int64_t kLeastProbeBytes = 4 * kMebibyte;
// TCP shares its CPUs and its network with everything else.
constexpr double kShareOfBest = 0.8;
constexpr double kShareOfBestOverTcp = 0.5;
constexpr std::size_t kFieldsOfGpu = 4;

// The tasks of one all-reduce.
struct Team {
  std::vector<int> tasks;
  std::string failure;  // after which it gets no more orders
  std::vector<Strings> answers;
};

class Conductor {
 public:
  Conductor(Crew& crew, const Seat& seat, const Settings& settings)
      : crew_(crew), seat_(seat), settings_(settings) {}

  Result<Judgement> run() && {
    TRY(look());
    sweep();
    Search search;
    if (!has_lost_tasks_ && wants_search()) {
      remark("testing the {} nodes {}at {}", run_.nodes().size(),
             run_.nodes().size() > 2 ? "in pairs " : "alone ", human_bytes(probe_bytes()));
      search = search_nodes(searched_nodes(), share_of_best(),
                            [this](const auto& groups) { return probe(groups); });
    }
    return judge_run(std::move(run_), settings_.expected, std::move(search));
  }

 private:
  int ranks_of_task() const { return run_.is_tcp ? 1 : settings_.gpus; }

  Team team_on(const Strings& nodes) const {
    Team team;
    for (int task = 0; task < seat_.tasks; ++task) {
      if (contains(nodes, crew_.members()[task].node)) team.tasks.push_back(task);
    }
    return team;
  }

  // `order_for` gets a position in the team, and may leave the order's name empty to give none.
  void tell(std::vector<Team>& teams, const std::function<Order(const Team&, std::size_t)>& order_for) {
    std::vector<Errand> errands;
    for (const Team& team : teams) {
      Errand& errand = errands.emplace_back();
      for (std::size_t i = 0; team.failure.empty() && i < team.tasks.size(); ++i) {
        Order order = order_for(team, i);
        order.task = team.tasks[i];
        if (!order.name.empty()) errand.push_back(std::move(order));
      }
    }
    const auto results = crew_.ask(errands);
    for (std::size_t i = 0; i < teams.size(); ++i) {
      if (!results[i]) teams[i].failure = results[i].error().message;
      if (results[i]) teams[i].answers = *results[i];
    }
  }

  Result<> look() {
    std::vector<Team> all{team_on(seat_.nodes)};
    tell(all, [](const Team&, std::size_t) { return Order{.name = say::kLook}; });
    if (!all.front().failure.empty()) return fail("{}", all.front().failure);
    const std::vector<Strings>& answers = all.front().answers;
    run_.is_tcp = answers.front().empty();
    run_.library = text_at(answers.front(), 0);
    most_bytes_ = run_.is_tcp ? kMostTcpBytes : INT64_MAX;
    for (int task = 0; task < seat_.tasks; ++task) TRY(add_ranks(task, answers[task]));
    if (run_.is_tcp && !settings_.tcp) {
      run_.notes.emplace_back(seat_.gpus == GpuHolding::Virtual
                                  ? "The job's GPUs are virtual, so they have no figure."
                                  : "The job has no GPUs.");
    }
    if (seat_.is_one_machine && (run_.is_tcp || seat_.nodes.size() > 1))
      run_.notes.emplace_back("All ranks are on one machine, so this says nothing of a network.");
    if (most_bytes_ < settings_.last_bytes) {
      run_.notes.push_back(fmt::format("Sizes stop at {}, {}.", human_bytes(most_bytes_),
                                       run_.is_tcp ? "the limit for TCP" : "a third of a GPU's free memory"));
    }
    return crew_.reset();
  }

  Result<> add_ranks(int task, const Strings& answer) {
    const Member& member = crew_.members()[task];
    if (answer.empty() != run_.is_tcp) {
      return fail("{} has no GPU, and {} has", crew_.name_of(run_.is_tcp ? 0 : task),
                  crew_.name_of(run_.is_tcp ? task : 0))
          .advise("Ask for GPUs on every node with --gpus-per-node, or test the network alone with --tcp.");
    }
    if (run_.is_tcp) run_.ranks.push_back({member.node, member.pid});
    if (const std::string library = text_at(answer, 0); library != run_.library && run_.notes.empty())
      run_.notes.push_back(
          fmt::format("{} has {}, unlike {}.", member.node, library, crew_.members()[0].node));
    for (std::size_t at = 1; at + kFieldsOfGpu <= answer.size(); at += kFieldsOfGpu) {
      const Rank rank{member.node, member.pid, static_cast<int>(number_at(answer, at)), answer[at + 1],
                      answer[at + 2]};
      const auto [user, is_first] = gpu_users_.emplace(std::pair{rank.node, rank.bus}, task);
      if (!is_first && !rank.bus.empty()) {
        return fail("{} and {} have the same GPU, {}", crew_.name_of(user->second), crew_.name_of(task),
                    rank.bus)
            .advise("Each rank needs a whole GPU: ask for more GPUs or fewer tasks.");
      }
      run_.ranks.push_back(rank);
      most_bytes_ = std::min(most_bytes_, number_at(answer, at + 3) / 3);
    }
    return {};
  }

  void form(std::vector<Team>& teams, std::int64_t bytes) {
    const std::string transport = run_.is_tcp ? say::kTcp : say::kGpu;
    tell(teams, [&](const Team&, std::size_t i) {
      return run_.is_tcp || i == 0 ? Order{.name = say::kOffer, .details = {transport}} : Order{};
    });
    tell(teams, [&](const Team& team, std::size_t i) {
      const std::size_t contact = run_.is_tcp ? (i + 1) % team.tasks.size() : 0;
      return Order{.name = say::kJoin,
                   .details = {transport, std::to_string(i * ranks_of_task()),
                               std::to_string(team.tasks.size() * ranks_of_task()),
                               std::to_string(bytes / kElementBytes), text_at(team.answers[contact], 0),
                               crew_.members()[team.tasks[contact]].address}};
    });
  }

  // The mean of the tasks' times, as nccl-tests takes it. Absent for a team that has failed.
  std::vector<std::optional<Timing>> time(std::vector<Team>& teams, std::int64_t bytes, bool in_place) {
    tell(teams, [&](const Team&, std::size_t) {
      return Order{.name = say::kTime,
                   .details = {std::to_string(bytes / kElementBytes), in_place ? "1" : "0"}};
    });
    std::vector<std::optional<Timing>> timings;
    for (const Team& team : teams) {
      double microseconds = 0;
      std::int64_t wrong = 0;
      for (const Strings& answer : team.answers) {
        microseconds += number_at(answer, 0) / 1e3 / team.answers.size();
        wrong += number_at(answer, 1);
      }
      timings.emplace_back();
      if (team.failure.empty())
        timings.back() = timing_of(bytes, team.tasks.size() * ranks_of_task(), microseconds, wrong);
    }
    return timings;
  }

  // A task that is lost explains a failure better than those that waited for it.
  void disband(std::vector<Team>& teams) {
    tell(teams, [](const Team&, std::size_t) { return Order{.name = say::kLeave}; });
    if (const auto reset = crew_.reset(); !reset) {
      has_lost_tasks_ = true;
      run_.failure = reset.error().message;
    }
  }

  void show(const std::string& text) const {
    if (!settings_.json) print_text(text);
  }

  void sweep() {
    const std::vector<std::int64_t> sizes = sizes_of(settings_, most_bytes_);
    show(table_head(run_, settings_, sizes.back()));
    std::vector<Team> all{team_on(seat_.nodes)};
    form(all, sizes.back());
    for (const std::int64_t bytes : sizes) {
      Row row{bytes, bytes / kElementBytes};
      if (settings_.out_of_place) row.out_of_place = time(all, bytes, false).front();
      row.in_place = time(all, bytes, true).front();
      if (!row.in_place) break;
      run_.rows.push_back(row);
      show(table_row(row));
    }
    disband(all);
    if (run_.failure.empty()) run_.failure = all.front().failure;
    show((run_.failure.empty() ? table_foot(run_) : "") + "\n");
  }

  bool wants_search() const {
    const std::size_t nodes = run_.nodes().size();
    if (!settings_.pairs || nodes < 2 || (nodes == 2 && (run_.is_tcp || run_.ranks.size() == 2)))
      return false;
    return share_of_best() > 0 || !run_.failure.empty() || run_.wrong() > 0;
  }

  // On one machine, TCP's figures differ by who got the CPUs.
  double share_of_best() const {
    if (!run_.is_tcp) return kShareOfBest;
    return seat_.is_one_machine ? 0 : kShareOfBestOverTcp;
  }

  std::int64_t probe_bytes() const {
    const std::int64_t bytes =
        std::min(std::max(sizes_of(settings_, most_bytes_).back(), kLeastProbeBytes), most_bytes_);
    return bytes - bytes % kElementBytes;
  }

  std::vector<SearchedNode> searched_nodes() const {
    std::vector<SearchedNode> nodes;
    for (const std::string& name : run_.nodes()) {
      Run alone{.is_tcp = run_.is_tcp};
      for (const Rank& rank : run_.ranks) {
        if (rank.node == name) alone.ranks.push_back(rank);
      }
      // By their models only: a node that has lost a GPU is still measured against the others.
      nodes.push_back({name, !run_.is_tcp && alone.ranks.size() > 1, alone.model()});
      if (const auto mark = known_mark(alone); mark && probe_bytes() >= kLargeBytes)
        nodes.back().mark = *mark;
    }
    return nodes;
  }

  std::vector<Probe> probe(const std::vector<Strings>& groups) {
    std::vector<Team> teams;
    for (const Strings& nodes : groups) teams.push_back(team_on(nodes));
    form(teams, probe_bytes());
    const auto timings = time(teams, probe_bytes(), true);
    std::vector<Probe> probes;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      probes.push_back({.nodes = groups[i], .failure = teams[i].failure});
      if (timings[i]) probes.back() = {groups[i], timings[i]->bus_bandwidth, *timings[i]->wrong};
    }
    disband(teams);
    return probes;
  }

  Crew& crew_;
  const Seat& seat_;
  const Settings& settings_;
  Run run_;
  std::int64_t most_bytes_ = 0;
  std::map<std::pair<std::string, std::string>, int> gpu_users_;  // by node and bus
  bool has_lost_tasks_ = false;
};

}  // namespace

Result<Judgement> conduct(Crew& crew, const Seat& seat, const Settings& settings) {
  return Conductor{crew, seat, settings}.run();
}

}  // namespace stoker::fabric
