#include "slurm/output/associations.h"

#include <array>

namespace stoker::output {
namespace {

struct EntityRow {
  Entity entity;
  std::string name;
};
using Row = const EntityRow&;

const char* of_qos(Row r, const char* value) { return r.entity == Entity::Qos ? value : ""; }
std::string of_cluster(Row r, const std::string& value) { return r.entity == Entity::Cluster ? value : ""; }

// clang-format off
constexpr auto kFields = std::to_array<ReportField<EntityRow>>({
    {{"Account"}},
    {{"AdminLevel", 9, "Admin"}},
    {{"Cluster"}, [](Row r) { return of_cluster(r, r.name); }},
    {{"ControlHost", 15}},
    {{"ControlPort", 12}},
    {{"Coordinators", 20, "Coord Accounts"}},
    {{"DefaultAccount", 10, "Def Acct"}},
    {{"DefaultQOS", 9, "Def QOS"}},
    {{"DefaultWCKey", 10, "Def WCKey"}},
    {{"Description", 20, "Descr"}},
    {{"Fairshare", 9, "Share"}, [](Row r) { return of_cluster(r, "1"); }},
    {{"Flags", 40}},
    {{"GraceTime"}, [](Row r) { return of_qos(r, "00:00:00"); }},
    {{"GrpCPUs", 8}}, {{"GrpJobs", 7}}, {{"GrpNodes", 8}}, {{"GrpSubmitJobs", 9, "GrpSubmit"}},
    {{"GrpTRES", 13}}, {{"GrpTRESMins", 13}}, {{"GrpTRESRunMins", 13}}, {{"GrpWall", 11}},
    {{"ID", 6}, [](Row r) { return of_qos(r, "1"); }},
    {{"MaxCPUMins", 11}}, {{"MaxCPUs", 8}}, {{"MaxJobs", 7}}, {{"MaxNodes", 8}},
    {{"MaxJobsPA", 9}}, {{"MaxJobsPerAccount", 9, "MaxJobsPA"}},
    {{"MaxJobsPU", 9}}, {{"MaxJobsPerUser", 9, "MaxJobsPU"}},
    {{"MaxSubmitJobs", 9, "MaxSubmit"}},
    {{"MaxSubmitPA", 11}}, {{"MaxSubmitJobsPerAccount", 11, "MaxSubmitPA"}},
    {{"MaxSubmitPU", 11}}, {{"MaxSubmitJobsPerUser", 11, "MaxSubmitPU"}},
    {{"MaxTRESPerJob", 13, "MaxTRES"}}, {{"MaxTRESMins", 13}}, {{"MaxTRESPerNode", 14}},
    {{"MaxTRESPA", 13}}, {{"MaxTRESPerAccount", 13, "MaxTRESPA"}},
    {{"MaxTRESPU", 13}}, {{"MaxTRESPerUser", 13, "MaxTRESPU"}},
    {{"MaxTRESRunMinsPA", 22}}, {{"MaxTRESRunMinsPU", 22}},
    {{"MaxWallDurationPerJob", 11, "MaxWall"}},
    {{"MinTRES", 13}},
    {{"Name"}, [](Row r) { return r.name; }},
    {{"Organization", 20, "Org"}},
    {{"ParentName", 10, "Par Name"}},
    {{"Partition"}},
    {{"Preempt"}},
    {{"PreemptExemptTime", 19}},
    {{"PreemptMode", 11}, [](Row r) { return of_qos(r, "cluster"); }},
    {{"Priority"}, [](Row r) { return of_qos(r, "0"); }},
    {{"QOSLevel", 20, "QOS"}, [](Row r) { return of_cluster(r, "normal"); }},
    {{"RPC", 5}},
    {{"Share", 9}, [](Row r) { return of_cluster(r, "1"); }},
    {{"UsageFactor", 11}, [](Row r) { return of_qos(r, "1.000000"); }},
    {{"UsageThreshold", 10, "UsageThres"}},
    {{"User"}},
    {{"WCKey"}},
});

constexpr auto kShareHeadings = std::to_array<Heading>({
    {"Account", -20}, {"Cluster"}, {"EffectvUsage", 13}, {"FairShare"}, {"GrpTRESMins", 30},
    {"GrpTRESRaw", 30}, {"ID", 6}, {"LevelFS"}, {"NormShares", 11}, {"NormUsage", 11}, {"Partition", 12},
    {"RawShares"}, {"RawUsage", 11}, {"TRESRunMins", 30}, {"User"},
});
// clang-format on

struct EntityName {
  std::string_view plural;
  Entity entity;
  std::string_view fields;
};

constexpr auto kEntities = std::to_array<EntityName>({
    {"accounts", Entity::Account, "Account,Descr,Org"},
    {"associations", Entity::Association,
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,"
     "MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {"clusters", Entity::Cluster,
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,"
     "QOS,DefaultQOS"},
    {"qos", Entity::Qos,
     "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,GrpTRES,"
     "GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,"
     "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,"
     "MinTRES"},
    {"users", Entity::User, "User,DefaultAccount,Admin"},
    {"wckeys", Entity::WcKey, "WCKey,Cluster,User"},
});

constexpr std::string_view kUserAssociationFields =
    ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
    "DefaultQOS";

bool abbreviates(std::string_view word, std::string_view name) {
  return !word.empty() && name.starts_with(lower(word));
}

void append(Strings& items, std::string_view list) {
  for (std::string& item : words(list, ",")) items.push_back(std::move(item));
}

}  // namespace

Result<EntityQuery> parse_entity_query(std::span<const std::string> arguments, bool with_associations) {
  const std::string what = arguments.empty() ? "" : arguments.front();
  const auto named =
      std::ranges::find_if(kEntities, [&](const EntityName& name) { return abbreviates(what, name.plural); });
  if (named == kEntities.end()) {
    return fail("No valid entity in list command: \"{}\"", what)
        .advise("It can show account, association, cluster, qos, user or wckey.");
  }
  EntityQuery query{named->entity};
  const bool has_rows = query.entity == Entity::Cluster || query.entity == Entity::Qos;
  for (const std::string& argument : arguments.subspan(1)) {
    const auto [key, value] = cut(argument, '=');
    if (!value && (lower(key) == "where" || lower(key).starts_with("with"))) {
      with_associations |= lower(key).starts_with("witha");
    } else if (value && abbreviates(key, "format")) {
      append(query.fields, *value);
    } else if (!value || abbreviates(key, "names") || abbreviates(key, named->plural)) {
      append(query.names, lower(value.value_or(key)));
    } else if (has_rows) {
      return fail("Unknown condition: {}", argument).advise("Choose by name=NAME.");
    }
  }
  if (query.fields.empty()) {
    append(query.fields, named->fields);
    if (with_associations && query.entity == Entity::User) append(query.fields, kUserAssociationFields);
  }
  return query;
}

Result<std::string> report_entities(const EntityQuery& query, const std::string& cluster, ReportFormat format,
                                    const Style& style) {
  format.fields = query.fields;
  ReportWriter report = TRY(ReportWriter::start(entity_headings(), format, style));
  const std::string name = query.entity == Entity::Qos       ? "normal"
                           : query.entity == Entity::Cluster ? cluster
                                                             : "";
  if (!name.empty() && (query.names.empty() || contains(query.names, lower(name)))) {
    report.add(kFields, EntityRow{query.entity, name});
  }
  return std::move(report).finish();
}

std::vector<Heading> entity_headings() { return headings_of(kFields); }

std::span<const Heading> share_headings() { return kShareHeadings; }

}  // namespace stoker::output
