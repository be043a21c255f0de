// Reading Azure's JSON, which may lack any field or give it another type.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/text.h"

namespace stoker::azure {

using Json = nlohmann::ordered_json;

// Null if it is not JSON.
Json parse_document(std::string_view text);

// `path` is as in "properties.hardwareProfile.vmSize". What is absent is null, or empty.
const Json& part_of(const Json& document, std::string_view path);
// Numbers and truth values too, since Azure writes those both ways.
std::string text_of(const Json& document, std::string_view path);
const Json& items_of(const Json& document, std::string_view path);

}  // namespace stoker::azure
