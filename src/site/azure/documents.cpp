#include "site/azure/documents.h"

#include "base/json.h"

namespace stoker::azure {

Json parse_document(std::string_view text) {
  Json document = Json::parse(text, nullptr, false);
  return document.is_discarded() ? Json() : std::move(document);
}

const Json& part_of(const Json& document, std::string_view path) {
  static const Json absent;
  const Json* part = &document;
  for (const std::string& key : words(path, ".")) {
    const auto found = part->find(key);
    if (found == part->end()) return absent;
    part = &*found;
  }
  return *part;
}

std::string text_of(const Json& document, std::string_view path) {
  const Json& part = part_of(document, path);
  if (part.is_string()) return part.get<std::string>();
  return part.is_number() || part.is_boolean() ? part.dump() : "";
}

const Json& items_of(const Json& document, std::string_view path) {
  static const Json none = Json::array();
  const Json& part = part_of(document, path);
  return part.is_array() ? part : none;
}

}  // namespace stoker::azure
