#include "slurm/config_values.h"

#include "slurm/hostlist.h"
#include "slurm/quantities.h"

namespace stoker {

bool is_unlimited(std::string_view text) {
  return parse_time_limit(text) == kUnlimitedTime && !contains(kDigits, text[0]);
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  const std::size_t unit_start = std::min(text.find_first_not_of(kDigits), text.size());
  const auto number = parse_number<std::int64_t>(text.substr(0, unit_start));
  const std::string unit = upper(text.substr(unit_start));
  if (!number || unit.empty()) return number;
  const std::size_t power = std::string_view{"KMGTP"}.find(unit.front());
  if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "B")) return std::nullopt;
  const std::size_t shift = 10 * (power + 1);
  if (*number > std::numeric_limits<std::int64_t>::max() >> shift) return std::nullopt;
  return *number << shift;
}

Result<int> read_number(const ConfigSetting& setting, int least, int most) {
  const auto number = parse_count(setting.value);
  if (number && *number >= least && *number <= most) return static_cast<int>(*number);
  return setting.refuse(number ? "out of range" : "not a whole number")
      .advise("Give a whole number from {} to {}.", least, most);
}

Result<int> read_limit(const ConfigSetting& setting, int least) {
  return is_unlimited(setting.value) ? kNoLimit : read_number(setting, least);
}

Result<MiB> read_memory(const ConfigSetting& setting) {
  // To Slurm, a K here is 1024 of the setting's own unit.
  const bool in_thousands = lower(setting.value).ends_with('k');
  const auto size = parse_memory(in_thousands ? replace_all(lower(setting.value), "k", "G") : setting.value);
  if (size) return *size;
  return setting.refuse("not a size").advise("Give a whole number of megabytes, such as 64000.");
}

Result<Minutes> read_time(const ConfigSetting& setting) {
  if (const auto time = parse_time_limit(setting.value)) return *time;
  return setting.refuse("not a time limit").advise("Give MINUTES, HH:MM:SS, DAYS-HH:MM:SS or UNLIMITED.");
}

Result<bool> read_yes_or_no(const ConfigSetting& setting) {
  const std::string value = lower(setting.value);
  if (value == "yes" || value == "true" || value == "up" || value == "1") return true;
  if (value == "no" || value == "false" || value == "down" || value == "0") return false;
  return setting.refuse("neither yes nor no").advise("Give YES or NO.");
}

Result<Strings> read_hostlist(const ConfigSetting& setting) {
  auto names = expand_hostlist(setting.value);
  if (names) return names;
  return Failure{names.error()}.within(setting.place).advise("Write a list as name[01-04,07],other.");
}

Result<std::string_view> read_choice(const ConfigSetting& setting,
                                     std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (equal_ignoring_case(setting.value, choice)) return choice;
  }
  return setting.refuse("unknown value").advise("Give one of {}.", join(choices, ", "));
}

Result<> check_own_key(const ConfigSetting& setting, const Strings& keys, std::string_view lead) {
  if (contains(keys, lower(setting.key), lower)) return {};
  if (const auto meant = nearest(setting.key, keys))
    return setting.refuse("unknown key").advise("Did you mean {}?", *meant);
  return setting.refuse("unknown key").advise("{} {}.", lead, join(keys, ", "));
}

bool Vocabulary::uses(std::string_view name) const {
  return std::ranges::any_of(split(used, ' '), [&](auto known) { return equal_ignoring_case(known, name); });
}

std::optional<std::string> Vocabulary::intended(std::string_view name) const {
  if (uses(name)) return std::nullopt;
  const auto closest = nearest(name, words(fmt::format("{} {}", used, skipped)));
  return closest && uses(*closest) ? closest : std::nullopt;
}

Result<> Vocabulary::check_keys(const ConfigLine& line) const {
  for (const ConfigSetting& setting : line) {
    if (const auto key = intended(setting.key)) {
      return setting.refuse("unknown key").advise("Did you mean {}?", *key);
    }
  }
  return {};
}

Result<Strings> Vocabulary::read_list(const ConfigSetting& setting) const {
  Strings items = words(lower(setting.value), ", ");
  for (const std::string& item : items) {
    if (const auto meant = intended(item)) {
      return setting.refuse(fmt::format("\"{}\" is unknown", item)).advise("Did you mean {}?", *meant);
    }
  }
  return items;
}

}  // namespace stoker
