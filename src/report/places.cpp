#include "report/places.h"

#include "base/files.h"

namespace stoker {
namespace embedded {
extern const std::string_view grid_intensity_csv;
extern const std::string_view azure_regions_csv;
}  // namespace embedded

namespace {

using Row = std::vector<std::string_view>;

std::vector<Row> rows_of(std::string_view table, char separator) {
  std::vector<Row> rows;
  for (const std::string_view line : split(table, '\n')) {
    if (!line.empty() && !line.starts_with('#')) rows.push_back(split(line, separator));
  }
  return rows;
}

Failure unknown(std::string_view what, std::string_view text, const Strings& names) {
  Failure failure = fail("not {} that stoker has a figure for", what);
  // Any short code is one slip away from several others.
  const auto meant = text.size() > 3 ? nearest(text, names) : std::nullopt;
  return meant ? std::move(failure).advise("Did you mean {}?", *meant) : std::move(failure);
}

// "Europe/Helsinki", from that or from the path of its file.
std::string zone_named_by(std::string_view text) {
  for (const std::string_view folder : {"zoneinfo/", "posix/", "right/"}) {
    if (const std::size_t at = text.find(folder); at != std::string_view::npos)
      text.remove_prefix(at + folder.size());
  }
  return std::string{trim(text)};
}

std::string zone_in_force(const Environment& environment, const std::string& root) {
  std::string_view zone = environment.get("TZ").value_or("/etc/localtime");
  if (zone.starts_with(':')) zone.remove_prefix(1);
  if (zone != "/etc/localtime") return zone_named_by(zone);
  const auto target = read_link(root + "/etc/localtime");
  return zone_named_by(target ? *target : read_file(root + "/etc/timezone").value_or(""));
}

// CET and EST5EDT span many countries, though the database links each to a city.
bool is_abbreviation(std::string_view zone) { return zone.ends_with('T') && zone == upper(zone); }

// What an old name such as Asia/Calcutta is now called. A link's line is "L TARGET NAME".
std::string_view link_target(std::string_view database, std::string_view zone) {
  const std::size_t end = database.find(fmt::format(" {}\n", zone));
  if (end == std::string_view::npos) return {};
  const std::string_view before = database.substr(0, end);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return line.starts_with("L ") ? line.substr(2) : "";
}

}  // namespace

Country whole_world() { return *find_country("World"); }

Result<Country> find_country(std::string_view text) {
  Strings all_names;
  for (const Row& row : rows_of(embedded::grid_intensity_csv, ',')) {
    const auto is_meant = [&](std::string_view name) {
      return !name.empty() && equal_ignoring_case(name, text);
    };
    const Row names = split(row[3], '|');
    if (is_meant(row[0]) || is_meant(row[1]) || std::ranges::any_of(names, is_meant))
      return Country{names.front(), row[0], parse_number<double>(row[2]).value_or(0)};
    all_names.insert(all_names.end(), names.begin(), names.end());
  }
  return unknown("a country", text, all_names)
      .advise("Give a code or an English name, such as FI, FIN or Finland, or give the intensity itself.");
}

Result<AzureRegion> find_azure_region(std::string_view text) {
  const std::string name = join(words(lower(text), " -_"), "");
  Strings names;
  for (const Row& row : rows_of(embedded::azure_regions_csv, ',')) {
    if (row[0] == name) return AzureRegion{row[0], *find_country(row[1]), parse_number<double>(row[2])};
    names.emplace_back(row[0]);
  }
  return unknown("an Azure region", name, names)
      .advise("Give a name such as westeurope, or set Country instead.");
}

std::optional<Country> country_of_time_zone(const Environment& environment, const std::string& root) {
  const std::string zone = zone_in_force(environment, root);
  if (zone.empty() || zone == "UTC" || zone.starts_with("Etc/") || is_abbreviation(zone)) return std::nullopt;
  // Japan, NZ, Iceland. The last is a link to Abidjan, whose clocks agree.
  if (const auto named = find_country(zone)) return *named;

  const std::string folder = root + std::string{environment.get("TZDIR").value_or("/usr/share/zoneinfo")};
  const std::string table = read_file(folder + "/zone.tab").value_or("");
  const std::vector<Row> rows = rows_of(table, '\t');
  const auto row_for = [&](std::string_view name) {
    return std::ranges::find_if(rows, [&](const Row& row) { return row.size() > 2 && row[2] == name; });
  };
  auto row = row_for(zone);
  if (row == rows.end()) row = row_for(link_target(read_file(folder + "/tzdata.zi").value_or(""), zone));
  if (row == rows.end()) return std::nullopt;
  const auto country = find_country(row->front());
  return country ? std::optional{*country} : std::nullopt;
}

}  // namespace stoker
