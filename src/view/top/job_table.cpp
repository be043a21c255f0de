#include "view/top/job_table.h"

#include "model/sizes.h"
#include "report/cells.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/quantities.h"

namespace stoker::top {
namespace {

struct Column {
  std::string_view heading;
  int most_cells;
  bool is_number;
  std::string (*cell)(const Row&, Time now);
  int cells = 0;
};

std::string place_or_fate(const Row& row, Time now) {
  const JobRecord& job = row.job;
  if (job.state == JobState::Pending) {
    const bool has_start = job.expected_start > now;
    return fmt::format(
        "{}{}", reason_name(job),
        has_start ? ", in " + human_duration(std::chrono::ceil<Minutes>(*job.expected_start - now)) : "");
  }
  if (!is_finished(job.state) || !job.ended)
    return (job.rehearsal != 0 ? "rehearsal: " : "") + fold_hostlist(node_names(job.allocation));
  return format_local(*job.ended, now - *job.ended < 20h ? "ended %R" : "ended %F");
}

// As squeue has it. Its width seldom changes, so the columns stand still.
std::string running_time(const Row& row, Time now) {
  if (!row.job.started) return "-";
  return format_short_duration(std::chrono::floor<Seconds>(row.job.elapsed(now)));
}

std::string gpu_count(const Row& row, Time) {
  const Tres size = row.job.started ? totals(row.job.allocation) : row.job.requested;
  if (size.gpu_count() > 0) return std::to_string(size.gpu_count());
  return size.shards > 0 ? counted(size.shards, "shard") : "-";
}

std::vector<Column> columns_for(const Interest& interest, int width) {
  std::vector<Column> columns{
      {"JOB", 16, false, [](const Row& row, Time) { return format_job_id(row.job); }},
      {"NAME", std::max(width / 4 - 2, 6), false, [](const Row& row, Time) { return row.job.request.name; }},
      {"USER", 10, false, [](const Row& row, Time) { return row.user; }},
      {"PARTITION", 14, false, [](const Row& row, Time) { return join(row.job.request.partitions, ","); }},
      {"STATE", 13, false, [](const Row& row, Time) { return std::string{state_name(row.job.state)}; }},
      {"TIME", 11, true, running_time},
      {"GPUS", 10, true, gpu_count},
      {"WHERE OR WHY", width, false, place_or_fate}};
  std::erase_if(columns, [&](const Column& column) {
    return (column.heading == "USER" && !interest.everybody) ||
           (column.heading == "PARTITION" && width < 100);
  });
  return columns;
}

void add_cell(Line& line, const Column& column, std::string_view text, Style style) {
  (column.is_number ? line.right(text, column.cells, style) : line.left(text, column.cells, style)).add(" ");
}

}  // namespace

Style style_of(JobState state) {
  if (state == JobState::Running) return Style::Good;
  if (!is_finished(state)) return Style::Warning;
  return state == JobState::Completed || state == JobState::Cancelled ? Style::Plain : Style::Bad;
}

Lines job_table(const Picture& picture, const Interest& interest, int columns, int rows, Time now) {
  const Row* chosen = picture.chosen(interest.job);
  if (chosen == nullptr) {
    return {Line{},
            Line{!interest.filter.empty() ? " No job matches the filter. Esc clears it."
                 : interest.everybody
                     ? " There are no jobs. `stoker run SCRIPT` starts one."
                     : " You have no jobs. `stoker run SCRIPT` starts one, and a shows everybody's."}};
  }
  const auto count = std::min<std::ptrdiff_t>(rows, std::ssize(picture.rows));
  const auto first = std::clamp<std::ptrdiff_t>(chosen - picture.rows.data() - count / 2, 0,
                                                std::ssize(picture.rows) - count);
  const auto shown = std::span{picture.rows}.subspan(first, count);

  Lines lines(count + 1, Line{" "});
  lines[chosen - shown.data() + 1] = Line{">"};
  for (Column& column : columns_for(interest, columns)) {
    Strings cells{std::string{column.heading}};
    for (const Row& row : shown) cells.push_back(printable(column.cell(row, now)));
    for (const std::string& cell : cells)
      column.cells = std::max(column.cells, static_cast<int>(cells_of(cell)));
    column.cells = std::max(std::min({column.cells, column.most_cells, columns - lines[0].cells()}), 0);
    add_cell(lines[0], column, cells[0], Style::Faint);
    for (std::size_t i = 0; i < shown.size(); ++i)
      add_cell(lines[i + 1], column, cells[i + 1],
               column.heading == "STATE" ? style_of(shown[i].job.state) : Style::Plain);
  }
  lines[chosen - shown.data() + 1].fill_to(columns).mark();
  if (shown.size() < picture.rows.size()) {
    const std::string position = fmt::format("{}/{} ", chosen - picture.rows.data() + 1, picture.rows.size());
    const int start = columns - static_cast<int>(position.size());
    if (Line headings{lines[0].plain(columns), Style::Faint}; headings.cells() < start)
      lines[0] = headings.fill_to(start).add(position, Style::Faint);
  }
  return lines;
}

}  // namespace stoker::top
