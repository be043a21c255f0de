#include "slurm/output/reservation_records.h"

#include <map>

#include "slurm/hostlist.h"
#include "slurm/quantities.h"
#include "slurm/reservation_settings.h"

namespace stoker::output {
namespace {

std::string nodes_of(const Reservation& reservation) {
  Strings names;
  for (const Reservation::Share& share : reservation.shares) names.push_back(share.node);
  return fold_hostlist(names);
}

std::string duration_of(const Reservation& reservation) {
  return format_duration(std::chrono::floor<Seconds>(reservation.end - reservation.start));
}

const char* state_of(const Reservation& reservation, Time now) {
  return reservation.is_active(now) ? "ACTIVE" : "INACTIVE";
}

std::string guests(const Strings& names, bool are_barred) {
  if (names.empty()) return "(null)";
  return are_barred ? "-" + join(names, ",-") : join(names, ",");
}

}  // namespace

std::string show_reservation(const Cluster& cluster, const Reservation& reservation,
                             const RecordStyle& style) {
  std::int64_t cores = 0;
  std::int64_t cpus = 0;
  std::map<std::string, std::int64_t> gpus;
  for (const Reservation::Share& share : reservation.shares) {
    const auto node = std::ranges::lower_bound(cluster.nodes, share.node, natural_less, &Node::name);
    if (node == cluster.nodes.end() || node->name != share.node) continue;
    const int threads = node->cpus > node->sockets * node->cores_per_socket ? node->threads_per_core : 1;
    const std::int64_t own = reservation.is_of_whole_nodes() ? node->cpus / threads : share.cores;
    cores += own;
    cpus += own * threads;
    for (const Gres& kind : share.gpus) {
      gpus["gres/gpu"] += kind.count;
      if (!kind.name.empty()) gpus["gres/gpu:" + kind.name] += kind.count;
    }
  }
  Strings resources{fmt::format("cpu={}", cpus)};
  for (const auto& [name, count] : gpus) resources.push_back(fmt::format("{}={}", name, count));

  RecordWriter out{style};
  out.line("ReservationName={} StartTime={} EndTime={} Duration={}", reservation.name,
           style.base.date(reservation.start, "").text, style.base.date(reservation.end, "").text,
           duration_of(reservation));
  out.line("Nodes={} NodeCnt={} CoreCnt={} Features=(null) PartitionName={} Flags={}", nodes_of(reservation),
           reservation.shares.size(), cores, or_null(reservation.partition),
           format_reservation_flags(reservation.flags));
  out.line("TRES={}", join(resources, ","));
  out.line("Users={} Groups=(null) Accounts={} Licenses=(null) State={} BurstBuffer=(null)",
           guests(reservation.users, reservation.bars_users),
           guests(reservation.accounts, reservation.bars_accounts), state_of(reservation, style.base.now));
  out.line("MaxStartDelay=(null)");
  return std::move(out).finish();
}

std::string list_reservations(const Cluster& cluster, const Style& style) {
  if (cluster.reservations.empty()) return std::string{kNoReservations};
  std::size_t width = std::string_view{"RESV_NAME"}.size();
  for (const Reservation& reservation : cluster.reservations)
    width = std::max(width, reservation.name.size());
  const auto row = [&](const std::array<std::string, 6>& cells) {
    return fmt::format("{:<{}}  {:>8}  {:>19}  {:>19}  {:>11}  {}\n", cells[0], width, cells[1], cells[2],
                       cells[3], cells[4], cells[5]);
  };
  std::string text =
      style.header ? row({"RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"}) : "";
  for (const Reservation& one : cluster.reservations) {
    text += row({one.name, state_of(one, style.now), style.date(one.start, "").text,
                 style.date(one.end, "").text, duration_of(one), nodes_of(one)});
  }
  return text;
}

}  // namespace stoker::output
