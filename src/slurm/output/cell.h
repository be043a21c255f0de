// One value of a table: its text, and what it sorts by.
#pragma once

#include <concepts>
#include <cstdint>

#include "base/text.h"

namespace stoker::output {

struct Cell {
  // Text sorts by bytes, Hosts naturally, and the others by rank.
  enum class Kind { Text, Hosts, Number, Date };

  std::string text;
  Kind kind = Kind::Text;
  std::int64_t rank = 0;
  bool overflows = false;  // a right-aligned column that is too narrow, rather than being cut

  Cell() = default;
  Cell(std::string words, Kind order = Kind::Text, std::int64_t place = 0)
      : text(std::move(words)), kind(order), rank(place) {}
  Cell(std::string_view words) : text(words) {}
  Cell(const char* words) : text(words) {}
  template <std::integral T>
  Cell(T number) : Cell(std::to_string(number), Kind::Number, static_cast<std::int64_t>(number)) {}
};

inline Cell ranked(std::string text, std::int64_t rank) {
  return {std::move(text), Cell::Kind::Number, rank};
}

inline Cell overflowing(Cell cell) {
  cell.overflows = true;
  return cell;
}

inline Cell number_or(std::optional<int> number, const char* absent) {
  return number ? Cell{*number} : ranked(absent, -1);
}

inline std::string text_or(std::string text, const char* absent) {
  return text.empty() ? absent : std::move(text);
}

// Slurm prints its null pointers.
inline std::string or_null(std::string text) { return text_or(std::move(text), "(null)"); }

// What a field shows: a fixed text, or a lambda without captures that returns anything a Cell is made from.
template <class Row>
class Getter {
 public:
  constexpr Getter(const char* fixed = "") : fixed_(fixed) {}
  template <std::invocable<const Row&> Lambda>
  constexpr Getter(Lambda /*unused*/) : get_([](const Row& row) { return Cell{Lambda{}(row)}; }) {}

  Cell operator()(const Row& row) const { return fixed_ != nullptr ? Cell{fixed_} : get_(row); }

 private:
  const char* fixed_ = nullptr;
  Cell (*get_)(const Row&) = nullptr;
};

}  // namespace stoker::output
