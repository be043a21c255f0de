// Costs seconds to compile: include it from few source files, and from no other header.
#pragma once

#include <nlohmann/json.hpp>

#include "base/clock.h"

namespace stoker {

using Json = nlohmann::ordered_json;

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

inline double in_seconds(Millis duration) { return std::chrono::duration<double>{duration}.count(); }

// Names are bytes, and need not be UTF-8.
inline std::string json_text(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace stoker
