#include "site/fabric/table_reader.h"

#include "site/fabric/table.h"

namespace stoker::fabric {
namespace {

constexpr std::size_t kLongestTableLine = 4096;

std::string word_after(const Strings& fields, std::string_view key, std::size_t distance = 1) {
  for (std::size_t i = 0; i + distance < fields.size(); ++i) {
    if (equal_ignoring_case(fields[i], key)) return fields[i + distance];
  }
  return "";
}

std::optional<std::int64_t> count_in(std::string_view word) {
  const auto count = parse_number<std::int64_t>(word);
  return count >= 0 ? count : std::nullopt;
}

std::optional<double> figure_in(std::string_view word) {
  constexpr double kBeyondBelief = 1e15;
  const auto figure = parse_number<double>(word);
  return figure >= 0 && figure < kBeyondBelief ? figure : std::nullopt;
}

// For rows that were pasted without their heading.
Strings usual_columns(std::size_t count) {
  if (count == 9) return words("size count type redop root time algbw busbw #wrong");
  if (count == 12) return words("size count type redop time algbw busbw error time algbw busbw error");
  return words("size count type redop root time algbw busbw #wrong time algbw busbw #wrong");
}

std::optional<Row> row_in(const Strings& fields, const Strings& columns) {
  if (fields.size() < columns.size()) return std::nullopt;
  std::vector<Timing> halves;
  for (std::size_t i = 2; i < columns.size(); ++i) {
    if (columns[i] == "busbw") {
      const auto time = figure_in(fields[i - 2]);
      const auto algorithm = figure_in(fields[i - 1]);
      const auto bus = figure_in(fields[i]);
      if (!time || !algorithm || !bus) return std::nullopt;
      halves.push_back({*time, *algorithm, *bus});
    } else if (columns[i] == "#wrong" && !halves.empty() && lower(fields[i]) != "n/a") {
      // A large count is printed as 1.07374e+09.
      const auto wrong = figure_in(fields[i]);
      if (!wrong) return std::nullopt;
      halves.back().wrong = static_cast<std::int64_t>(*wrong);
    }
  }
  if (halves.empty()) return std::nullopt;
  Row row{.bytes = *count_in(fields[0]), .elements = *count_in(fields[1]), .in_place = halves.back()};
  if (halves.size() > 1) row.out_of_place = halves.front();
  return row;
}

// Rank 0 [Group 0] Pid 47406 on NODE device 0 [0002:00:00.0] MODEL
Rank rank_in(const Strings& fields) {
  Rank rank{.node = word_after(fields, "on"),
            .pid = parse_number(word_after(fields, "pid")).value_or(0),
            .device = parse_number(word_after(fields, "device")).value_or(0)};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].starts_with('[') || !fields[i].ends_with(']')) continue;
    rank.bus = fields[i].substr(1, fields[i].size() - 2);
    rank.model = join(std::span{fields}.subspan(i + 1), " ");
    break;
  }
  return rank;
}

// Of what a launcher or a logger has put first: srun's "12:", mpirun's "[1,0]<stdout>:", a date or a time.
std::size_t label_length(std::string_view line) {
  if (line.starts_with('[')) {
    const std::size_t end = line.find(']') + 1;
    return line.substr(end).starts_with('<') ? line.find(':', end) + 1 : end;
  }
  const std::string_view word = cut(line, ' ').before;
  const bool is_label = word.find_first_of(":-") != std::string_view::npos &&
                        word.find_first_not_of("0123456789:-+.,TZ") == std::string_view::npos;
  return is_label ? word.size() : 0;
}

std::string bare_line(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  for (line = trim(line); label_length(line) > 0;) line = trim(line.substr(label_length(line)));
  return replace_all(line, kNoBreakSpace, " ");
}

// Whether a size that the heading promises comes after this one. `step` is as in 2(factor) or 1024(bytes).
bool goes_beyond(std::int64_t bytes, std::optional<std::int64_t> last_bytes, std::string_view step) {
  const double size = figure_in(cut(step, '(').before).value_or(1);
  const double next = step.ends_with("(factor)") ? bytes * size : bytes + size;
  return last_bytes > bytes && next <= static_cast<double>(*last_bytes);
}

}  // namespace

void TableReader::feed(std::string_view bytes) {
  for (const char byte : bytes) {
    const bool completes_return = std::exchange(follows_return_, byte == '\r') && byte == '\n';
    if (byte != '\n' && byte != '\r') {
      if (line_.size() < kLongestTableLine) line_ += byte;
    } else if (!completes_return) {
      read_line();
    }
  }
}

std::vector<Run> TableReader::finish() && {
  read_line();
  close_run();
  return std::move(runs_);
}

void TableReader::read_line() {
  ++line_number_;
  const std::string line = bare_line(std::exchange(line_, {}));
  const std::string_view text = trim(line);
  if (text.starts_with(kTransportLine)) {
    const std::string_view transport = text.substr(kTransportLine.size());
    draft().run.is_tcp = transport == kTcpLabel;
    if (transport != kTcpLabel) draft().run.library = transport;
  } else if (text.starts_with('#')) {
    read_comment(words(text.substr(1)), words(lower(text.substr(1))));
  } else if (const Strings fields = words(text); lower(word_after(fields, "Test", 2)) == "failure") {
    // HOST: Test NCCL failure common.cu:961 'unhandled system error'
    if (draft().run.failure.empty()) draft().run.failure = text;
  } else if (fields.size() > 2 && count_in(fields[0]) && count_in(fields[1])) {
    read_row(fields);
  }
}

void TableReader::read_comment(const Strings& fields, const Strings& lowered) {
  if (lowered.size() < 2) return;
  const bool has_rows = draft_ && !draft_->run.rows.empty();
  if (lowered[0] == "nthread") {
    close_run();
    draft().last_bytes = count_in(word_after(fields, "maxBytes"));
    draft().step = word_after(lowered, "step:");
  } else if (lowered[0] == "rank" && contains(lowered, "pid")) {
    if (has_rows) close_run();
    draft().run.ranks.push_back(rank_in(fields));
  } else if (lowered[0] == "size" && contains(lowered, "busbw")) {
    if (has_rows) close_run();
    draft().columns = lowered;
  } else if (draft_ && lowered[0] == "out" && lowered[1] == "of") {
    draft_->run.out_of_bounds = count_in(word_after(fields, ":"));
    draft_->has_footer = true;
    close_run();
  }
}

void TableReader::read_row(const Strings& fields) {
  const std::string type = lower(fields[2]);
  const auto names_type = [&](std::string_view part) { return type.find(part) != std::string::npos; };
  if (std::ranges::none_of(words("float half double int f8 fp8"), names_type)) return;
  Draft& current = draft();
  if (const auto row =
          row_in(fields, current.columns.empty() ? usual_columns(fields.size()) : current.columns)) {
    current.run.rows.push_back(*row);
  } else {
    ++current.unread_rows;
  }
}

TableReader::Draft& TableReader::draft() {
  if (!draft_) draft_ = Draft{.run = {.origin = fmt::format("{}:{}", name_, line_number_)}};
  return *draft_;
}

void TableReader::close_run() {
  if (!draft_) return;
  Run& run = draft_->run;
  if (draft_->unread_rows > 0) {
    run.notes.push_back(fmt::format("Left out: {}, cut off or mixed with other output.",
                                    counted(draft_->unread_rows, "row")));
  }
  // A table that was pasted without its last lines is whole if it reaches the size that it set out for.
  const bool may_lack_rows = !draft_->has_footer || draft_->unread_rows > 0;
  run.is_cut_short = run.rows.empty() ||
                     (may_lack_rows && goes_beyond(run.rows.back().bytes, draft_->last_bytes, draft_->step));
  if (!draft_->has_footer && !run.is_cut_short)
    run.notes.emplace_back("The table's closing lines are missing.");
  // Every rank of a run that has failed says so.
  const bool is_echo = run.rows.empty() && run.ranks.empty() && !draft_->last_bytes && !runs_.empty();
  if (!is_echo) runs_.push_back(std::move(run));
  draft_.reset();
}

}  // namespace stoker::fabric
