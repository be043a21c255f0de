#include "commands/sinfo.h"

#include <array>

#include "base/console.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/output/node_listing.h"
#include "slurm/output/reservation_records.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSinfoFlags = std::to_array<Flag>({
    {"all", 'a', "", "also hidden partitions"},
    query::kClusters,
    {"dead", 'd', "", "only nodes that do not respond, which is none"},
    {"exact", 'e', "", "group only nodes that are alike in every field"},
    query::kFederation,
    {"format", 'o', "FORMAT", "fields by letter: \"%9P %.6D %G\", or %all"},
    {"Format", 'O', "FIELDS", "fields by name: NodeList:12,GresUsed:30"},
    {"future", 'F', "", "no meaning here: no node is in the state FUTURE"},
    query::kHelp,
    {"helpformat", 0, "", "list the letters of --format"},
    {"helpFormat", 0, "", "list the names of --Format"},
    {"hide", 0, "", "leave out hidden partitions (the default)"},
    {"iterate", 'i', "SECONDS", "list again at this interval"},
    query::kJson,
    {"list-reasons", 'R', "", "nodes that are out of service, and why"},
    query::kLocal,
    {"long", 'l', "", "more fields"},
    {"noconvert", 0, "", "no meaning here: sizes are always in mebibytes"},
    {"Node", 'N', "", "a line for each node and partition"},
    {"nodes", 'n', "NODES", "only these nodes"},
    {"noheader", 'h', "", "no header"},
    {"partitions", 'p', "NAMES", "only these partitions"},
    {"reservation", 'T', "", "list reservations"},
    {"responding", 'r', "", "no meaning here: every node responds"},
    {"sort", 'S', "KEYS", "letters of --format; a minus reverses one: P,-m"},
    {"states", 't', "STATES", "only nodes in any of these states, or with & in all"},
    {"summarize", 's', "", "a line for each partition"},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

Result<NodeQuery> node_query_of(const CommandLine& line) {
  NodeQuery asked{.partitions = query::list_setting(line, "partitions", "SINFO_PARTITION"),
                  .with_hidden = (line.has("all") || variable("SINFO_ALL")) && !line.has("hide"),
                  .by_node = line.has("Node"),
                  .exact = line.has("exact"),
                  .is_long = line.has("long"),
                  .summary = line.has("summarize"),
                  .reasons = line.has("list-reasons"),
                  .format = query::given_format(line),
                  .order = query::setting(line, "sort", "SINFO_SORT")};
  if (line.has("partitions") && asked.partitions.empty()) asked.partitions = {""};  // which none is called
  if (!asked.format && !asked.summary && !asked.by_node && !asked.reasons) {
    if (auto letters = variable("SINFO_FORMAT")) asked.format = Format{*std::move(letters)};
  }
  asked.nodes = TRY(expand_hostlist(line.value("nodes").value_or("")));
  const std::string states = line.value("states").value_or(asked.reasons ? "down,drain" : "");
  asked.states = TRY(NodeStateFilter::parse(line.has("dead") ? "no_respond" : states));
  return asked;
}

Result<int> answer_sinfo(const CommandLine& line) {
  if (line.has("helpformat") || line.has("helpFormat")) {
    print_text(describe_fields(node_field_names(), line.has("helpFormat")));
    return 0;
  }
  const NodeQuery asked = TRY(node_query_of(line));
  return query::show_repeatedly(line, [&](const Style& style) -> Result<Listing> {
    const ClusterStatus status = TRY(describe_cluster(asked.reasons || asked.is_long || asked.format));
    if (line.has("reservation")) return Listing{list_reservations(status.cluster, style)};
    Listing listing = TRY(list_nodes(status, asked, style));
    listing.text.insert(0, TRY(query::cluster_banner(line, status.cluster)));
    return listing;
  });
}

}  // namespace

constexpr query::Command kSinfoCommand{.synopsis = "sinfo [OPTIONS]",
                                       .summary = "List the partitions and the states of their nodes.",
                                       .example = "sinfo -N -O NodeList:12,CPUsState:16,Gres:20,GresUsed:30",
                                       .flags = kSinfoFlags,
                                       .answer = answer_sinfo};

Result<int> sinfo(Arguments arguments) { return query::run(kSinfoCommand, arguments); }

}  // namespace stoker
