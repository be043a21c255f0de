// The limits of a QOS or an association, as sacctmgr names, reads and writes them.
#pragma once

#include <variant>

#include "base/result.h"
#include "model/cluster.h"

namespace stoker {

struct LimitKey {
  std::string_view names;  // the first is the one that sacctmgr prints
  std::variant<TresCounts Limits::*, std::optional<int> Limits::*, std::optional<Minutes> Limits::*> member;
  bool is_for_qos_only = false;
  std::string_view tres;  // of an old name for one resource, such as GrpCPUs

  // -1 lifts a limit. The resources that `value` does not name keep theirs.
  Result<> set(Limits& limits, std::string_view value) const;
  // Empty where there is no limit.
  std::string text(const Limits& limits) const;
};

std::span<const LimitKey> limit_keys();

// sacctmgr writes sizes with a fraction: 1.50T.
std::optional<std::int64_t> parse_tres_amount(std::string_view text, bool counts_mib);
// cpu=8,mem=4G,gres/gpu=2.
std::string format_tres_counts(const TresCounts& counts, bool memory_has_units = true);
std::optional<std::int64_t> find_tres(const TresCounts& counts, std::string_view tres);

}  // namespace stoker
