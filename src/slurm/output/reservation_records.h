// scontrol show reservation, and sinfo --reservation.
#pragma once

#include "model/cluster.h"
#include "slurm/output/record.h"

namespace stoker::output {

inline constexpr std::string_view kNoReservations = "No reservations in the system\n";

std::string show_reservation(const Cluster& cluster, const Reservation& reservation,
                             const RecordStyle& style);
std::string list_reservations(const Cluster& cluster, const Style& style);

}  // namespace stoker::output
