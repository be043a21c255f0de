#include "report/carbon.h"

#include <cmath>

#include "base/files.h"
#include "report/hourly_intensity.h"
#include "report/places.h"
#include "slurm/settings.h"

namespace stoker {

struct Grid::Intensity {
  Carbon steady;  // for the hours that have no figure of their own
  std::vector<IntensityPeriod> hourly;
  std::string hourly_file;
};

namespace {

constexpr std::size_t kMaxFileMiB = 256;
constexpr double kMaxPue = 10;

// The value of a flag or a setting.
struct Choice {
  std::string value;
  std::string origin;  // --country, or stoker.conf
  std::string place;   // for errors
  int exit_code = 1;

  template <class T>
  Result<T> blame(Result<T> result) const {
    if (!result) return Failure{result.error()}.within(place).exit_code(exit_code);
    return result;
  }
};

struct Choices {
  std::optional<Choice> country;
  std::optional<Choice> azure_region;
  std::optional<Choice> fixed;
  std::optional<Choice> file;
  std::optional<Choice> pue;
};

Result<std::string> read_whole(const std::string& path) { return read_file_within(path, kMaxFileMiB); }

Result<Choices> configured_choices(const std::string& folder) {
  const std::string path = resolve(folder, kSettingsFile);
  if (!exists(path) && !read_link(path)) return Choices{};
  const auto settings = TRY(read_settings(path, read_whole));
  const auto choice = [&](std::string_view key) -> std::optional<Choice> {
    const ConfigSetting* setting = find_setting(settings, key);
    if (setting == nullptr || setting->value.empty()) return std::nullopt;
    return Choice{setting->value, std::string{kSettingsFile},
                  fmt::format("{}: {}={:.80}", setting->place, setting->key, setting->value)};
  };
  Choices choices{choice("Country"), choice("AzureRegion"), choice("CarbonIntensity"),
                  choice("CarbonIntensityFile"), choice("PUE")};
  if (choices.file) {
    std::string& file = choices.file->value;
    if (const auto home = variable("HOME"); home && file.starts_with("~/"))
      file = resolve(*home, file.substr(2));
    file = resolve(folder, file);
  }
  return choices;
}

void apply_flags(Choices& choices, const CommandLine& line) {
  const auto choice = [&](const Flag& flag) -> std::optional<Choice> {
    const auto value = line.value(flag.name);
    if (!value) return std::nullopt;
    const std::string origin = fmt::format("--{}", flag.name);
    return Choice{*value, origin, fmt::format("{}={:.80}", origin, *value), kExitMisuse};
  };
  // What is set for the usual place's grid says nothing of another's.
  if (const auto country = choice(kCountryFlag)) choices = {.country = country, .pue = choices.pue};
  if (const auto intensity = choice(kIntensityFlag)) {
    const bool is_number = intensity->value.find_first_not_of("0123456789.,+-e") == std::string::npos;
    choices.fixed = is_number ? intensity : std::nullopt;
    choices.file = is_number ? std::nullopt : intensity;
  }
  if (const auto pue = choice(kPueFlag)) choices.pue = pue;
}

Result<double> parse_between(std::string_view text, double least, double most, std::string_view example) {
  const auto number = parse_number<double>(text);
  if (number && *number >= least && *number <= most) return *number;
  return fail("not a number from {} to {}", least, most).advise("Give {}.", example);
}

Carbon yearly(const Country& country, std::string_view how) {
  Carbon carbon{.grams_per_kwh = country.grams_per_kwh, .country_code = std::string{country.code}};
  if (!country.code.empty()) carbon.country = country.name;
  const std::string_view name = country.code.empty() ? "world average" : country.name;
  carbon.source = fmt::format("{}, {} ({})", name, how, kYearlyCredit);
  return carbon;
}

Result<Carbon> carbon_of_place(const Choices& choices) {
  std::optional<Country> country;
  if (choices.country) country = TRY(choices.country->blame(find_country(choices.country->value)));
  if (choices.azure_region) {
    const AzureRegion region =
        TRY(choices.azure_region->blame(find_azure_region(choices.azure_region->value)));
    Carbon carbon = yearly(region.country, fmt::format("for Azure {}", region.name));
    carbon.pue = region.pue.value_or(1);
    carbon.cloud = "azure";
    carbon.cloud_region = region.name;
    return carbon;
  }
  if (country && choices.country) return yearly(*country, "by " + choices.country->origin);
  if (const auto guess = country_of_time_zone(Environment::current())) return yearly(*guess, "by time zone");
  return yearly(whole_world(), "as the time zone gives no country");
}

struct Weighed {
  double joules = 0;
  double weighted = 0;  // joules times grams per kWh
};

// The part of the energy that the periods cover. Within a span, the power is taken to be even.
Weighed weigh(std::span<const EnergySpan> energy, std::span<const IntensityPeriod> periods) {
  Weighed covered;
  for (const EnergySpan& span : energy) {
    const Time end = std::max(span.to, span.from + 1ms);
    auto period = std::ranges::upper_bound(periods, span.from, {}, &IntensityPeriod::to);
    for (; period != periods.end() && period->from < end; ++period) {
      const std::chrono::duration<double> overlap =
          std::min(end, period->to) - std::max(span.from, period->from);
      const double joules = span.joules * (overlap / (end - span.from));
      covered.joules += joules;
      covered.weighted += joules * period->grams_per_kwh;
    }
  }
  return covered;
}

std::string blended_source(double covered_share, std::string_view file, std::string_view otherwise) {
  if (covered_share == 0) return fmt::format("{}; {} lacks these hours", otherwise, file);
  if (covered_share > 1 - 1e-9) return fmt::format("hourly, from {}", file);
  return fmt::format("{}% hourly, from {}; the rest {}",
                     std::clamp(std::lround(100 * covered_share), 1L, 99L), file, otherwise);
}

}  // namespace

Result<Grid> Grid::locate(const std::string& config_folder, const CommandLine& line) {
  Choices choices = TRY(configured_choices(config_folder));
  apply_flags(choices, line);

  Intensity intensity;
  intensity.steady = TRY(carbon_of_place(choices));
  if (const auto& pue = choices.pue) {
    intensity.steady.pue = TRY(pue->blame(
        parse_between(pue->value, 1, kMaxPue, "the site's energy over its computers', such as 1.2")));
  }
  if (const auto& fixed = choices.fixed) {
    intensity.steady.grams_per_kwh =
        TRY(fixed->blame(parse_between(fixed->value, 0, kMaxGramsPerKwh, "grams per kWh, such as 85.5")));
    intensity.steady.source = "fixed, by " + fixed->origin;
  } else if (const auto& file = choices.file) {
    const auto text = file->blame(read_whole(file->value));
    if (!text) return Failure{text.error()}.advise("Name a CSV file of times and grams per kWh.");
    intensity.hourly = TRY(parse_hourly_intensity(*text, file->value));
    intensity.hourly_file = base_name(file->value);
  }

  Grid grid;
  grid.intensity_ = std::make_shared<const Intensity>(std::move(intensity));
  return grid;
}

Carbon Grid::carbon_of(std::span<const EnergySpan> energy) const {
  Carbon carbon = intensity_->steady;
  if (energy.empty()) return carbon;
  double joules = 0;
  for (const EnergySpan& span : energy) joules += span.joules;
  if (!intensity_->hourly.empty() && joules > 0) {
    const Weighed covered = weigh(energy, intensity_->hourly);
    const double share = covered.joules / joules;
    carbon.grams_per_kwh = covered.weighted / joules + std::max(0.0, 1 - share) * carbon.grams_per_kwh;
    carbon.source = blended_source(share, intensity_->hourly_file, carbon.source);
  }
  carbon.grams = joules / kJoulesPerKwh * carbon.pue * carbon.grams_per_kwh;
  return carbon;
}

}  // namespace stoker
