#include "commands/query.h"

#include <unistd.h>

#include "base/console.h"
#include "base/environment.h"
#include "base/identity.h"
#include "engine/client.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker::query {
namespace {

constexpr std::string_view kRefused = "refused: ";

std::string usage(const Command& command) {
  constexpr std::size_t kLineWidth = 80;
  std::string text = fmt::format("Usage: {}\n", command.synopsis);
  std::string line;
  for (const Flag& flag : command.flags) {
    if (flag.help.empty() || flag.help.starts_with(kRefused)) continue;
    const std::string word = fmt::format(" [--{}]", flag.name);
    if (line.size() + word.size() >= kLineWidth) text += " " + std::exchange(line, {}) + "\n";
    line += word;
  }
  return text + " " + line + "\n";
}

Result<> refuse_unsupported(const Command& command, const CommandLine& line) {
  for (const Flag& flag : command.flags) {
    if (flag.help.starts_with(kRefused) && line.has(flag.name)) {
      return fail("--{} is not supported: {}", flag.name, flag.help.substr(kRefused.size()));
    }
  }
  if (command.takes_operands || line.operands.empty()) return {};
  return fail("Unrecognized option: {}", line.operands.front()).advise("--help lists the options.");
}

}  // namespace

Result<int> run(const Command& command, Arguments arguments) {
  const auto line = parse_flags(command.flags, arguments);
  if (!line) return Failure{line.error()}.exit_code(1);
  if (line->has("help")) {
    print("Usage: {}\n{}\n\n{}\nExample:\n  {}\n", command.synopsis, command.summary,
          describe_flags(command.flags), command.example);
  } else if (line->has("usage")) {
    print_text(usage(command));
  } else if (line->has("version")) {
    print("slurm {}\n", kSlurmVersion);
  } else {
    TRY(refuse_unsupported(command, *line));
    return command.answer(*line);
  }
  return 0;
}

std::optional<std::string> setting(const CommandLine& line, std::string_view flag,
                                   const char* variable_name) {
  return line.has(flag) ? line.value(flag) : variable(variable_name);
}

Strings list_setting(const CommandLine& line, std::string_view flag, const char* variable_name) {
  return line.has(flag) ? line.list(flag) : words(variable(variable_name).value_or(""), ",");
}

std::optional<output::Format> given_format(const CommandLine& line) {
  std::optional<output::Format> format;
  for (const GivenFlag& flag : line.flags) {
    if (flag.name == "format" || flag.name == "Format")
      format = {flag.value.value_or(""), flag.name == "Format"};
  }
  return format;
}

output::Style style_of(const CommandLine& line) {
  output::Style style{.now = wall_clock(),
                      .time_format = variable("SLURM_TIME_FORMAT").value_or(""),
                      .units = {.convert = !line.has("noconvert")},
                      .header = !line.has("noheader"),
                      .expand_patterns = line.has("expand-patterns"),
                      .for_terminal = isatty(STDOUT_FILENO) == 1};
  const std::string& pattern = style.time_format;
  if (!pattern.empty() && pattern != "standard" && pattern != "relative" && !contains(pattern, '%')) {
    complain(fail("invalid SLURM_TIME_FORMAT = '{}'", pattern)
                 .advise("Set it to standard, relative or a pattern of strftime.")
                 .error());
    style.time_format.clear();
  }
  return style;
}

output::ReportFormat report_format(const CommandLine& line, Strings fields) {
  using Shape = output::ReportFormat::Shape;
  output::ReportFormat format{std::move(fields)};
  for (const GivenFlag& flag : line.flags) {
    if (flag.name == "parsable") format.shape = Shape::Parsable;
    if (flag.name == "parsable2") format.shape = Shape::ParsableWithoutTail;
  }
  if (auto delimiter = line.value("delimiter")) format.delimiter = std::move(*delimiter);
  return format;
}

Result<std::vector<JobSelector>> job_selectors(const CommandLine& line, std::string_view flag) {
  Strings lists = line.operands;
  for (const GivenFlag& given : line.flags) {
    if (given.name == flag && given.value) lists.push_back(*given.value);
  }
  auto selectors = parse_job_selectors(join(lists, ","));
  if (!selectors) return Failure{selectors.error()}.advise("Jobs are named as 12, 12_3, 12_[1-4] or 12.0.");
  return selectors;
}

CommandLine without_replaced_filters(CommandLine line) {
  const auto kind_of = [](const GivenFlag& flag) -> std::string_view {
    if (flag.name == "me" || flag.name == "users") return "user";
    if (flag.name == "jobname") return "name";
    return flag.name == "nodes" ? "nodelist" : flag.name;
  };
  for (auto flag = line.flags.begin(); flag != line.flags.end();) {
    const bool is_replaced = contains(std::span{flag + 1, line.flags.end()}, kind_of(*flag), kind_of);
    flag = is_replaced && flag->name != "jobs" ? line.flags.erase(flag) : flag + 1;
  }
  return line;
}

bool names_nothing(const CommandLine& line, std::span<const std::string_view> flags) {
  return std::ranges::any_of(flags, [&](std::string_view flag) {
    return line.value(flag) && words(join(line.list(flag), " ")).empty();
  });
}

std::optional<std::vector<uid_t>> find_users(const Strings& names) {
  if (names.empty()) return std::nullopt;
  std::vector<uid_t> users;
  for (const std::string& name : names) {
    if (const auto uid = find_user(name)) {
      users.push_back(*uid);
    } else {
      complain(fail("Invalid user: {}", name).error());
    }
  }
  return users;
}

Result<std::string> cluster_banner(const CommandLine& line, const Cluster& cluster) {
  const Strings names = line.list("clusters");
  for (const std::string& name : names) {
    if (name != "all" && !equal_ignoring_case(name, cluster.name)) {
      return fail("No cluster '{}' known by database.", name)
          .advise("The one cluster here is {}.", cluster.name);
    }
  }
  return names.empty() || line.has("noheader") ? "" : fmt::format("CLUSTER: {}\n", cluster.name);
}

Result<JobList> fetch_list(const output::JobFilter& filter, ListQueue query) {
  const bool is_lone = filter.jobs.size() == 1;
  query.ids = filter.ids();
  query.with_finished = is_lone || !filter.states || std::ranges::any_of(*filter.states, is_finished);
  JobList list = TRY(EngineClient{}.ask(query));
  if (is_lone && list.jobs.empty()) {
    return fail("Invalid job id specified")
        .advise("A job leaves the queue some minutes after it ends; sacct -j {} remembers it.",
                filter.jobs.front().id);
  }
  return list;
}

Result<std::vector<JobRecord>> fetch_jobs(const output::JobFilter& filter, bool with_steps) {
  std::vector<JobRecord> jobs = TRY(fetch_list(filter, {.with_steps = with_steps})).jobs;
  keep_matching(jobs, filter);
  return jobs;
}

void show(const output::Listing& listing) {
  for (const Error& complaint : listing.complaints) complain(complaint);
  print_text(listing.text);
}

Result<int> show_repeatedly(const CommandLine& line,
                            const std::function<Result<output::Listing>(const output::Style&)>& list) {
  const auto given = line.value("iterate");
  const unsigned interval = parse_number<unsigned>(given.value_or("")).value_or(0);
  if (given && interval == 0) return fail("--iterate={}: not a number of seconds above 0", *given);
  while (true) {
    const output::Style style = style_of(line);
    output::Listing listing = TRY(list(style));
    if (style.header && (given || line.has("long"))) listing.text.insert(0, style.time_stamp());
    if (given) listing.text += '\n';
    show(listing);
    if (!given) return 0;
    sleep(interval);
  }
}

}  // namespace stoker::query
