#pragma once

#include "slurm/reservation_settings.h"
#include "support/queue_rig.h"

namespace stoker {

// The rig's jobs are root's.
inline std::optional<uid_t> test_user(const std::string& name) {
  return name == "root" ? std::optional<uid_t>{0} : name == "ann" ? std::optional<uid_t>{1001} : std::nullopt;
}

// With the words of scontrol create reservation, or of scontrol update if `old` names one.
inline Result<std::string> reserve(QueueRig& rig, std::string_view settings, std::string_view old = {}) {
  const Reservation* present = find_reservation(rig.queue.stage(0)->cluster(), old);
  Reservation asked =
      TRY(present != nullptr ? updated_reservation(*present, words(settings), rig.now, test_user)
                             : new_reservation(words(settings), rig.now, test_user));
  auto name = rig.queue.set_reservation({std::move(asked), present == nullptr}, rig.now);
  rig.pass(0ms);
  return name;
}

}  // namespace stoker
