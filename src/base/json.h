// Costs seconds to compile: include it from few source files, and from no other header.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/clock.h"

namespace stoker {

using Json = nlohmann::ordered_json;

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class T>
Json known(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json timestamp(std::optional<Time> time) { return time ? Json(unix_seconds(*time)) : Json(); }

// Names are bytes, and need not be UTF-8.
inline std::string json_text(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace stoker
