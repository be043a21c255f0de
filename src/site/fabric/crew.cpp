#include "site/fabric/crew.h"

#include "slurm/hostlist.h"

namespace stoker::fabric {
namespace {

// The first to complain may be the neighbour of one that has died, whose own news is on its way.
constexpr Millis kWaitForCause{500};
// An agent answers a reset at once, or when it has given up waiting for its worker to go.
constexpr Seconds kResetPatience{10};

}  // namespace

struct Crew::Progress {
  std::vector<std::optional<Strings>> answers;  // beside the errand's orders
  Steady::time_point deadline;
  std::string failure;
  bool is_death = false;

  bool is_over() const { return is_death || !contains(answers, std::nullopt) || Steady::now() >= deadline; }
};

Crew::~Crew() {
  for (const Member& member : members_) member.line.send({say::kBye});
}

Result<> Crew::gather(Door door, const Seat& seat) {
  members_.resize(seat.tasks);
  const auto deadline = Steady::now() + patience_;
  for (int present = 0; present < seat.tasks;) {
    auto guest = door.admit(deadline);
    if (!guest) break;
    const int task = parse_number(text_at(guest->hello, 0)).value_or(-1);
    const std::string node = text_at(guest->hello, 1);
    if (task < 0 || task >= seat.tasks || members_[task].line.is_open() || !contains(seat.nodes, node))
      continue;
    members_[task] = {node, static_cast<int>(number_at(guest->hello, 2)), guest->address,
                      Line{std::move(guest->socket)}};
    ++present;
  }
  std::vector<int> absent;
  for (int task = 0; task < seat.tasks; ++task) {
    if (!members_[task].line.is_open()) absent.push_back(task);
  }
  if (absent.empty()) return {};
  Strings silent = seat.nodes;
  std::erase_if(silent, [&](const std::string& node) { return contains(members_, node, &Member::node); });
  return fail("{}{} {} did not come within {} s{}", noun_, absent.size() > 1 ? "s" : "", fold_numbers(absent),
              patience_.count(), silent.empty() ? "" : ": nothing was heard from " + fold_hostlist(silent))
      .advise("Every task must run `stoker fabric`, and reach port {} of {}.", door.port(), seat.node);
}

std::string Crew::name_of(int task) const { return names_of({task}); }

std::string Crew::names_of(const std::vector<int>& tasks) const {
  std::vector<int> sorted = tasks;
  std::ranges::sort(sorted);
  Strings nodes;
  for (const int task : sorted) {
    if (!contains(nodes, members_[task].node)) nodes.push_back(members_[task].node);
  }
  return fmt::format("{}{} {} on {}", noun_, tasks.size() > 1 ? "s" : "", fold_numbers(sorted),
                     fold_hostlist(nodes));
}

void Crew::note_answers(const Errand& errand, Progress& progress) {
  for (std::size_t i = 0; i < errand.size(); ++i) {
    Line& line = members_[errand[i].task].line;
    const auto note_failure = [&](bool is_death, std::string_view what) {
      progress.answers[i].emplace();
      if (progress.is_death || (!is_death && !progress.failure.empty())) return;
      progress.failure = fmt::format("{}{} {}", name_of(errand[i].task), is_death ? "" : ":", what);
      progress.is_death = is_death;
      progress.deadline = std::min(progress.deadline, Steady::now() + kWaitForCause);
    };
    while (const auto answer = line.next()) {
      if (answer->size() < 2 || number_at(*answer, 1) != order_number_) continue;
      progress.answers[i].emplace(answer->begin() + 2, answer->end());
      if (answer->front() != say::kDone) note_failure(answer->front() == say::kDied, text_at(*answer, 2));
    }
    if (!line.is_open() && !progress.answers[i]) note_failure(true, "is gone");
  }
}

std::vector<Crew::Progress> Crew::await_errands(const std::vector<Errand>& errands, Seconds patience) {
  ++order_number_;
  std::vector<Progress> all;
  for (const Errand& errand : errands) {
    all.push_back({std::vector<std::optional<Strings>>(errand.size()), Steady::now() + patience});
    for (const Order& order : errand) {
      Strings fields{order.name, std::to_string(order_number_)};
      fields.insert(fields.end(), order.details.begin(), order.details.end());
      members_[order.task].line.send(fields);
    }
  }
  while (true) {
    Poller poller;
    bool is_waiting = false;
    for (std::size_t i = 0; i < errands.size(); ++i) {
      note_answers(errands[i], all[i]);
      if (all[i].is_over()) continue;
      is_waiting = true;
      poller.until(all[i].deadline);
      for (const Order& order : errands[i]) {
        Line& line = members_[order.task].line;
        if (line.is_open()) poller.on(line.fd(), POLLIN, [&line] { line.pump(); });
      }
    }
    if (!is_waiting) return all;
    poller.wait();
  }
}

std::vector<Result<std::vector<Strings>>> Crew::ask(const std::vector<Errand>& errands) {
  std::vector<Result<std::vector<Strings>>> results;
  for (Progress& progress : await_errands(errands, patience_)) {
    const Errand& errand = errands[results.size()];
    std::vector<Strings> answers;
    std::vector<int> late;
    for (std::size_t i = 0; i < errand.size(); ++i) {
      if (!progress.answers[i]) late.push_back(errand[i].task);
      answers.push_back(progress.answers[i].value_or(Strings{}));
    }
    if (progress.failure.empty() && !late.empty())
      progress.failure =
          fmt::format("{} did not finish within {} s (--timeout)", names_of(late), patience_.count());
    results.emplace_back(std::move(answers));
    if (!progress.failure.empty()) results.back() = fail("{}", progress.failure);
  }
  return results;
}

Result<> Crew::reset() {
  std::vector<Errand> errands(members_.size());
  for (int task = 0; task < std::ssize(members_); ++task) errands[task] = {{task, say::kReset}};
  std::vector<int> lost;
  const std::vector<Progress> all = await_errands(errands, kResetPatience);
  for (int task = 0; task < std::ssize(members_); ++task) {
    if (all[task].answers.front() && all[task].failure.empty()) continue;
    members_[task].line = {};
    lost.push_back(task);
  }
  if (lost.empty()) return {};
  return fail("{} no longer answer{}", names_of(lost), lost.size() == 1 ? "s" : "");
}

}  // namespace stoker::fabric
