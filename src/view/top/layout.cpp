#include "view/top/layout.h"

#include <array>

#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "view/top/graphs.h"
#include "view/top/job_table.h"
#include "view/top/panes.h"

namespace stoker::top {
namespace {

constexpr int kLeastLogRows = 3;
constexpr int kMostBriefWhyRows = 4;
constexpr int kTallestGraph = 6;
constexpr int kSnapshotLogRows = 10;

struct Help {
  std::string_view keys;
  std::string_view does;
};

constexpr auto kHelp = std::to_array<Help>({
    {"Up Down, k j", "choose a job, or scroll"},
    {"PgUp PgDn, b Space", "the same by pages"},
    {"Home End, G", "to the start or the end; at its end a log is followed"},
    {"f", "filter by id, name, user, account or partition"},
    {"a", "everybody's jobs, or only yours"},
    {"g", "every GPU and node of the job"},
    {"l, Enter", "its log"},
    {"e", "its error file, if it has one, or its output"},
    {"/", "search the log, upwards"},
    {"n N", "the next match upwards, or downwards"},
    {"w", "why it waits, hangs or has failed"},
    {"Tab", "the next of these pages"},
    {"s", "a shell in the job"},
    {"c", "cancel the job, after a question"},
    {"Esc", "back to the list, or clear the filter"},
    {"q, Ctrl-C", "back, or quit"},
});

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

// Where some do not fit, the last line says so.
Lines at_most(Lines lines, int rows, std::string_view where_the_rest_is) {
  if (std::ssize(lines) <= rows) return lines;
  lines.resize(std::max(rows, 0));
  if (rows > 0) lines.back() = Line{fmt::format("        ... {}", where_the_rest_is), Style::Faint};
  return lines;
}

// The feed may still be at the job before.
const CloseUp& close_up_of(const JobRecord& job, const Picture& picture) {
  static const CloseUp nothing;
  return picture.close_up.job == job.id ? picture.close_up : nothing;
}

Line header(const State& state, const Picture& picture, Time now) {
  Line line = Line{" " + picture.cluster, Style::Strong};
  if (picture.gpus > 0)
    line.add(fmt::format("   {} of {} used", picture.used_gpus, counted(picture.gpus, "GPU")));
  line.add(state.interest.everybody ? "   all: " : "   yours: ", Style::Faint)
      .add(fmt::format("{} running, {} waiting", picture.running, picture.waiting));
  if (!state.interest.filter.empty())
    line.add("   filter: ", Style::Faint).add(state.interest.filter, Style::Warning);
  const std::string clock = format_local(now, " %T");
  const int clock_at = state.size.columns - static_cast<int>(clock.size()) - 1;
  return line.cells() > clock_at ? line : line.fill_to(clock_at).add(clock, Style::Faint);
}

Line key_line(std::initializer_list<Help> keys) {
  Line line;
  for (const Help& help : keys)
    line.add(" ").add(help.keys, Style::Strong).add(fmt::format(" {} ", help.does), Style::Faint);
  return line;
}

Line footer(const State& state, const Picture& picture) {
  if (state.prompt == Prompt::Cancel) {
    return Line{fmt::format(" Cancel job {}? y/n  ", format_job_id(*state.doomed)), Style::Bad}.add(
        state.doomed->request.name);
  }
  if (state.prompt != Prompt::None) {
    return Line{state.prompt == Prompt::Filter ? " Filter: " : " Search the log: ", Style::Strong}
        .add(state.typed)
        .add(" ", Style::Marked);
  }
  if (!state.notice.empty()) return Line{" " + state.notice, Style::Warning};
  if (!picture.trouble.empty()) return Line{" Not up to date: " + picture.trouble, Style::Bad};
  if (state.page == Page::Log)
    return key_line({{"?", "help"},
                     {"q", "back"},
                     {"/", "search"},
                     {"n N", "next, previous"},
                     {"End", "follow"},
                     {"e", "errors"}});
  return key_line({{"?", "help"},
                   {"q", state.page == Page::Jobs ? "quit" : "back"},
                   {"f", "filter"},
                   {"g", "GPUs"},
                   {"l", "log"},
                   {"/", "search"},
                   {"w", "why"},
                   {"s", "shell"},
                   {"c", "cancel"}});
}

Line job_rule(const JobRecord& job, int columns, const Look& look, Time now) {
  return rule(job_title(job, now), fold_hostlist(node_names(job.allocation)), columns, look);
}

int graph_height(const CloseUp& close_up, int rows) {
  return std::clamp<int>((rows - 1) / std::max<int>(static_cast<int>(close_up.gpus.size()), 1), 1,
                         kTallestGraph);
}

// The list takes a quarter, the log what the job's figures leave, and the figures leave it a little.
Lines jobs_page(const State& state, const Picture& picture, const Look& look, Time now) {
  const auto [columns, rows] = state.size;
  Lines lines = job_table(picture, state.interest, columns, std::max(rows / 4, 1), now);
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr) return lines;
  const CloseUp& close_up = close_up_of(row->job, picture);
  lines.push_back(job_rule(row->job, columns, look, now));
  const auto room = [&] { return rows - 2 - static_cast<int>(lines.size()); };
  append(lines, at_most(why_lines(row->job, close_up, columns, true, now),
                        row->job.started ? kMostBriefWhyRows : room(), "w shows all of it"));
  if (!row->job.started) return lines;

  Lines below = cpu_graphs(close_up, columns, false, look);
  append(below, figure_lines(row->job, close_up, columns));
  const int for_gpus = room() - static_cast<int>(below.size()) - 1 - kLeastLogRows;
  append(lines, at_most(gpu_graphs(close_up.gpus, columns, graph_height(close_up, for_gpus * 2 / 3), look),
                        for_gpus, fmt::format("g shows all {}", counted(std::ssize(close_up.gpus), "GPU"))));
  append(lines, below);
  lines.push_back(rule(Line{"Log"}, log_note(state, row->job, close_up), columns, look));
  append(lines, log_lines(state, row->job, close_up, room()));
  return lines;
}

// All of a page that scrolls.
Lines whole_page(const State& state, const Picture& picture, const Look& look, Time now) {
  const int columns = state.size.columns;
  Lines lines;
  const Row* row = picture.chosen(state.interest.job);
  if (state.page == Page::Help) {
    for (const Help& help : kHelp)
      lines.push_back(Line{" "}.left(help.keys, 20, Style::Strong).add(help.does));
  } else if (row != nullptr && state.page == Page::Why) {
    lines = why_lines(row->job, close_up_of(row->job, picture), columns, false, now);
  } else if (row != nullptr) {
    const CloseUp& close_up = close_up_of(row->job, picture);
    Lines below = cpu_graphs(close_up, columns, true, look);
    append(below, figure_lines(row->job, close_up, columns));
    for (const std::string& note : close_up.report ? close_up.report->notes : Strings{})
      add_paragraph(below, "Note", note, columns);
    lines = gpu_graphs(close_up.gpus, columns,
                       graph_height(close_up, state.size.page_rows() - static_cast<int>(below.size())), look);
    append(lines, below);
    if (!row->job.started) lines.emplace_back(" It has not run.", Style::Faint);
  }
  return lines;
}

Lines other_page(const State& state, const Picture& picture, const Look& look, Time now) {
  const int columns = state.size.columns;
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr && state.page != Page::Help) return jobs_page(state, picture, look, now);
  if (state.page == Page::Log) {
    const CloseUp& close_up = close_up_of(row->job, picture);
    Lines lines{rule(job_title(row->job, now), log_note(state, row->job, close_up), columns, look)};
    append(lines, log_lines(state, row->job, close_up, state.size.page_rows()));
    return lines;
  }
  Lines lines = whole_page(state, picture, look, now);
  const int beyond = std::max(static_cast<int>(lines.size()) - state.size.page_rows(), 0);
  const int scrolled = std::min(state.scrolled, beyond);
  lines.erase(lines.begin(), lines.begin() + scrolled);
  lines.insert(lines.begin(),
               rule(state.page == Page::Help ? Line{"Keys", Style::Strong} : job_title(row->job, now),
                    scrolled < beyond ? counted(beyond - scrolled, "line") + " below" : "", columns, look));
  return lines;
}

}  // namespace

Lines lay_out(const State& state, const Picture& picture, const Look& look, Time now) {
  Lines lines{header(state, picture, now)};
  append(lines, (state.page == Page::Jobs ? jobs_page : other_page)(state, picture, look, now));
  lines.resize(state.size.rows - 1);
  lines.push_back(footer(state, picture));
  return lines;
}

Lines lay_out_snapshot(const State& state, const Picture& picture, const Look& look, Time now) {
  const int columns = state.size.columns;
  Lines lines{header(state, picture, now)};
  append(lines, job_table(picture, state.interest, columns, static_cast<int>(picture.rows.size()), now));
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr) return lines;
  const CloseUp& close_up = close_up_of(row->job, picture);
  lines.push_back(job_rule(row->job, columns, look, now));
  append(lines, why_lines(row->job, close_up, columns, true, now));
  if (!row->job.started) return lines;
  append(lines, gpu_graphs(close_up.gpus, columns, 1, look));
  append(lines, cpu_graphs(close_up, columns, false, look));
  append(lines, figure_lines(row->job, close_up, columns));
  lines.push_back(rule(Line{"Log"}, "", columns, look));
  append(lines, log_lines(state, row->job, close_up, kSnapshotLogRows));
  return lines;
}

int lines_beyond_page(const State& state, const Picture& picture) {
  return std::max(static_cast<int>(whole_page(state, picture, {}, {}).size()) - state.size.page_rows(), 0);
}

}  // namespace stoker::top
