#include "slurm/retention.h"

#include <array>

namespace stoker {
namespace {

// As in slurmdbd.conf, a bare number is months. Ours have 31 days, so that nothing goes early.
Result<std::optional<Seconds>> read_purge_age(const ConfigSetting* setting) {
  if (setting == nullptr || equal_ignoring_case(setting->value, "none")) return std::nullopt;
  constexpr int kMost = 65'535;
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, Seconds>>(
      {{"months", 31 * 24h}, {"days", 24h}, {"hours", 1h}});
  const std::string value = lower(setting->value);
  const std::size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  const int count = parse_number(value.substr(0, digits)).value_or(0);
  const std::string unit = value.substr(digits);
  for (const auto& [name, length] : kUnits) {
    const bool is_meant = unit.empty() || unit == name || unit + "s" == name;
    if (is_meant && count > 0 && count <= kMost) return count * length;
  }
  return setting->refuse("must be an age")
      .advise("Write 1 to {} hours, days or months, such as 12hours, 90days or 6months.", kMost);
}

}  // namespace

Result<Retention> read_retention(std::span<const ConfigSetting> settings) {
  const auto jobs = TRY(read_purge_age(find_setting(settings, "PurgeJobAfter")));
  const auto recordings = TRY(read_purge_age(find_setting(settings, "PurgeRecordingAfter")));
  return Retention{jobs, jobs ? std::min(*jobs, recordings.value_or(*jobs)) : recordings};
}

}  // namespace stoker
