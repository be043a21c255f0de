#include "report/report_json.h"

#include "base/json.h"
#include "report/facts.h"

namespace stoker {
namespace {

Json seconds(const std::optional<Millis>& time) { return time ? Json(in_seconds(*time)) : Json(); }

Json as_json(const Energy& energy) {
  return {{"joules", energy.is_known() ? Json(energy.joules) : Json()}, {"basis", basis_name(energy.basis)}};
}

// Of a job or of totals.
Json energies(const auto& figures) {
  return {{"cpu", as_json(figures.cpu_energy)},
          {"memory", as_json(figures.memory_energy)},
          {"gpu", as_json(figures.gpu_energy)},
          {"total", as_json(figures.total_energy)}};
}

Json as_json(const GpuReport& gpu) {
  return {{"node", gpu.node},
          {"number", gpu.number},
          {"uuid", or_null(gpu.uuid)},
          {"model", or_null(gpu.model)},
          {"virtual", gpu.is_virtual},
          {"samples", gpu.samples},
          {"utilization_percent", known(gpu.utilization_percent)},
          {"memory_peak_bytes", known(gpu.memory_peak_bytes)},
          {"memory_total_bytes", known(gpu.memory_bytes)},
          {"mean_watts", known(gpu.mean_watts)},
          {"peak_celsius", known(gpu.peak_celsius)},
          {"throttled_percent", gpu.throttled_share ? Json(100 * *gpu.throttled_share) : Json()},
          {"energy", as_json(gpu.energy)}};
}

void add_host_figures(Json& into, const HostFigures& host) {
  into["cpu"] = {{"count", host.cpus > 0 ? Json(host.cpus) : Json()}, {"seconds", seconds(host.cpu_time)}};
  into["memory"] = {{"requested_bytes", known(host.memory_requested_bytes)},
                    {"peak_bytes", known(host.memory_peak_bytes)}};
  into["disk"] = {{"read_bytes", known(host.read_bytes)}, {"written_bytes", known(host.written_bytes)}};
}

Json as_json(const NodeReport& node) {
  Json json{{"name", node.name}, {"virtual", node.is_virtual}, {"samples", node.samples}};
  add_host_figures(json, node);
  json["energy"] = {{"cpu", as_json(node.cpu_energy)}, {"memory", as_json(node.memory_energy)}};
  return json;
}

Json as_json(const Advice& advice) {
  return {{"rule", advice.rule}, {"message", advice.message}, {"directives", advice.directives}};
}

Json as_json(const Budget& budget) {
  return {{"owner", budget.owner},         {"tres", budget.tres},
          {"limit_minutes", budget.limit}, {"used_minutes", budget.used},
          {"left_minutes", budget.left()}, {"booked_minutes", known(budget.booked)}};
}

template <class T>
Json list_of(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(as_json(item));
  return list;
}

Json as_json(const JobReport& report) {
  Json json{{"id", report.id != 0 ? Json(report.id) : Json()},
            {"label", report.label},
            {"name", or_null(report.name)},
            {"user", or_null(report.user)},
            {"account", or_null(report.account)},
            {"state", report.state ? Json(state_of(report)) : Json()},
            {"exit_code", report.exit ? Json(report.exit->shell_code()) : Json()},
            {"started", report.started ? Json(unix_seconds(*report.started)) : Json()},
            {"elapsed_s", report.started ? Json(in_seconds(report.elapsed)) : Json()},
            {"nodes", distinct_nodes(report)}};
  add_host_figures(json, report);
  json["gpus"] = list_of(report.gpus);
  json["energy"] = energies(report);
  json["carbon"] = {{"grams", known(report.carbon.grams)},
                    {"grams_per_kwh", report.carbon.grams_per_kwh},
                    {"pue", report.carbon.pue},
                    {"source", report.carbon.source}};
  json["billing"] = {{"per_hour", known(report.billing)},
                     {"units", report.billing ? Json(billing_units(report)) : Json()}};
  json["budgets"] = list_of(report.budgets);
  json["per_node"] = list_of(report.nodes);
  json["advice"] = list_of(report.advice);
  json["notes"] = report.notes;
  return json;
}

Json as_json(const Totals& totals) {
  return {{"jobs", totals.jobs},
          {"elapsed_s", in_seconds(totals.elapsed)},
          {"cpu", {{"seconds", seconds(totals.cpu_time)}}},
          {"gpu_hours", totals.gpu_hours},
          {"energy", energies(totals)},
          {"carbon", {{"grams", known(totals.grams)}}},
          {"billing", {{"units", known(totals.billing_units)}}}};
}

Json groups(std::span<const JobReport> reports, std::string JobReport::*key) {
  Json list = Json::array();
  for (const auto& [name, totals] : totals_by(reports, key)) {
    list.push_back({{"name", or_null(name)}});
    list.back().update(as_json(totals));
  }
  return list;
}

}  // namespace

std::string reports_as_json(std::span<const JobReport> reports) {
  Json jobs = Json::array();
  for (const JobReport& report : reports) jobs.push_back(as_json(report));
  Json total = as_json(totals_of(reports));
  total["by_account"] = groups(reports, &JobReport::account);
  total["by_user"] = groups(reports, &JobReport::user);
  return json_text({{"jobs", std::move(jobs)}, {"total", std::move(total)}});
}

}  // namespace stoker
