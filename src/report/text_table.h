// Laying text out for a terminal.
#pragma once

#include "report/facts.h"

namespace stoker {

// A line for the headings and one for each row, in columns. Users' text in the cells is made printable.
std::string aligned(const Table& table, std::string_view indent = "");

// `text` after `first`, broken at blanks to fit 80 columns, and each further line indented to match.
std::string wrapped(std::string_view first, std::string_view text);

}  // namespace stoker
