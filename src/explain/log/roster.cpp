#include "explain/log/roster.h"

#include <csignal>

namespace stoker::explain {
namespace {

constexpr std::size_t kMostDeaths = 1024;
constexpr int kMostTasks = 16'384;
constexpr std::size_t kLongestNodeName = 64;

std::string node_at(std::string_view text) {
  return std::string{text.substr(0, std::min(text.find_first_of(" :.\n"), kLongestNodeName))};
}

bool is_kill(int exit_code) { return exit_code < 0 && exit_code != -SIGTERM && exit_code != -SIGABRT; }

// Known only from torchrun's first report, which has neither rank nor node.
bool is_unplaced(const Death& death, std::optional<int> task) {
  return death.who.local_rank && !death.who.rank && death.who.node.empty() &&
         (!death.who.task || death.who.task == task);
}

}  // namespace

void Roster::note(std::int64_t number, const LogLine& line) {
  const Speaker& speaker = line.speaker;
  highest_rank_ = std::max(highest_rank_, speaker.rank.value_or(-1));
  if (!speaker.node.empty() && nodes_.size() < 2) nodes_.insert(speaker.node);
  if (!speaker.node.empty() && speaker.task && *speaker.task < kMostTasks)
    node_of_task_.try_emplace(*speaker.task, speaker.node);

  if (leading_number(text_after(line.text, " nNodes ")) > 1 || holds(line.text, "via NET/Socket"))
    is_said_to_span_ = true;

  if (line.text.starts_with("  ")) {
    note_table(number, line);
  } else if (line.text.starts_with("srun: error: ")) {
    note_srun(number, message_of(line.text));
  } else if (holds(line.text, "failed (exitcode: ")) {
    note_failed_worker(number, line);
  } else if (line.text.starts_with("stoker: rank ")) {
    // rank 2 on gpu002 exited with status 1
    has_launcher_ = true;
    add({.who = {.rank = leading_number(text_after(line.text, "rank ")),
                 .node = node_at(text_after(line.text, " on "))},
         .line = number,
         .was_killed = holds(line.text, "by signal 9 ") || holds(line.text, "by signal 11 ")});
  }
}

// gpu002: tasks 4-5,7: Aborted
void Roster::note_srun(std::int64_t number, std::string_view message) {
  const auto [tasks, how] = cut(cut(text_after(message, ": task"), ' ').after.value_or(""), ':');
  const auto first = leading_number(tasks);
  if (!first || !how) return;
  const std::string node = node_at(message);
  for (const std::string_view range : split(tasks, ',')) {
    const int low = std::max(0, leading_number(range).value_or(*first));
    const int high = std::min(leading_number(text_after(range, "-")).value_or(low), kMostTasks);
    for (int task = low; task <= high && node_of_task_.try_emplace(task, node).second;) ++task;
  }
  const auto worker =
      std::ranges::find_if(deaths_, [&](const Death& one) { return is_unplaced(one, first); });
  if (worker != deaths_.end()) worker->who.learn_from({.task = first, .node = node});
  add({.who = {.task = first, .node = node},
       .line = number,
       .was_killed = holds(*how, "Killed") || holds(*how, "Out Of Memory") || holds(*how, "Segmentation")});
}

// failed (exitcode: -11) local_rank: 2 (pid: 4)
void Roster::note_failed_worker(std::int64_t number, const LogLine& line) {
  const auto local_rank = leading_number(text_after(line.text, "local_rank: "));
  const int code = leading_number(text_after(line.text, "(exitcode: ")).value_or(0);
  if (!local_rank || code == -SIGTERM) return;
  has_launcher_ = true;
  add({.who = {.task = line.speaker.task, .local_rank = local_rank},
       .line = number,
       .was_killed = is_kill(code)});
}

void Roster::note_table(std::int64_t number, const LogLine& line) {
  const auto [key, rest] = cut(line.text, ':');
  const std::string_view value = trim(rest.value_or(""));
  if (trim(key) == "time") entry_ = {.time_of_day = time_of_day_in(value)};
  if (trim(key) == "host") entry_.who.node = node_at(value);
  if (trim(key) == "rank") {
    entry_.who.rank = leading_number(value);
    entry_.who.local_rank = leading_number(text_after(value, "local_rank: "));
  }
  if (trim(key) != "exitcode" || !entry_.who.rank) return;
  const int code = leading_number(value).value_or(0);
  has_launcher_ = true;
  entry_.who.task = line.speaker.task;
  entry_.line = number;
  entry_.was_killed = is_kill(code);
  std::erase_if(deaths_, [&](const Death& one) {
    return is_unplaced(one, entry_.who.task) && one.who.local_rank == entry_.who.local_rank;
  });
  if (code != -SIGTERM) add(entry_);
  entry_ = {};
}

void Roster::add(Death death) {
  highest_rank_ = std::max(highest_rank_, death.who.rank.value_or(-1));
  if (!death.who.node.empty() && nodes_.size() < 2) nodes_.insert(death.who.node);
  if (deaths_.size() < kMostDeaths) deaths_.push_back(std::move(death));
}

const Death* Roster::death_of(const Speaker& who) const {
  const auto found = std::ranges::find_if(deaths_, [&](const Death& death) {
    if (who.rank) return death.who.rank == who.rank;
    return who.local_rank && death.who.local_rank == who.local_rank && death.who.task == who.task;
  });
  return found == deaths_.end() ? nullptr : &*found;
}

Speaker Roster::identify(Speaker who) const {
  if (const Death* death = death_of(who)) who.learn_from(death->who);
  const auto task = who.task || has_launcher_ ? who.task : who.rank;
  if (const auto found = node_of_task_.find(task.value_or(-1)); found != node_of_task_.end())
    who.learn_from({.node = found->second});
  return who;
}

}  // namespace stoker::explain
