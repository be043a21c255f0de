#include "commands/sacctmgr.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/console.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/account_edits.h"
#include "slurm/output/associations.h"

namespace stoker {
namespace {

using namespace output;

constexpr auto kSacctmgrFlags = std::to_array<Flag>({
    {"associations", 's', "", "show users and accounts with the fields of their associations"},
    {"help", 'h', "", query::kHelp.help},
    {"helpformat", 0, "", "list the fields of format="},
    {"immediate", 'i', "", "make a change without asking"},
    query::kJson,
    {"noheader", 'n', "", "no header"},
    query::kParsable,
    query::kParsable2,
    {"quiet", 'Q', "", "say nothing of a change that was made"},
    {"readonly", 'r', "", "refuse to change anything"},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

// Takes one line and no more, since the rest may be for the next command.
bool is_confirmed() {
  constexpr int kPatienceMs = 30'000;
  print("Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ");
  pollfd input{STDIN_FILENO, POLLIN};
  std::string reply;
  for (char letter = 0;
       poll(&input, 1, kPatienceMs) == 1 && read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';)
    reply += letter;
  return abbreviates(trim(reply), "yes");
}

Result<int> change(const CommandLine& line, BookVerb verb) {
  // Each time that it is stale, somebody else's change has been made.
  constexpr int kMostTries = 200;
  if (line.has("readonly")) return fail("Can't run this command in readonly mode");
  EngineClient engine;
  for (int tries = 0; tries < kMostTries; ++tries) {
    AccountStatus status = TRY(engine.ask(DescribeAccounts{}));
    BookEdit edit = TRY(edit_book(std::move(status.book), verb, std::span{line.operands}.subspan(1),
                                  status.cluster, find_user));
    const bool asks = !line.has("immediate");
    if (asks || !edit.changes_anything) print_text(edit.summary);
    if (!edit.changes_anything) return 1;
    if (asks && !is_confirmed()) {
      print("\n Changes Discarded\n");
      return 0;
    }
    StoreAccounts order{std::move(edit.book), std::move(edit.cleared)};
    if (TRY(engine.ask(std::move(order))).is_stale) {
      if (asks) remark("the accounts have changed meanwhile");
      continue;
    }
    if (!asks && !line.has("quiet")) print_text(edit.summary);
    for (const std::string& name : edit.strangers)
      remark("this machine has no user {}. The next change to an account or a user looks again.", name);
    if (edit.sets_limits && !status.enforces_limits)
      remark("no limit holds until slurm.conf has AccountingStorageEnforce=limits or safe");
    return 0;
  }
  return fail("the accounts keep changing").advise("Try again when the other sacctmgr has ended.");
}

Result<int> answer_sacctmgr(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_text(describe_headings(entity_headings()));
    return 0;
  }
  if (line.operands.empty()) return fail("there is no interactive mode").advise("Try: sacctmgr show qos");
  const std::string& verb = line.operands.front();
  const auto is = [&](std::string_view one, std::string_view other) {
    return abbreviates(verb, one) || abbreviates(verb, other);
  };
  if (is("add", "create")) return change(line, BookVerb::Add);
  if (is("modify", "update")) return change(line, BookVerb::Modify);
  if (is("delete", "remove")) return change(line, BookVerb::Delete);
  if (!is("list", "show"))
    return fail("\"{}\" is not supported", verb).advise("sacctmgr can add, modify, delete and show.");
  const EntityQuery asked =
      TRY(parse_entity_query(std::span{line.operands}.subspan(1), line.has("associations")));
  const AccountStatus status = TRY(EngineClient{}.ask(DescribeAccounts{}));
  print_text(TRY(report_entities(asked, status.book, status.cluster, query::report_format(line, {}),
                                 query::style_of(line))));
  return 0;
}

}  // namespace

constexpr query::Command kSacctmgrCommand{
    .synopsis = "sacctmgr [OPTIONS] add|modify|delete|show ENTITY [NAME] [set] [KEY=VALUE...]",
    .summary = "Change an account, a user or a qos. Show those, associations or the cluster.",
    .example = "sacctmgr -i add account physics GrpTRES=gres/gpu=4",
    .flags = kSacctmgrFlags,
    .answer = answer_sacctmgr,
    .takes_operands = true};

Result<int> sacctmgr(Arguments arguments) { return query::run(kSacctmgrCommand, arguments); }

}  // namespace stoker
