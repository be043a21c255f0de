#include "commands/scontrol_reservation.h"

#include "base/console.h"
#include "base/identity.h"
#include "engine/client.h"
#include "sched/reservations.h"
#include "slurm/reservation_settings.h"

namespace stoker {
namespace {

constexpr std::string_view kOnlyReservations =
    "To add or remove a partition or a node, edit slurm.conf and run `scontrol reconfigure`.";

Result<> check_outside_rehearsal() {
  if (enclosing_rehearsal() == 0) return {};
  return fail("a rehearsal has no reservations").advise("Try them in `stoker sandbox`.");
}

template <class T>
Result<T> with_prefix(std::string_view prefix, Result<T> result) {
  if (!result) result.error().message.insert(0, fmt::format("{}: ", prefix));
  return result;
}

Result<ReservationSet> send_update(const Strings& settings) {
  const std::string name{cut(*std::ranges::find_if(settings, is_about_reservation), '=').after.value_or("")};
  const Cluster cluster = TRY(describe_cluster()).cluster;
  const Reservation* old = find_reservation(cluster, name);
  if (old == nullptr)
    return fail("Requested reservation is invalid")
        .advise("There is no reservation \"{}\"; sinfo -T lists them.", name);
  return EngineClient{}.ask(
      SetReservation{TRY(updated_reservation(*old, settings, wall_clock(), find_user)), false});
}

}  // namespace

bool is_about_reservation(std::string_view word) {
  const std::string key = lower(cut(word, '=').before);
  return key.size() >= 3 && (std::string_view{"reservationname"}.starts_with(key) || key == "reservations");
}

Result<int> create_reservation(Strings settings) {
  TRY(check_outside_rehearsal());
  if (std::ranges::none_of(settings, is_about_reservation)) {
    return fail("Invalid creation entity: {}", settings.empty() ? "none" : settings.front())
        .advise("Use: scontrol create reservation KEY=VALUE... {}", kOnlyReservations);
  }
  std::erase_if(settings,
                [](const std::string& word) { return is_about_reservation(word) && !contains(word, '='); });
  const auto created =
      new_reservation(settings, wall_clock(), find_user).and_then([](Reservation reservation) {
        return EngineClient{}.ask(SetReservation{std::move(reservation)});
      });
  print("Reservation created: {}\n", TRY(with_prefix("Error creating the reservation", created)).name);
  return 0;
}

Result<int> update_reservation(const Strings& settings) {
  TRY(check_outside_rehearsal());
  TRY(with_prefix("Error updating the reservation", send_update(settings)));
  print("Reservation updated.\n");
  return 0;
}

Result<int> delete_reservation(const Strings& settings) {
  TRY(check_outside_rehearsal());
  const auto attached = cut(settings.empty() ? std::string_view{} : settings.front(), '=').after;
  if (settings.size() != (attached ? 1 : 2) || !is_about_reservation(settings.front())) {
    return fail("Invalid deletion entity: {}", settings.empty() ? "none" : join(settings, " "))
        .advise("Use: scontrol delete ReservationName=NAME. {}", kOnlyReservations);
  }
  const std::string name{attached.value_or(settings.back())};
  TRY(with_prefix("delete_reservation " + name, EngineClient{}.ask(DeleteReservation{name})));
  return 0;
}

}  // namespace stoker
