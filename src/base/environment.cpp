#include "base/environment.h"

#include <unistd.h>

#include <cstdlib>

namespace stoker {
namespace {

auto defines(std::string_view name) {
  return [name](std::string_view entry) {
    return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
  };
}

}  // namespace

Environment Environment::current() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.entries.emplace_back(*entry);
  return environment;
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
  const auto found = std::ranges::find_if(entries, defines(name));
  if (found == entries.end()) return std::nullopt;
  return std::string_view{*found}.substr(name.size() + 1);
}

void Environment::set(std::string_view name, std::string_view value) {
  std::string entry = std::string{name}.append(1, '=').append(value);
  const auto found = std::ranges::find_if(entries, defines(name));
  (found == entries.end() ? entries.emplace_back() : *found) = std::move(entry);
}

void Environment::unset(std::string_view name) { std::erase_if(entries, defines(name)); }

void Environment::prepend_path(std::string_view folder) {
  std::string path{folder};
  for (const std::string_view other : split(get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
    if (other != folder) path.append(1, ':').append(other);
  }
  set("PATH", path);
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace stoker
