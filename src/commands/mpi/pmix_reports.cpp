#include "commands/mpi/pmix_reports.h"

namespace stoker {
namespace {

std::string_view take_word(std::string_view& text) {
  const Cut parts = cut(text, ' ');
  text = parts.after.value_or("");
  return parts.before;
}

int take_number(std::string_view& text) { return parse_number(take_word(text)).value_or(-1); }

}  // namespace

void PmixReports::take_from(std::string& input) {
  std::vector<std::string_view> reports = split(input, '\0');
  std::string unfinished{reports.back()};
  reports.pop_back();
  for (const std::string_view one : reports) hear(one);
  input = std::move(unfinished);
}

void PmixReports::hear(std::string_view report) {
  const std::string_view subject = take_word(report);
  if (subject == "ready") {
    is_ready = true;
  } else if (subject == "failed") {
    const Cut parts = cut(report, '\n');
    failure = Error{std::string{parts.before}, std::string{parts.after.value_or("")}};
  } else if (const int rank = take_number(report); rank < 0 || rank >= std::ssize(variables)) {
    return;
  } else if (subject == "variable") {
    variables[rank].entries.emplace_back(report);
  } else if (subject == "event") {
    const auto kind = static_cast<RankEvent::Kind>(take_number(report));
    const int exit_code = take_number(report);
    events.push_back({kind, rank, exit_code, std::string{report}});
  }
}

}  // namespace stoker
