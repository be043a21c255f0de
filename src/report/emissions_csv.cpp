#include "report/emissions_csv.h"

#include <map>
#include <set>

#include "report/figures.h"

namespace stoker {
namespace {

using Figure = std::optional<double>;

constexpr double kBytesPerGiB = 1024.0 * kBytesPerMiB;

// A spreadsheet runs a cell that begins like a formula, even in quotes. An apostrophe makes it text.
std::string text(std::string_view value) {
  std::string cell = printable(value);
  if (trim(cell).find_first_of("=+-@") == 0) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return fmt::format("\"{}\"", replace_all(cell, "\"", "\"\""));
}

std::string number(Figure value) { return value ? fmt::format("{:.10g}", *value) : ""; }

Figure known_ratio(Figure amount, Figure whole) {
  return amount && whole && *whole > 0 ? Figure{*amount / *whole} : std::nullopt;
}

std::string percent(Figure amount, Figure whole) {
  return number(known_ratio(known_ratio(amount, whole), 0.01));
}

Figure figure(std::optional<std::int64_t> count) {
  return count ? Figure{static_cast<double>(*count)} : std::nullopt;
}

Figure joules(const Energy& energy) { return energy.is_known() ? Figure{energy.joules} : std::nullopt; }

// Each different value, in the order of the nodes.
std::string of_nodes(const JobReport& report, std::string NodeReport::*field) {
  Strings values;
  for (const NodeReport& node : report.nodes) {
    if (!(node.*field).empty() && !contains(values, node.*field)) values.push_back(node.*field);
  }
  return text(join(values, ", "));
}

// A virtual GPU is no hardware, and is left out.
struct GpuTotals {
  int count = 0;
  std::string models;  // "4 x NVIDIA H100"
};

GpuTotals total_of(std::span<const GpuReport> gpus) {
  GpuTotals totals;
  std::map<std::string, int> models;
  for (const GpuReport& gpu : gpus) {
    if (gpu.is_virtual) continue;
    ++totals.count;
    if (!gpu.model.empty()) ++models[gpu.model];
  }
  for (const auto& [model, count] : models)
    totals.models += fmt::format("{}{} x {}", totals.models.empty() ? "" : ", ", count, model);
  return totals;
}

// The same however and whenever the run is reported, and no other run's.
std::string run_id(const JobReport& report) {
  if (!report.started) return report.label;
  const std::string& name = report.job || report.nodes.empty() ? report.label : report.nodes.front().name;
  return fmt::format("{}@{}", name, report.started->time_since_epoch().count());
}

struct Cell {
  std::string_view column;
  std::string value;
};

std::vector<Cell> csv_cells(const JobReport& report) {
  const Carbon& carbon = report.carbon;
  // Power is drawn while a job is suspended, too.
  const Millis span = report.elapsed + (report.job ? report.job->suspended_for : 0ms);
  const Figure duration = report.started ? Figure{in_seconds(span)} : std::nullopt;
  const Figure kilograms = known_ratio(carbon.grams, 1000);
  const Figure cpu_seconds = report.cpu_time ? Figure{in_seconds(*report.cpu_time)} : std::nullopt;
  const GpuTotals gpus = total_of(report.gpus);
  const auto watts = [&](const Energy& energy) { return number(known_ratio(joules(energy), duration)); };
  const auto kwh = [&](const Energy& energy) {
    return number(known_ratio(joules(energy), kJoulesPerKwh / carbon.pue));
  };
  return {
      {"timestamp", report.started ? format_local(*report.started + span, "%Y-%m-%dT%H:%M:%S") : ""},
      {"project_name", text(report.name)},
      {"run_id", text(run_id(report))},
      {"experiment_id", text(report.account)},
      {"duration", number(duration)},
      {"emissions", number(kilograms)},
      {"emissions_rate", number(known_ratio(kilograms, duration))},
      {"cpu_power", watts(report.cpu_energy)},
      {"gpu_power", watts(report.gpu_energy)},
      {"ram_power", watts(report.memory_energy)},
      {"cpu_energy", kwh(report.cpu_energy)},
      {"gpu_energy", kwh(report.gpu_energy)},
      {"ram_energy", kwh(report.memory_energy)},
      {"energy_consumed", kwh(report.total_energy)},
      {"water_consumed", ""},
      {"country_name", text(carbon.country)},
      {"country_iso_code", text(carbon.country_code)},
      {"region", ""},
      {"cloud_provider", text(carbon.cloud)},
      {"cloud_region", text(carbon.cloud_region)},
      {"os", of_nodes(report, &NodeReport::system)},
      {"python_version", ""},
      {"codecarbon_version", ""},
      {"cpu_count", report.cpus > 0 ? number(report.cpus) : ""},
      {"cpu_model", of_nodes(report, &NodeReport::cpu_model)},
      {"gpu_count", report.started ? number(gpus.count) : ""},
      {"gpu_model", text(gpus.models)},
      {"longitude", ""},
      {"latitude", ""},
      {"ram_total_size", number(known_ratio(figure(report.memory_requested_bytes), kBytesPerGiB))},
      {"tracking_mode", "process"},
      {"cpu_utilization_percent", percent(known_ratio(cpu_seconds, duration), report.cpus)},
      {"gpu_utilization_percent", number(mean_gpu_utilization(report))},
      {"ram_utilization_percent",
       percent(figure(report.memory_peak_bytes), figure(report.memory_requested_bytes))},
      {"ram_used_gb", number(known_ratio(figure(report.memory_peak_bytes), kBytesPerGiB))},
      {"on_cloud", carbon.cloud.empty() ? "N" : "Y"},
      {"pue", number(carbon.pue)},
      {"wue", ""},
  };
}

template <class Part>
void add_line(std::string& csv, const std::vector<Cell>& cells, Part Cell::*part) {
  for (const Cell& cell : cells) csv.append(cell.*part).push_back(',');
  csv.back() = '\n';
}

// The third cell.
std::string_view run_id_in(std::string_view row) {
  bool is_quoted = false;
  for (std::size_t i = 0, cells = 0; i < row.size(); ++i) {
    is_quoted = is_quoted != (row[i] == '"');
    if (row[i] == ',' && !is_quoted && ++cells == 2) return cut(row.substr(i + 1), ',').before;
  }
  return row;
}

}  // namespace

std::string emissions_csv(std::span<const JobReport> reports) {
  std::string csv;
  add_line(csv, csv_cells({}), &Cell::column);
  for (const JobReport& report : reports) add_line(csv, csv_cells(report), &Cell::value);
  return csv;
}

std::optional<std::string> merge_emissions(std::string_view file, std::string_view fresh) {
  if (trim(file).empty()) return std::string{fresh};
  const auto [header, rows] = cut(fresh, '\n');
  const std::string_view old_header = cut(trim(file), '\n').before;
  if (lower(trim(replace_all(replace_all(old_header, kByteOrderMark, ""), "\"", ""))) != header)
    return std::nullopt;
  const std::string_view line_end = old_header.ends_with('\r') ? "\r\n" : "\n";
  const Strings new_rows = words(rows.value_or(""), "\n");
  std::set<std::string_view> replaced;
  for (const std::string& row : new_rows) replaced.insert(run_id_in(row));
  std::string merged;
  for (std::string_view row : split(trim(file), '\n')) {
    if (row.ends_with('\r')) row.remove_suffix(1);
    if (!replaced.contains(run_id_in(row))) merged.append(row).append(line_end);
  }
  for (const std::string& row : new_rows) merged.append(row).append(line_end);
  return merged;
}

}  // namespace stoker
