// The one binary encoding, for sockets, keepers' journals and the ledger's records.
//
// A struct is its length, then its fields in the order that schema.h lists them. A reader leaves
// fields that are missing at the end at their defaults, and skips those that it does not know. So
// as long as fields and messages are only ever appended, old ledgers open, and an old keeper can
// talk to the engine that replaced its own. (JSON would cost squeue more than everything else it does.)
#pragma once

#include "wire/message.h"

namespace stoker {

// For Message, JobRecord, Cluster, NodeStatus, Reservation, AccountBook, Spending, Environment,
// Inheritance, PackedJob and Strings.
template <class T>
void encode(const T& value, std::string& into);
template <class T>
std::optional<T> decode(std::string_view bytes);
// Takes one off the front. False if it cannot be read.
bool decode_next(std::string_view& bytes, PackedJob& job);

template <class T>
std::string encoded(const T& value) {
  std::string bytes;
  encode(value, bytes);
  return bytes;
}

}  // namespace stoker
