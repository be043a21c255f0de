#include "base/result.h"

#include <cstring>

namespace stoker {

Failure Failure::within(std::string_view context) && {
  error_.message = fmt::format("{}: {}", context, error_.message);
  return std::move(*this);
}

Failure Failure::because(int error_number) && {
  error_.message = fmt::format("{}: {}", error_.message, std::strerror(error_number));
  return std::move(*this);
}

}  // namespace stoker
