// scontrol create, update and delete, for reservations. Each takes the words after the verb.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// Whether the word is "reservation" or "ReservationName=NAME", cut short or not.
bool is_about_reservation(std::string_view word);

Result<int> create_reservation(Strings settings);
Result<int> update_reservation(const Strings& settings);
Result<int> delete_reservation(const Strings& settings);

}  // namespace stoker
