#include "site/azure/display.h"

#include "base/json.h"
#include "report/text_table.h"
#include "slurm/hostlist.h"

namespace stoker::azure {
namespace {

std::string_view level_name(Assurance::Level level) {
  constexpr std::string_view kNames[] = {"ok", "warning", "error"};
  return kNames[static_cast<int>(level)];
}

bool is_made(const Resource& resource, const Preflight& checked) {
  return resource.kind == &kGroup ? checked.has_group : checked.has(*resource.kind, resource.name);
}

// One line of the status.
struct MachineRow {
  std::string name;
  std::string size;
  std::string slurm;
  std::string azure;
  std::optional<double> hours;
  std::string note;
  bool is_orphan = false;
};

MachineRow row_of(const std::string& name, const Holding* machine, const CloudStatus& status,
                  const Blueprint& blueprint) {
  MachineRow row{name, machine != nullptr ? machine->size : blueprint.find_host(name).value_or(Host{}).size};
  if (machine == nullptr) return row;
  row.azure = machine->state == "succeeded" ? "made" : machine->state;
  if (machine->created) row.hours = std::max(0.0, in_seconds(status.now - *machine->created) / 3600);
  return row;
}

std::vector<MachineRow> rows_of(const CloudStatus& status, const Blueprint& blueprint) {
  std::vector<MachineRow> rows;
  for (const Holding& holding : status.holdings) {
    if (holding.kind == &kMachine && blueprint.is_head(holding.name))
      rows.push_back(row_of(holding.name, &holding, status, blueprint));
  }
  for (const NodeStanding& node : status.nodes) {
    MachineRow& row = rows.emplace_back(row_of(node.name, node.machine(), status, blueprint));
    if (node.is_stopped) row.azure = "stopped";
    if (!status.trouble.empty()) continue;
    if (node.slurm) row.slurm = node.slurm->summary();
    if (node.slurm) row.note = replace_all(node.slurm->reason, kOurReason, "");
    const Repair repair = repair_for(node, status.now, blueprint.retry_time);
    row.is_orphan = repair == Repair::Delete && row.slurm != "stopping";
    if (repair == Repair::Mourn) row.note = "Slurm counts on a machine that is gone";
    if (row.is_orphan)
      row.note = fmt::format("an orphan: its {} is of no use to Slurm", node.holdings.front().kind->noun);
  }
  return rows;
}

double running_hours(std::span<const MachineRow> rows, const Blueprint& blueprint) {
  double hours = 0;
  for (const MachineRow& row : rows) hours += blueprint.is_head(row.name) ? 0 : row.hours.value_or(0);
  return hours;
}

}  // namespace

std::string assurance_lines(std::span<const Assurance> assurances) {
  std::string text;
  for (const Assurance& one : assurances) {
    text += fmt::format("{:<8} {:<12} {}\n", level_name(one.level), one.subject, printable(one.finding));
    if (!one.fix.empty()) text += fmt::format("{:<21} {}\n", "", printable(one.fix));
  }
  return text;
}

std::string plan_text(const Preflight& checked, std::span<const Resource> resources,
                      const Blueprint& blueprint) {
  std::string text = assurance_lines(checked.assurances) + "\n";
  const auto line = [&](std::string_view action, std::string_view noun, std::string_view name) {
    text += fmt::format("{:<10} {:<18} {}\n", action, noun, name);
  };
  for (const Resource& resource : resources) {
    const auto head = resource.kind == &kMachine ? blueprint.find_host(resource.name) : std::nullopt;
    line(is_made(resource, checked) ? "keep" : "make", resource.kind->noun,
         head ? fmt::format("{} ({})", head->name, head->size) : resource.name);
  }
  line(checked.has(kMachine, blueprint.scheduler().name) ? "keep" : "make", kRole.noun,
       "Virtual Machine Contributor, for the scheduler");
  for (const Pool& pool : blueprint.pools) {
    line("on demand", pool.is_spot ? "spot machines" : "machines",
         fmt::format("{} ({})", blueprint.hostlist_of(pool), pool.size));
  }
  return text;
}

std::string plan_json(const Preflight& checked, std::span<const Resource> resources,
                      std::span<const Resource> first_nodes, const Blueprint& blueprint) {
  Json plan;
  plan["ok"] = checked.passes();
  for (const Assurance& one : checked.assurances) {
    Json& item = plan["checks"].emplace_back();
    item["level"] = level_name(one.level);
    item["subject"] = one.subject;
    item["message"] = one.finding;
    item["fix"] = or_null(one.fix);
  }
  for (const Resource& resource : resources) {
    Json& item = plan["resources"].emplace_back();
    item["type"] = resource.kind->type;
    item["api_version"] = resource.kind->version;
    item["name"] = resource.name;
    item["exists"] = is_made(resource, checked);
    item["body"] = parse_document(resource.body);
  }
  for (std::size_t i = 0; i < blueprint.pools.size(); ++i) {
    const Pool& pool = blueprint.pools[i];
    Json& item = plan["partitions"].emplace_back();
    item["name"] = pool.name;
    item["nodes"] = blueprint.hostlist_of(pool);
    item["size"] = pool.size;
    item["image"] = pool.image;
    item["body"] = parse_document(first_nodes[i].body);
  }
  return json_text(plan);
}

std::string status_text(const CloudStatus& status, const Blueprint& blueprint) {
  if (status.holdings.empty()) return fmt::format("{} has nothing in Azure.\n", blueprint.name);
  const std::vector<MachineRow> rows = rows_of(status, blueprint);
  Table table{{"MACHINE", "SIZE", "SLURM", "AZURE", "HOURS", "NOTE"}};
  Strings resting;
  for (const MachineRow& row : rows) {
    if (row.slurm == "off" && row.note.empty()) {
      resting.push_back(row.name);
      continue;
    }
    table.rows.push_back({printable(row.name), printable(row.size), row.slurm, printable(row.azure),
                          row.hours ? fmt::format("{:.1f}", *row.hours) : "", printable(row.note)});
  }
  std::string text = aligned(table);
  if (!resting.empty()) text += fmt::format("\nOff: {}", fold_hostlist(resting));
  text += fmt::format("\nNode hours: {:.1f} on present machines", running_hours(rows, blueprint));
  text += status.past_hours ? fmt::format(", {:.1f} on deleted ones\n", *status.past_hours) : "\n";
  if (contains(rows, true, &MachineRow::is_orphan))
    text += "The scheduler deletes orphans within a minute, and `stoker cloud reconcile` now.\n";
  return text;
}

std::string status_json(const CloudStatus& status, const Blueprint& blueprint) {
  const std::vector<MachineRow> rows = rows_of(status, blueprint);
  Json all;
  all["name"] = blueprint.name;
  all["machines"] = Json::array();
  all["orphans"] = status.trouble.empty() ? Json::array() : Json();
  for (const MachineRow& row : rows) {
    Json& item = all["machines"].emplace_back();
    item["name"] = row.name;
    item["size"] = or_null(row.size);
    item["slurm"] = or_null(row.slurm);
    item["azure"] = or_null(row.azure);
    item["hours"] = known(row.hours);
    item["note"] = or_null(row.note);
    if (row.is_orphan) all["orphans"].push_back(row.name);
  }
  all["node_hours"]["present"] = running_hours(rows, blueprint);
  all["node_hours"]["deleted"] = known(status.past_hours);
  all["resources"] = Json::array();
  for (const Holding& holding : status.holdings) {
    Json& item = all["resources"].emplace_back();
    item["type"] = holding.kind->type;
    item["name"] = holding.name;
  }
  return json_text(all);
}

}  // namespace stoker::azure
