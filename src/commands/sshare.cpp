#include "commands/sshare.h"

#include <array>

#include "base/console.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/output/share_listing.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSshareFlags = std::to_array<Flag>({
    {"accounts", 'A', "ACCOUNTS", "only these accounts"},
    {"all", 'a', "", "every user, and not only you"},
    query::kClusters,
    {"format", 'o', "FIELDS", "fields, with widths if you like: Account%30,User"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 'e', "", "list the fields"},
    query::kJson,
    {"long", 'l', "", "more fields"},
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"partition", 'm', "", "also the partition"},
    query::kUsage,
    {"users", 'u', "USERS", "only these users"},
    {"Users", 'U', "", "only the rows of users"},
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

Result<int> answer_sshare(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(share_headings()));
    return 0;
  }
  Strings fields = line.list("format");
  if (fields.empty()) {
    fields = words(line.has("long") ? kLongShareFormat : kShareFormat, ",");
    if (line.has("partition")) fields.insert(std::ranges::find(fields, "RawShares"), "Partition");
  }
  ShareQuery asked{words(lower(join(line.list("accounts"), ",")), ","), line.list("users"),
                   line.has("Users")};
  if (asked.users.empty() && !line.has("all")) asked.users = {user_name(geteuid())};
  const AccountStatus status = TRY(EngineClient{}.ask(DescribeAccounts{}));
  const std::string banner = TRY(query::cluster_banner(line, {.name = status.cluster}));
  print_text(banner + TRY(report_shares(status.shares, status.cluster, asked,
                                        query::report_format(line, fields), query::style_of(line))));
  return 0;
}

}  // namespace

constexpr query::Command kSshareCommand{
    .synopsis = "sshare [OPTIONS]",
    .summary = "List the shares of accounts and users, and what they have used.",
    .example = "sshare -a",
    .flags = kSshareFlags,
    .answer = answer_sshare};

Result<int> sshare(Arguments arguments) { return query::run(kSshareCommand, arguments); }

}  // namespace stoker
