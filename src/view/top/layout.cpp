#include "view/top/layout.h"

#include <array>

#include "model/sizes.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "view/top/graphs.h"
#include "view/top/job_table.h"
#include "view/top/panes.h"

namespace stoker::top {
namespace {

constexpr int kLeastLogRows = 3;
constexpr int kMostBriefWhyRows = 4;
constexpr int kRowsForEachWithheld = 12;
constexpr int kSnapshotLogRows = 10;
constexpr Seconds kSlowAnswer{4};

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
    {"q", "back, or quit"},
    {"Ctrl-C, Ctrl-Z", "quit from anywhere, or suspend"},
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

// As many of the parts as fit whole.
Line what_fits(const Lines& parts, int columns) {
  Line line;
  for (const Line& part : parts) {
    if (line.cells() == 0 || line.cells() + part.cells() <= columns) line.add(part);
  }
  return line;
}

Line header(const State& state, const Picture& picture, Time now) {
  Lines parts{Line{" " + picture.cluster, Style::Strong}};
  if (!state.interest.filter.empty())
    parts.push_back(Line{"   filter: ", Style::Faint}.add(state.interest.filter, Style::Warning));
  if (picture.gpus > 0)
    parts.emplace_back(fmt::format("   {} of {} used", picture.used_gpus, counted(picture.gpus, "GPU")));
  if (!picture.withheld.empty())
    parts.emplace_back(fmt::format(", {} withheld", picture.withheld.size()), Style::Warning);
  parts.push_back(Line{state.interest.everybody ? "   all: " : "   yours: ", Style::Faint}.add(
      fmt::format("{} running, {} waiting", picture.running, picture.waiting)));
  Line line = what_fits(parts, state.size.columns);
  const std::string clock = format_local(now, " %T");
  const int clock_at = state.size.columns - static_cast<int>(clock.size()) - 1;
  return line.cells() > clock_at ? line : line.fill_to(clock_at).add(clock, Style::Faint);
}

Lines withheld_lines(const Picture& picture) {
  Lines lines;
  for (const std::string& trouble : picture.withheld) lines.emplace_back(" " + trouble, Style::Warning);
  return lines;
}

Line key_line(int columns, std::initializer_list<Help> keys) {
  Lines parts;
  for (const Help& help : keys)
    parts.push_back(
        Line{" "}.add(help.keys, Style::Strong).add(fmt::format(" {} ", help.does), Style::Faint));
  return what_fits(parts, columns + 1);
}

Line footer(const State& state, const Picture& picture, Time now) {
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
  if (const Millis waited = now - picture.asking_since.value_or(now); waited > kSlowAnswer) {
    return Line{
        fmt::format(" Not up to date: no answer for {}", human_duration(std::chrono::floor<Seconds>(waited))),
        Style::Warning};
  }
  if (state.page == Page::Log)
    return key_line(state.size.columns, {{"?", "help"},
                                         {"q", "back"},
                                         {"/", "search"},
                                         {"n N", "next, previous"},
                                         {"End", "follow"},
                                         {"e", "errors"}});
  return key_line(state.size.columns, {{"?", "help"},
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

// Beneath the GPUs.
Lines cpus_and_figures(const JobRecord& job, const CloseUp& close_up, const GraphPlan& plan, int columns,
                       const Look& look) {
  Lines lines = cpu_graphs(close_up, plan, look);
  append(lines, figure_lines(job, close_up, columns));
  return lines;
}

// The list takes a quarter, the log what the job's figures leave, and the figures leave it a little.
Lines jobs_page(const State& state, const Picture& picture, const Look& look, Time now) {
  const auto [columns, rows] = state.size;
  Lines lines = at_most(withheld_lines(picture), rows / kRowsForEachWithheld,
                        "`stoker gpus` names all that are withheld");
  append(lines, job_table(picture, state.interest, columns, std::max(rows / 4, 1), now));
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr) return lines;
  const CloseUp& close_up = close_up_of(row->job, picture);
  lines.push_back(job_rule(row->job, columns, look, now));
  const auto room = [&] { return rows - 2 - static_cast<int>(lines.size()); };
  append(lines, at_most(why_lines(row->job, close_up, columns, true, now),
                        row->job.started ? kMostBriefWhyRows : room(), "w shows all of it"));
  if (!row->job.started) return lines;

  const int for_figures = room() - 1 - kLeastLogRows;
  const int for_gpus =
      for_figures - static_cast<int>(cpus_and_figures(row->job, close_up, {}, columns, look).size());
  const GraphPlan plan = plan_graphs(close_up, columns, for_gpus * 3 / 4, false);
  Lines figures = at_most(gpu_graphs(close_up, plan, look), for_gpus,
                          fmt::format("g shows all {}", counted(std::ssize(close_up.gpus), "GPU")));
  append(figures, cpus_and_figures(row->job, close_up, plan, columns, look));
  append(lines, at_most(std::move(figures), for_figures, "g shows the rest"));
  if (room() < 2) return lines;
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
    Lines notes;
    for (const std::string& note : close_up.report ? close_up.report->notes : Strings{})
      add_paragraph(notes, "Note", note, columns);
    const std::size_t below =
        cpus_and_figures(row->job, close_up, plan_graphs(close_up, columns, 0, true), columns, look).size() +
        notes.size();
    const GraphPlan plan =
        plan_graphs(close_up, columns, state.size.page_rows() - static_cast<int>(below), true);
    lines = gpu_graphs(close_up, plan, look);
    append(lines, cpus_and_figures(row->job, close_up, plan, columns, look));
    append(lines, notes);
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
  lines.push_back(footer(state, picture, now));
  return lines;
}

Lines lay_out_snapshot(const State& state, const Picture& picture, const Look& look, Time now) {
  const int columns = state.size.columns;
  Lines lines{header(state, picture, now)};
  append(lines, withheld_lines(picture));
  append(lines, job_table(picture, state.interest, columns, static_cast<int>(picture.rows.size()), now));
  const Row* row = picture.chosen(state.interest.job);
  if (row == nullptr) return lines;
  const CloseUp& close_up = close_up_of(row->job, picture);
  lines.push_back(job_rule(row->job, columns, look, now));
  append(lines, why_lines(row->job, close_up, columns, true, now));
  if (!row->job.started) return lines;
  const GraphPlan plan = plan_graphs(close_up, columns, 0, false);
  append(lines, gpu_graphs(close_up, plan, look));
  append(lines, cpus_and_figures(row->job, close_up, plan, columns, look));
  lines.push_back(rule(Line{"Log"}, "", columns, look));
  append(lines, log_lines(state, row->job, close_up, kSnapshotLogRows));
  return lines;
}

int lines_beyond_page(const State& state, const Picture& picture) {
  return std::max(static_cast<int>(whole_page(state, picture, {}, {}).size()) - state.size.page_rows(), 0);
}

}  // namespace stoker::top
