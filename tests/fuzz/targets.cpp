#include "fuzz/targets.h"

#include <glob.h>

#include <memory>
#include <stdexcept>

#include "base/files.h"

namespace stoker::fuzz {

Targets all_targets() {
  Targets all;
  for (const Targets& more : {binary_targets(), command_targets(), file_targets(), peer_targets()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

void require(bool holds, std::source_location place) {
  if (!holds) throw std::logic_error{fmt::format("{}:{} does not hold", place.file_name(), place.line())};
}

bool is_safe_to_show(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; });
}

Strings files_like(std::string_view pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, globfree};
  require(glob(fmt::format("{}/{}", STOKER_TESTS_DIR, pattern).c_str(), GLOB_BRACE, nullptr, &found) == 0);
  Strings contents;
  for (const char* path : std::span{found.gl_pathv, found.gl_pathc})
    contents.push_back(read_file(path).value());
  return contents;
}

Strings parts_of(std::string_view bytes, std::size_t count) {
  Strings parts;
  for (const std::string_view part : split(bytes, '\f')) parts.emplace_back(part);
  parts.resize(count);
  return parts;
}

}  // namespace stoker::fuzz
