// The Key=Value words of scontrol create reservation and scontrol update.
#pragma once

#include <functional>

#include "base/result.h"
#include "model/cluster.h"

namespace stoker {

using UserFinder = std::function<std::optional<uid_t>(const std::string& name)>;

// With no shares yet, and perhaps no name.
Result<Reservation> new_reservation(const Strings& settings, Time now, const UserFinder& find_user);
Result<Reservation> updated_reservation(Reservation reservation, const Strings& settings, Time now,
                                        const UserFinder& find_user);

// MAINT,DAILY.
std::string format_reservation_flags(std::uint8_t flags);

}  // namespace stoker
