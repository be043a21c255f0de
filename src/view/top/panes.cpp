#include "view/top/panes.h"

#include "model/sizes.h"
#include "report/cells.h"
#include "report/facts.h"
#include "report/summary.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/names.h"
#include "view/top/job_table.h"

namespace stoker::top {
namespace {

constexpr int kMostTitleCells = 24;

void add_quote(Lines& lines, std::string_view label, const explain::Quote& quote, int columns) {
  add_paragraph(lines, label, fmt::format("{}:{}", quote.file, quote.line), columns);
  add_paragraph(lines, "", quote.text.substr(0, LogTail::kLongestLine), columns, Style::Faint);
}

void add_details(Lines& lines, const explain::Diagnosis& diagnosis, int columns) {
  if (diagnosis.evidence) add_quote(lines, "Where", *diagnosis.evidence, columns);
  Strings place;
  if (diagnosis.rank) place.push_back(fmt::format("rank {}", *diagnosis.rank));
  if (!diagnosis.node.empty()) place.push_back("node " + diagnosis.node);
  add_paragraph(lines, "On", join(place, ", "), columns);
  for (const std::string& detail : diagnosis.details) add_paragraph(lines, "Also", detail, columns);
  for (const explain::Quote& quote : diagnosis.related) add_quote(lines, "See", quote, columns);
  for (const explain::Consequence& one : diagnosis.consequences)
    add_paragraph(lines, "Then", fmt::format("{} ({})", one.what, counted(one.lines, "line")), columns);
}

// Wrapped, with every match marked.
Lines wrap_log_line(std::string_view text, std::string_view sought, int columns, Style style) {
  Lines rows(1);
  const std::size_t width = std::max(columns, 2);
  const auto put = [&](std::string_view part, Style look) {
    while (!part.empty()) {
      const std::string_view piece = first_cells(part, width - rows.back().cells());
      rows.back().add(piece, look);
      part.remove_prefix(piece.size());
      if (!part.empty()) rows.emplace_back();
    }
  };
  const std::string lowered = lower(text);
  std::size_t done = 0;
  for (std::size_t at = 0; !sought.empty() && (at = lowered.find(sought, done)) != std::string::npos;
       done = at + sought.size()) {
    put(text.substr(done, at - done), style);
    put(text.substr(at, sought.size()), Style::Marked);
  }
  put(text.substr(done), style);
  return rows;
}

bool has_error_file(const JobRecord& job) {
  if (!job.request.is_batch || !job.started) return false;
  const LogPaths paths = log_paths(job);
  return paths.error != paths.output;
}

std::string why_no_log(const JobRecord& job, const CloseUp& close_up) {
  if (!close_up.log_trouble.empty()) return close_up.log_trouble;
  if (!job.request.is_batch) return "It has no log: its output goes to its srun or salloc.";
  if (!job.started) return is_finished(job.state) ? "It never started." : "It has not started yet.";
  if (close_up.stream == LogStream::Error && !has_error_file(job))
    return "Its errors are in its output; e goes back there.";
  return close_up.is_log_read ? "Nothing has been written." : "";
}

}  // namespace

Line rule(const Line& title, std::string_view note, int columns, const Look& look) {
  const std::string_view dash = look.ascii ? "-" : "─";
  Line line = Line{dash, Style::Faint}.add(" ").add(title).add(" ");
  const Line end = Line{" "}.add(note, Style::Faint).add(" ").add(dash, Style::Faint);
  if (!note.empty() && line.cells() + end.cells() < columns)
    line.fill_to(columns - end.cells(), dash, Style::Faint).add(end);
  return line.fill_to(columns, dash, Style::Faint);
}

Line job_title(const JobRecord& job, Time now) {
  const std::string name = printable(job.request.name);
  const std::string_view shown = first_cells(name, kMostTitleCells);
  Line title{fmt::format("Job {} ({}{}) ", format_job_id(job), shown, shown == name ? "" : "~"),
             Style::Strong};
  title.add(state_name(job.state), style_of(job.state));
  if (job.state == JobState::Running && job.request.time_limit.value_or(kUnlimitedTime) != kUnlimitedTime) {
    const Millis left = std::max<Millis>(*job.request.time_limit - job.elapsed(now), 0ms);
    title.add(fmt::format(", {} left", human_duration(std::chrono::ceil<Minutes>(left))));
  }
  return title;
}

Lines figure_lines(const JobRecord& job, const CloseUp& close_up, int columns) {
  Lines lines;
  if (!close_up.report || !job.started) return lines;
  const JobReport& report = *close_up.report;
  for (const Fact& fact : is_finished(job.state) ? facts_of(report) : std::vector<Fact>{}) {
    if (fact.label == "CPU" || fact.label == "Memory") add_paragraph(lines, fact.label, fact.text, columns);
  }
  add_paragraph(lines, "Energy",
                describe(report.total_energy) +
                    (report.carbon.grams ? ", " + human_mass(*report.carbon.grams) + " CO2e" : ""),
                columns);
  std::ptrdiff_t count = 0;  // those that it shares too
  for (const NodeShare& share : job.allocation) count += std::ssize(share.gpus);
  if (const auto unseen = count - std::ssize(close_up.gpus); unseen > 0) {
    const bool are_virtual = contains(report.gpus, true, &GpuReport::is_virtual);
    add_paragraph(lines, "GPUs",
                  fmt::format("{} {}", unseen,
                              are_virtual ? "virtual, so there is nothing to measure" : "without readings"),
                  columns);
  }
  return lines;
}

Lines why_lines(const JobRecord& job, const CloseUp& close_up, int columns, bool is_brief, Time now) {
  using explain::Verdict;
  Lines lines;
  if (!close_up.diagnosis) {
    if (job.state == JobState::Pending) add_paragraph(lines, "Why", describe_wait(job, now), columns);
    return lines;
  }
  const explain::Diagnosis& diagnosis = *close_up.diagnosis;
  const bool is_calm = diagnosis.verdict == Verdict::Healthy || diagnosis.verdict == Verdict::Waiting;
  if (is_brief && diagnosis.verdict == Verdict::Healthy) return lines;
  add_paragraph(lines, "Why", diagnosis.cause, columns,
                is_calm                                  ? Style::Plain
                : diagnosis.verdict == Verdict::Doubtful ? Style::Warning
                                                         : Style::Bad);
  add_paragraph(lines, "Fix", diagnosis.fix, columns);
  if (!is_brief) add_details(lines, diagnosis, columns);
  return lines;
}

std::string log_note(const State& state, const JobRecord& job, const CloseUp& close_up) {
  Strings parts;
  if (close_up.stream == LogStream::Error) parts.emplace_back("errors; e: output");
  if (close_up.stream == LogStream::Output && has_error_file(job)) parts.emplace_back("e: errors");
  if (state.log_floor) {
    const std::int64_t below = std::max<std::int64_t>(close_up.log.end() - 1 - *state.log_floor, 0);
    parts.push_back(fmt::format("{} below; End follows", counted(below, "line")));
  } else if (holds_resources(job.state) && job.request.is_batch) {
    parts.emplace_back("following");
  }
  return join(parts, ", ");
}

Lines log_lines(const State& state, const JobRecord& job, const CloseUp& close_up, int rows) {
  const LogTail& log = close_up.log;
  Lines lines;
  if (log.empty()) {
    lines.emplace_back(" " + why_no_log(job, close_up), Style::Faint);
  } else {
    const std::string sought = lower(state.search);
    std::int64_t number = std::clamp(state.log_floor.value_or(log.end()), log.begin(), log.end() - 1);
    for (; number >= log.begin() && std::ssize(lines) < rows; --number) {
      const Lines wrapped = wrap_log_line(log.line(number), sought, state.size.columns,
                                          number == state.found ? Style::Strong : Style::Plain);
      lines.insert(lines.begin(), wrapped.begin(), wrapped.end());
    }
  }
  lines.erase(lines.begin(), lines.end() - std::clamp<std::ptrdiff_t>(rows, 0, std::ssize(lines)));
  return lines;
}

}  // namespace stoker::top
