#include "commands/sacct.h"

#include <unistd.h>

#include <array>

#include "base/console.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/output/accounting.h"
#include "slurm/output/accounting_fields.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSacctFlags = std::to_array<Flag>({
    {"accounts", 'A', "ACCOUNTS", "only jobs of these accounts"},
    {"allclusters", 'L', "", query::kFederation.help},
    {"allocations", 'X', "", "jobs without their steps"},
    {"allusers", 'a', "", "the jobs of every user"},
    {"array", 0, "", "a line for each waiting task of an array"},
    {"associations", 'x', "IDS", "refused: there are no associations; choose by --accounts or --user"},
    {"batch-script", 'B', "", "refused: scripts are not kept in the ledger"},
    {"brief", 'b', "", "id, state and exit code"},
    {"clusters", 'M', "NAMES", "only jobs of these clusters, or all"},
    {"completion", 'c', "", "refused: there is no completion log; leave the option out"},
    {"constraints", 'C', "FEATURES", "only jobs that asked for all these features"},
    {"delimiter", 0, "TEXT", "in place of | with --parsable"},
    {"duplicates", 'D', "", "also the earlier runs of requeued jobs"},
    {"endtime", 'E', "TIME", "the end of the window (now)"},
    {"env-vars", 0, "", "refused: a job's environment holds secrets and is not kept"},
    query::kExpandPatterns,
    query::kFederation,
    {"fields", 0, "FIELDS", ""},
    {"file", 'f', "FILE", "refused: there is no completion log; leave the option out"},
    {"flags", 'F', "FLAGS", "refused: which pass of the scheduler started a job is not kept"},
    {"format", 'o', "FIELDS", "fields, with widths if you like: JobID,JobName%-30; or ALL"},
    {"gid", 0, "GROUPS", ""},
    {"group", 'g', "GROUPS", "only jobs of these groups"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "JOBS", "only these jobs or steps, whenever they ran"},
    query::kJson,
    query::kLocal,
    {"long", 'l', "", "many more fields"},
    {"name", 0, "NAMES", "only jobs with these names"},
    {"ncpus", 'I', "MIN[-MAX]", "only jobs with so many CPUs"},
    {"nnodes", 'i', "MIN[-MAX]", "only jobs with so many nodes"},
    query::kNoConvert,
    {"nodelist", 'N', "NODES", "only jobs that ran on these nodes"},
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"partition", 'r', "NAMES", "only jobs in these partitions"},
    {"qos", 'q', "NAMES", "only jobs with these qualities of service"},
    {"reason", 'R', "REASONS", "only jobs with these reasons"},
    {"starttime", 'S', "TIME", "the start of the window (midnight; with --state, now)"},
    {"state", 's', "STATES", "only jobs that were in these states during the window"},
    {"timelimit-max", 'K', "TIME", "with --timelimit-min, the longest limit"},
    {"timelimit-min", 'k', "TIME", "only jobs with this time limit, or from this one up"},
    {"truncate", 'T', "", "cut start and end times to the window"},
    {"uid", 0, "USERS", ""},
    {"units", 0, "K|M|G|T|P", "show every size in this unit"},
    query::kUsage,
    {"use-local-uid", 0, "", "no meaning here: user ids are always this machine's"},
    {"user", 'u', "USERS", "only jobs of these users (your own)"},
    query::kVerbose,
    query::kVersion,
    {"wckeys", 'W', "KEYS", "only jobs with these keys"},
    {"whole-hetjob", 0, "[yes|no]", "no meaning here: there are no heterogeneous jobs"},
    query::kYaml,
});

Strings list_of_both(const CommandLine& line, std::string_view flag, std::string_view alias) {
  Strings items = line.list(flag);
  for (std::string& item : line.list(alias)) items.push_back(std::move(item));
  return items;
}

template <class Id>
Result<std::vector<Id>> find_ids(const Strings& names, std::optional<Id> (*find)(const std::string&),
                                 std::string_view kind) {
  std::vector<Id> ids;
  for (const std::string& name : names) {
    const auto id = find(name);
    if (!id) return fail("Invalid {} id: {}", kind, name);
    ids.push_back(*id);
  }
  return ids;
}

Result<std::optional<Time>> time_of(const CommandLine& line, std::string_view flag, Time now) {
  const auto text = line.value(flag);
  const auto time = text ? parse_date(*text, now, Tense::Past) : std::nullopt;
  if (!text || time) return time;
  return fail("Invalid time specification for --{}: {}", flag, *text)
      .advise("Write 2026-01-31, 2026-01-31T09:00, 09:00 or now-2days.");
}

Result<Bounds> bounds_of(const CommandLine& line, std::string_view flag) {
  const auto text = line.value(flag);
  auto bounds = text ? parse_bounds(*text) : Bounds{};
  if (!bounds) return Failure{bounds.error()}.within(fmt::format("--{}", flag));
  return bounds;
}

Result<Bounds> limit_bounds(const CommandLine& line) {
  if (!line.has("timelimit-min") && !line.has("timelimit-max")) return Bounds{};
  const std::string from = line.value("timelimit-min").value_or("0");
  const std::string to = line.value("timelimit-max").value_or(from);
  const auto min = parse_time_limit(from);
  const auto max = parse_time_limit(to);
  if (!min || !max)
    return fail("Invalid time limit: {}", min ? to : from).advise("Write 90, 1:30:00 or 2-12.");
  return Bounds{min->count(), max->count()};
}

Result<JobFilter> history_filter_of(const CommandLine& line) {
  JobFilter filter;
  filter.jobs = TRY(query::job_selectors(line, "jobs"));
  const auto users = TRY(find_ids(list_of_both(line, "user", "uid"), find_user, "user"));
  const bool own_only = filter.jobs.empty() && getuid() != 0;
  if (!line.has("allusers") && (own_only || !users.empty()))
    filter.users = users.empty() ? std::vector{getuid()} : users;
  filter.groups = TRY(find_ids(list_of_both(line, "group", "gid"), find_group, "group"));
  filter.names = line.list("name");
  filter.partitions = line.list("partition");
  filter.accounts = line.list("accounts");
  filter.qos = line.list("qos");
  filter.wckeys = line.list("wckeys");
  filter.reasons = line.list("reason");
  filter.features = line.list("constraints");
  filter.clusters = line.list("clusters");
  if (contains(filter.clusters, "all") || contains(filter.clusters, "-1")) filter.clusters.clear();
  filter.nodes = TRY(expand_hostlist(line.value("nodelist").value_or("")));
  filter.node_count = TRY(bounds_of(line, "nnodes"));
  filter.cpu_count = TRY(bounds_of(line, "ncpus"));
  filter.limit_minutes = TRY(limit_bounds(line));
  static constexpr auto kLists = std::to_array<std::string_view>(
      {"accounts", "gid", "group", "name", "nodelist", "partition", "qos", "uid", "user"});
  filter.is_void = query::names_nothing(line, kLists);
  return filter;
}

Result<AccountingQuery> accounting_query_of(const CommandLine& line, Time now) {
  AccountingQuery asked{.with_steps = !line.has("allocations"),
                        .one_per_task = line.has("array"),
                        .truncate = line.has("truncate")};
  asked.filter = TRY(history_filter_of(line));
  if (line.has("state")) asked.states = TRY(parse_states(line.list("state")));
  asked.since = TRY(time_of(line, "starttime", now));
  asked.until = TRY(time_of(line, "endtime", now));
  return asked;
}

Strings fields_of(const CommandLine& line) {
  std::string fields = join(list_of_both(line, "format", "fields"), ",");
  if (line.has("brief")) fields += fmt::format(",{}", kBriefSacctFormat);
  if (line.has("long")) fields += fmt::format(",{}", kLongSacctFormat);
  return words(fields.empty() ? variable("SACCT_FORMAT").value_or(std::string{kSacctFormat}) : fields, ",");
}

Result<char> fixed_unit(const CommandLine& line) {
  if (!line.has("units")) return '\0';
  const std::string unit = upper(line.value("units").value_or(""));
  if (!unit.empty() && contains(kSizeUnits, unit.front())) return unit.front();
  return fail("Invalid unit type: {}", unit).advise("--units takes K, M, G, T or P.");
}

Result<int> answer_sacct(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(headings_of(sacct_fields())));
    return 0;
  }
  Style style = query::style_of(line);
  style.units.fixed = TRY(fixed_unit(line));
  const AccountingQuery asked = TRY(accounting_query_of(line, style.now));
  const Window window = TRY(asked.window(style.now));
  auto jobs = TRY(list_history({.ids = asked.filter.ids(),
                                .since = window.since,
                                .until = asked.until,
                                .with_earlier_runs = line.has("duplicates")}));
  print_text(
      TRY(report_accounting(std::move(jobs), asked, query::report_format(line, fields_of(line)), style)));
  return 0;
}

}  // namespace

constexpr query::Command kSacctCommand{
    .synopsis = "sacct [OPTIONS]",
    .summary = "List jobs and their steps, finished ones too.",
    .example = "sacct -S now-7days -o JobID,JobName%20,State,Elapsed,TotalCPU,MaxRSS",
    .flags = kSacctFlags,
    .answer = answer_sacct};

Result<int> sacct(Arguments arguments) { return query::run(kSacctCommand, arguments); }

}  // namespace stoker
