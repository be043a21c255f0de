#include "view/top/state.h"

#include "base/encoding.h"
#include "report/cells.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "view/top/layout.h"

namespace stoker::top {
namespace {

constexpr int kFar = 1'000'000;

// In lines, downwards. Absent for a key that moves nothing.
std::optional<int> distance_of(const Key& key, int page) {
  if (key.kind == Key::Up || key.text == "k") return -1;
  if (key.kind == Key::Down || key.text == "j") return 1;
  if (key.kind == Key::PageUp || key.text == "b") return -page;
  if (key.kind == Key::PageDown || key.text == " ") return page;
  if (key.kind == Key::Home) return -kFar;
  if (key.kind == Key::End || key.text == "G") return kFar;
  return std::nullopt;
}

void choose(State& state, JobId job) {
  if (std::exchange(state.interest.job, job) == job) return;
  state.log_floor = state.found = std::nullopt;
  state.scrolled = 0;
}

void move_choice(State& state, int distance, const Picture& picture) {
  if (const Row* row = picture.chosen(state.interest.job)) {
    const auto position =
        std::clamp<std::ptrdiff_t>(row - picture.rows.data() + distance, 0, std::ssize(picture.rows) - 1);
    choose(state, picture.rows[position].job.id);
  }
}

// The line that is so many rows of the screen away, and at least one line.
std::int64_t walk(const LogTail& log, std::int64_t from, int rows, int columns) {
  const int step = rows < 0 ? -1 : 1;
  std::int64_t line = from;
  for (int left = std::abs(rows); line + step >= log.begin() && line + step < log.end(); line += step) {
    left -= rows_of_log_line(log.line(std::max(line, line + step)), columns);
    if (left < 0 && line != from) break;
  }
  return line;
}

void show_log_down_to(State& state, std::int64_t line, const LogTail& log) {
  const int below_first =
      state.size.page_rows() - rows_of_log_line(log.line(log.begin()), state.size.columns);
  state.log_floor =
      std::max(line, below_first > 0 ? walk(log, log.begin(), below_first, state.size.columns) : log.begin());
}

void scroll_log(State& state, int distance, const LogTail& log) {
  if (log.empty()) return;
  const std::int64_t last = log.end() - 1;
  const std::int64_t floor = std::clamp(state.log_floor.value_or(last), log.begin(), last);
  show_log_down_to(state, walk(log, floor, distance, state.size.columns), log);
  if (state.log_floor == last) state.log_floor.reset();
}

// A log is read from its end, so a search goes upwards first.
void search_log(State& state, int step, const LogTail& log) {
  if (state.search.empty()) return;
  state.page = Page::Log;
  const std::int64_t from = state.found ? *state.found + step : state.log_floor.value_or(log.end() - 1);
  auto match = log.find(state.search, from, step);
  if (!match && (match = log.find(state.search, step < 0 ? log.end() - 1 : log.begin(), step)))
    state.notice = step < 0 ? "Went on from the end." : "Went on from the start.";
  if (!match) {
    state.notice =
        fmt::format("\"{}\" is not in {}.", state.search, log.is_whole() ? "the log" : "the log's last part");
    return;
  }
  state.found = match;
  const std::int64_t below = walk(log, *match, state.size.page_rows() / 3, state.size.columns);
  const bool hides_it = walk(log, below, 1 - state.size.page_rows(), state.size.columns) >= *match;
  show_log_down_to(state, hides_it ? *match : below, log);
}

void move(State& state, int distance, const Picture& picture) {
  if (state.page == Page::Jobs) {
    move_choice(state, distance, picture);
  } else if (state.page == Page::Log) {
    scroll_log(state, distance, picture.close_up.log);
  } else {
    state.scrolled = std::clamp(state.scrolled + distance, 0, lines_beyond_page(state, picture));
  }
}

void turn_to(State& state, Page page) {
  state.page = state.page == page ? Page::Jobs : page;
  state.scrolled = 0;
  state.log_floor = state.found = std::nullopt;
}

void type(State& state, const Key& key, const Picture& picture) {
  std::string& typed = state.typed;
  if (key.kind == Key::Character) typed += key.text;
  if (key.kind == Key::Erase || key.kind == Key::Escape) typed.clear();
  if (key.kind == Key::Backspace) {
    while (!typed.empty() && continues_character(typed.back())) typed.pop_back();
    if (!typed.empty()) typed.pop_back();
  }
  if (state.prompt == Prompt::Filter) state.interest.filter = typed;
  if (key.kind != Key::Enter && key.kind != Key::Escape) return;
  if (std::exchange(state.prompt, Prompt::None) == Prompt::Search) {
    state.search = typed;
    state.found.reset();
    search_log(state, -1, picture.close_up.log);
  }
}

Order answer(State& state, const Key& key) {
  state.prompt = Prompt::None;
  JobRecord job = *std::exchange(state.doomed, std::nullopt);
  const bool is_yes = lower(key.text) == "y";
  state.notice = is_yes ? fmt::format("Cancelling job {}...", format_job_id(job))
                        : fmt::format("Job {} was left alone.", format_job_id(job));
  return is_yes ? Order{Order::Cancel, std::move(job)} : Order{};
}

Order act_on_job(State& state, char letter, const Picture& picture) {
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr) return {};
  const JobRecord& job = row->job;
  if (letter == 's' && job.state == JobState::Running) {
    state.notice = "Opening a shell...";
    return {Order::Shell, job};
  }
  if (letter == 'c' && !is_finished(job.state)) {
    state.prompt = Prompt::Cancel;
    state.doomed = job;
  } else {
    state.notice = fmt::format("Job {} is {}{}.", format_job_id(job), state_name(job.state),
                               letter == 's' ? ", and only a running job has a shell" : " already");
  }
  return {};
}

Order command(State& state, char letter, const Picture& picture) {
  switch (letter) {
    case 'q':
      if (state.page == Page::Jobs) return {Order::Quit};
      turn_to(state, Page::Jobs);
      break;
    case 'g': turn_to(state, Page::Gpus); break;
    case 'l': turn_to(state, Page::Log); break;
    case 'w': turn_to(state, Page::Why); break;
    case 'h':
    case '?': turn_to(state, Page::Help); break;
    case 'a': state.interest.everybody = !state.interest.everybody; break;
    case 'e':
      state.interest.stream =
          state.interest.stream == LogStream::Output ? LogStream::Error : LogStream::Output;
      state.log_floor = state.found = std::nullopt;
      break;
    case 'f':
      turn_to(state, Page::Jobs);
      state.prompt = Prompt::Filter;
      state.typed = state.interest.filter;
      break;
    case '/':
      state.prompt = Prompt::Search;
      state.typed.clear();
      break;
    case 'n': search_log(state, -1, picture.close_up.log); break;
    case 'N': search_log(state, 1, picture.close_up.log); break;
    case 'c':
    case 's': return act_on_job(state, letter, picture);
    default: state.notice = "? lists the keys."; break;
  }
  return {};
}

}  // namespace

int rows_of_log_line(std::string_view line, int columns) {
  int rows = 1;
  for (columns = std::max(columns, 2); std::cmp_greater(cells_of(line), columns); ++rows)
    line.remove_prefix(first_cells(line, columns).size());
  return rows;
}

Order press(State& state, const Key& key, const Picture& picture) {
  state.notice.clear();
  if (key.kind == Key::Interrupt) return {Order::Quit};
  if (key.kind == Key::Suspend) return {Order::Suspend};
  if (key.kind == Key::Redraw) return {Order::Redraw};
  // Pasted text is never a command: the word "policy" would cancel a job.
  if (key.kind == Key::PasteStart || key.kind == Key::PasteEnd) {
    state.is_pasting = key.kind == Key::PasteStart;
    return {};
  }
  const bool takes_text = state.prompt == Prompt::Filter || state.prompt == Prompt::Search;
  if (state.is_pasting && (!takes_text || key.kind != Key::Character)) return {};
  if (state.prompt == Prompt::Cancel) return answer(state, key);
  if (state.prompt != Prompt::None) {
    type(state, key, picture);
  } else if (const auto distance =
                 distance_of(key, state.page == Page::Jobs ? state.size.rows / 4 : state.size.page_rows())) {
    move(state, *distance, picture);
  } else if (key.kind == Key::Enter) {
    turn_to(state, Page::Log);
  } else if (key.kind == Key::Tab) {
    turn_to(state,
            state.page >= Page::Why ? Page::Jobs : static_cast<Page>(static_cast<int>(state.page) + 1));
  } else if (key.kind == Key::Escape) {
    if (state.page == Page::Jobs) state.interest.filter.clear();
    state.search.clear();
    turn_to(state, Page::Jobs);
  } else if (key.kind == Key::Character) {
    return command(state, key.text.front(), picture);
  }
  return {};
}

}  // namespace stoker::top
