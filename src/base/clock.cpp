#include "base/clock.h"

#include <array>
#include <ctime>

namespace stoker {

std::string format_local(Time time, const char* pattern) {
  const std::time_t seconds = unix_seconds(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace stoker
