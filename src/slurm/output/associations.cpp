#include "slurm/output/associations.h"

#include <array>

#include "slurm/account_tree.h"
#include "slurm/limit_keys.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

// What the row is not about is null.
struct EntityRow {
  std::string_view name;
  std::string_view cluster;
  const Account* account = nullptr;
  const AccountUser* user = nullptr;
  const Membership* member = nullptr;
  const Association* terms = nullptr;  // with `member`
  const Qos* qos = nullptr;
  int indent = 0;
};
using Row = const EntityRow&;

std::string limit(Row r, std::string_view name) {
  const Limits* limits = r.qos != nullptr ? &r.qos->limits : r.terms != nullptr ? &r.terms->limits : nullptr;
  const auto key =
      std::ranges::find(limit_keys(), name, [](const LimitKey& one) { return cut(one.names, ' ').before; });
  return limits != nullptr ? key->text(*limits) : "";
}

template <class Part>
std::string of(const Part* part, std::string Part::*text) {
  return part != nullptr ? part->*text : "";
}

Cell shares(Row r) { return r.member != nullptr ? Cell{r.member->shares} : ""; }
Cell id(Row r) { return r.qos != nullptr ? Cell{r.qos->id} : r.member != nullptr ? Cell{r.member->id} : ""; }

std::string parent(Row r) {
  return r.member != nullptr && !r.member->user.empty() ? "" : of(r.account, &Account::parent);
}

// clang-format off
constexpr auto kFields = std::to_array<ReportField<EntityRow>>({
    {{"Account"}, [](Row r) { return std::string(r.indent, ' ') + of(r.account, &Account::name); }},
    {{"AdminLevel", 9, "Admin"}, [](Row r) { return r.user ? level_name(r.user->level) : ""; }},
    {{"Cluster"}, [](Row r) { return r.cluster; }},
    {{"ControlHost", 15}},
    {{"ControlPort", 12}},
    {{"Coordinators", 20, "Coord Accounts"}},
    {{"DefaultAccount", 10, "Def Acct"}, [](Row r) { return of(r.user, &AccountUser::default_account); }},
    {{"DefaultQOS", 9, "Def QOS"}, [](Row r) { return of(r.terms, &Association::default_qos); }},
    {{"DefaultWCKey", 10, "Def WCKey"}},
    {{"Description", 20, "Descr"},
     [](Row r) { return of(r.qos, &Qos::description) + of(r.account, &Account::description); }},
    {{"Fairshare", 9, "Share"}, [](Row r) { return shares(r); }},
    {{"Flags", 40}, [](Row r) { return r.qos ? join(r.qos->flags, ",") : ""; }},
    {{"GraceTime"}, [](Row r) { return r.qos ? format_duration(r.qos->grace_time) : ""; }},
    {{"GrpCPUs", 8}, [](Row r) { return limit(r, "GrpCPUs"); }},
    {{"GrpCPUMins", 11}, [](Row r) { return limit(r, "GrpCPUMins"); }},
    {{"GrpJobs", 7}, [](Row r) { return limit(r, "GrpJobs"); }},
    {{"GrpMemory", 7, "GrpMem"}, [](Row r) { return limit(r, "GrpMem"); }},
    {{"GrpNodes", 8}, [](Row r) { return limit(r, "GrpNodes"); }},
    {{"GrpSubmitJobs", 9, "GrpSubmit"}, [](Row r) { return limit(r, "GrpSubmitJobs"); }},
    {{"GrpTRES", 13}, [](Row r) { return limit(r, "GrpTRES"); }},
    {{"GrpTRESMins", 13}, [](Row r) { return limit(r, "GrpTRESMins"); }},
    {{"GrpTRESRunMins", 13}, [](Row r) { return limit(r, "GrpTRESRunMins"); }},
    {{"GrpWall", 11}, [](Row r) { return limit(r, "GrpWall"); }},
    {{"ID", 6}, [](Row r) { return id(r); }},
    {{"MaxCPUMins", 11}, [](Row r) { return limit(r, "MaxCPUMins"); }},
    {{"MaxCPUs", 8}, [](Row r) { return limit(r, "MaxCPUs"); }},
    {{"MaxJobs", 7}, [](Row r) { return limit(r, "MaxJobs"); }},
    {{"MaxNodes", 8}, [](Row r) { return limit(r, "MaxNodes"); }},
    {{"MaxJobsPA", 9}, [](Row r) { return limit(r, "MaxJobsPerAccount"); }},
    {{"MaxJobsPerAccount", 9, "MaxJobsPA"}, [](Row r) { return limit(r, "MaxJobsPerAccount"); }},
    {{"MaxJobsPU", 9}, [](Row r) { return limit(r, "MaxJobs"); }},
    {{"MaxJobsPerUser", 9, "MaxJobsPU"}, [](Row r) { return limit(r, "MaxJobs"); }},
    {{"MaxSubmitJobs", 9, "MaxSubmit"}, [](Row r) { return limit(r, "MaxSubmitJobs"); }},
    {{"MaxSubmitPA", 11}, [](Row r) { return limit(r, "MaxSubmitJobsPerAccount"); }},
    {{"MaxSubmitJobsPerAccount", 11, "MaxSubmitPA"}, [](Row r) { return limit(r, "MaxSubmitJobsPerAccount"); }},
    {{"MaxSubmitPU", 11}, [](Row r) { return limit(r, "MaxSubmitJobs"); }},
    {{"MaxSubmitJobsPerUser", 11, "MaxSubmitPU"}, [](Row r) { return limit(r, "MaxSubmitJobs"); }},
    {{"MaxTRESPerJob", 13, "MaxTRES"}, [](Row r) { return limit(r, "MaxTRES"); }},
    {{"MaxTRESMins", 13}, [](Row r) { return limit(r, "MaxTRESMins"); }},
    {{"MaxTRESPerNode", 14}, [](Row r) { return limit(r, "MaxTRESPerNode"); }},
    {{"MaxTRESPA", 13}, [](Row r) { return limit(r, "MaxTRESPerAccount"); }},
    {{"MaxTRESPerAccount", 13, "MaxTRESPA"}, [](Row r) { return limit(r, "MaxTRESPerAccount"); }},
    {{"MaxTRESPU", 13}, [](Row r) { return limit(r, "MaxTRESPerUser"); }},
    {{"MaxTRESPerUser", 13, "MaxTRESPU"}, [](Row r) { return limit(r, "MaxTRESPerUser"); }},
    {{"MaxTRESRunMinsPA", 22}}, {{"MaxTRESRunMinsPU", 22}},
    {{"MaxWallDurationPerJob", 11, "MaxWall"}, [](Row r) { return limit(r, "MaxWall"); }},
    {{"MinTRES", 13}, [](Row r) { return limit(r, "MinTRES"); }},
    {{"Name"}, [](Row r) { return r.name; }},
    {{"Organization", 20, "Org"}, [](Row r) { return of(r.account, &Account::organization); }},
    {{"ParentName"}, [](Row r) { return parent(r); }},
    {{"Partition"}, [](Row r) { return of(r.terms, &Association::partition); }},
    {{"Preempt"}, [](Row r) { return r.qos ? join(r.qos->preempts, ",") : ""; }},
    {{"PreemptExemptTime", 19}},
    {{"PreemptMode", 11}, [](Row r) { return r.qos ? text_or(r.qos->preempt_mode, "cluster") : ""; }},
    {{"Priority"}, [](Row r) { return r.qos ? Cell{r.qos->priority} : ""; }},
    {{"QOSLevel", 20, "QOS"}, [](Row r) { return r.terms ? join(r.terms->qos, ",") : ""; }},
    {{"RPC", 5}},
    {{"Share", 9}, [](Row r) { return shares(r); }},
    {{"UsageFactor", 11}, [](Row r) { return r.qos ? fmt::format("{:f}", r.qos->usage_factor) : ""; }},
    {{"UsageThreshold", 10, "UsageThres"}},
    {{"User"}, [](Row r) { return of(r.user, &AccountUser::name); }},
    {{"WCKey"}},
});
// clang-format on

struct EntityName {
  Entity entity;
  std::string_view fields;
};

constexpr auto kEntities = std::to_array<EntityName>({
    {Entity::Account, "Account,Descr,Org"},
    {Entity::Association,
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,"
     "MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {Entity::Cluster,
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,"
     "QOS,DefaultQOS"},
    {Entity::Qos,
     "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,GrpTRES,"
     "GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,"
     "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,"
     "MinTRES"},
    {Entity::User, "User,DefaultAccount,Admin"},
    {Entity::WcKey, "WCKey,Cluster,User"},
});

constexpr std::string_view kUserAssociationFields =
    ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
    "DefaultQOS";

constexpr std::string_view kAccountAssociationFields =
    ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,"
    "MaxJobs,"
    "MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";

void append(Strings& items, std::string_view list) {
  for (std::string& item : words(list, ",")) items.push_back(std::move(item));
}

// A word without a value that is no name.
bool take_keyword(const std::string& word, EntityQuery& query) {
  if (word.starts_with("witha") && abbreviates(word, "withassociations"))
    return query.with_associations = true;
  if (word.starts_with("withs") && abbreviates(word, "withsubaccounts"))
    return query.with_sub_accounts = true;
  if (word.starts_with("wopl") && abbreviates(word, "woplimits")) return query.only_own_limits = true;
  if (word == "tree") return query.as_tree = true;
  return contains(words("where withcoord withcoordinators withdeleted withraw withrawqoslevel wopinfo"),
                  word);
}

std::vector<EntityRow> member_rows(const EntityQuery& query, const AccountBook& book, const AccountTree& tree,
                                   const std::string& cluster) {
  std::vector<EntityRow> rows;
  Conditions but_account = query.where;
  but_account.accounts.clear();
  for (const AccountTree::Entry& entry : tree.entries()) {
    const Membership& member = *entry.member;
    const auto is_above = [&](const std::string& account) { return tree.is_below(entry, account); };
    const bool is_below = query.with_sub_accounts && std::ranges::any_of(query.where.accounts, is_above);
    if (!(is_below ? but_account : query.where).admit(book, member)) continue;
    if (query.entity == Entity::User && member.user.empty()) continue;
    EntityRow row{.account = find_named(book.accounts, member.terms.account),
                  .user = find_named(book.users, member.user)};
    if (query.entity == Entity::Association || query.with_associations) {
      row.cluster = cluster;
      row.member = &member;
      row.terms = query.only_own_limits ? &member.terms : &entry.terms;
      row.indent = query.as_tree ? entry.depth : 0;
    } else if (query.entity == Entity::User) {
      row.account = nullptr;
    } else {
      row.user = nullptr;
    }
    if (query.entity != Entity::Association)
      row.name = query.entity == Entity::User ? member.user : member.terms.account;
    rows.push_back(row);
  }
  std::ranges::stable_sort(rows, {}, &EntityRow::name);
  if (query.entity != Entity::Association && !query.with_associations)
    rows.erase(std::ranges::unique(rows, {}, &EntityRow::name).begin(), rows.end());
  return rows;
}

}  // namespace

Result<EntityQuery> parse_entity_query(std::span<const std::string> arguments, bool with_associations) {
  const std::string what = arguments.empty() ? "" : arguments.front();
  const auto entity = find_entity(what);
  if (!entity) {
    return fail("No valid entity in list command: \"{}\"", what)
        .advise("It can show account, association, cluster, qos, user or wckey.");
  }
  EntityQuery query{.entity = *entity, .with_associations = with_associations};
  for (const std::string& argument : arguments.subspan(1)) {
    const Assignment word = Assignment::of(argument);
    if (word.key.empty() && take_keyword(lower(argument), query)) continue;
    if (abbreviates(word.key, "format")) {
      append(query.fields, word.value);
    } else if (!query.where.take(word, *entity)) {
      return fail("Unknown condition: {}", argument)
          .advise("Choose by name=, or an association by account=, user=, partition= or parent=.");
    }
  }
  if (query.fields.empty()) {
    append(query.fields, std::ranges::find(kEntities, *entity, &EntityName::entity)->fields);
    if (query.with_associations && entity == Entity::User) append(query.fields, kUserAssociationFields);
    if (query.with_associations && entity == Entity::Account) append(query.fields, kAccountAssociationFields);
  }
  for (std::string& field : query.fields) {
    if (query.as_tree && abbreviates(field, "account")) field = "Account%-20";
  }
  return query;
}

Result<std::string> report_entities(const EntityQuery& query, const AccountBook& book,
                                    const std::string& cluster, ReportFormat format, const Style& style) {
  format.fields = query.fields;
  ReportWriter report = TRY(ReportWriter::start(entity_headings(), format, style));
  if (!is_chosen(query.where.clusters, cluster) || query.entity == Entity::WcKey)
    return std::move(report).finish();
  if (query.entity == Entity::Qos) {
    for (const Qos& qos : book.qos) {
      if (is_chosen(query.where.names, qos.name))
        report.add(kFields, EntityRow{.name = qos.name, .qos = &qos});
    }
  } else if (query.entity == Entity::Cluster) {
    AccountBook rooted = book;
    plant_root(rooted);
    const AccountTree tree{rooted};
    const AccountTree::Entry& root = tree.entries().front();
    if (is_chosen(query.where.names, cluster))
      report.add(kFields,
                 EntityRow{.name = cluster, .cluster = cluster, .member = root.member, .terms = &root.terms});
  } else {
    const AccountTree tree{book};
    for (const EntityRow& row : member_rows(query, book, tree, cluster)) report.add(kFields, row);
  }
  return std::move(report).finish();
}

std::vector<Heading> entity_headings() { return headings_of(kFields); }

}  // namespace stoker::output
