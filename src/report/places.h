// Countries and cloud regions, from the tables in data/, and the country that a machine's clock points to.
#pragma once

#include "base/environment.h"
#include "base/result.h"

namespace stoker {

// Whose the countries' figures are, and of when.
inline constexpr std::string_view kYearlyCredit = "Ember 2022-24";

struct Country {
  std::string_view name;
  std::string_view code;  // three letters; empty for the world
  double grams_per_kwh = 0;
};

struct AzureRegion {
  std::string_view name;
  Country country;
  std::optional<double> pue;
};

Country whole_world();
// By either code or by name, in any letter case. The caller says where the text came from.
Result<Country> find_country(std::string_view text);
// As "westeurope" or "West Europe".
Result<AzureRegion> find_azure_region(std::string_view text);

// Absent for UTC, for a zone that only names an offset, and without the system's tables of zones.
// `root` stands in for /.
std::optional<Country> country_of_time_zone(const Environment& environment, const std::string& root = "");

}  // namespace stoker
