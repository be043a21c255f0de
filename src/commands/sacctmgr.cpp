#include "commands/sacctmgr.h"

#include <array>

#include "base/console.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/output/associations.h"

namespace stoker {
namespace {

using namespace output;

constexpr std::string_view kOnlyReads = "no meaning here: nothing can be changed";

constexpr auto kFlags = std::to_array<Flag>({
    {"associations", 's', "", "show users with the fields of their associations"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 0, "", "list the fields of format="},
    {"immediate", 'i', "", kOnlyReads},
    query::kJson,
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"quiet", 'Q', "", "no meaning here: it prints only tables and errors"},
    {"readonly", 'r', "", kOnlyReads},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

Result<int> answer(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(entity_headings()));
    return 0;
  }
  if (line.operands.empty()) return fail("there is no interactive mode").advise("Try: sacctmgr show qos");
  const std::string verb = lower(line.operands.front());
  if (verb.empty() ||
      !(std::string_view{"list"}.starts_with(verb) || std::string_view{"show"}.starts_with(verb))) {
    return fail("\"{}\" is not supported: sacctmgr can only list and show", line.operands.front())
        .advise("Accounts and qualities of service need no setting up: a job may name any.");
  }
  const EntityQuery asked =
      TRY(parse_entity_query(std::span{line.operands}.subspan(1), line.has("associations")));
  std::string cluster;
  if (asked.entity == Entity::Cluster) cluster = TRY(describe_cluster()).cluster.name;
  print_text(TRY(report_entities(asked, cluster, query::report_format(line, {}), query::style_of(line))));
  return 0;
}

}  // namespace

std::span<const Flag> sacctmgr_flags() { return kFlags; }

Result<int> sacctmgr(Arguments arguments) {
  return query::run({.synopsis = "sacctmgr [OPTIONS] show ENTITY [NAME] [format=FIELDS]",
                     .summary = "List an entity: account, association, cluster, qos, user or wckey.",
                     .example = "sacctmgr -P show qos format=Name,MaxWall",
                     .flags = kFlags,
                     .answer = answer,
                     .takes_operands = true},
                    arguments);
}

}  // namespace stoker
