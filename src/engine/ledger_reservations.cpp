#include "engine/ledger.h"
#include "wire/codec.h"

namespace stoker {

Result<> Ledger::store_reservations(std::span<const Reservation> reservations) {
  TRY(database_.run("BEGIN"));
  TRY(database_.run("DELETE FROM reservations"));
  for (const Reservation& one : reservations)
    TRY(database_.run("INSERT INTO reservations VALUES (?, ?)", {one.name, encoded(one)}));
  return database_.run("COMMIT");
}

Result<std::vector<Reservation>> Ledger::reservations() {
  std::vector<Reservation> found;
  bool intact = true;
  TRY(database_.run("SELECT record FROM reservations ORDER BY rowid", {}, [&](const Database::Row& row) {
    auto one = decode<Reservation>(row.bytes(0));
    intact = intact && one;
    if (one) found.push_back(*std::move(one));
  }));
  if (!intact) return damaged();
  return found;
}

}  // namespace stoker
