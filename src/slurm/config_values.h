// The values of settings, typed. Each error gives the place and what would do.
#pragma once

#include <initializer_list>

#include "model/units.h"
#include "slurm/config_syntax.h"

namespace stoker {

// UNLIMITED, INFINITE or -1.
bool is_unlimited(std::string_view text);

// A whole number, which K, M, G, T or P multiplies by a power of 1024.
std::optional<std::int64_t> parse_count(std::string_view text);

Result<int> read_number(const ConfigSetting& setting, int least, int most = kNoLimit);
// The same, or kNoLimit for UNLIMITED.
Result<int> read_limit(const ConfigSetting& setting, int least);
Result<MiB> read_memory(const ConfigSetting& setting);
Result<Minutes> read_time(const ConfigSetting& setting);
Result<bool> read_yes_or_no(const ConfigSetting& setting);
Result<Strings> read_hostlist(const ConfigSetting& setting);
// The one of `choices` that the value is, in any letter case.
Result<std::string_view> read_choice(const ConfigSetting& setting,
                                     std::initializer_list<std::string_view> choices);

// For the files that are ours, which unlike Slurm's have no keys that we have yet to hear of. Unless the key
// looks like a slip, the advice is `lead` and all the keys.
Result<> check_own_key(const ConfigSetting& setting, const Strings& keys, std::string_view lead);

// The names that may stand in some place, each list separated by spaces. Slurm keeps gaining names, so
// one that is in neither list is skipped too, unless it looks like a slip for one that is used.
struct Vocabulary {
  std::string_view used;
  std::string_view skipped;

  bool uses(std::string_view name) const;
  Result<> check_keys(const ConfigLine& line) const;
  // The items of a comma-separated value, in lower case.
  Result<Strings> read_list(const ConfigSetting& setting) const;

 private:
  std::optional<std::string> intended(std::string_view name) const;
};

}  // namespace stoker
