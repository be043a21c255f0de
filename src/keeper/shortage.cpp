#include "keeper/shortage.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fd.h"

namespace stoker {

bool is_shortage(const Error& error) {
  return std::ranges::any_of(std::array{EMFILE, ENFILE, ENOSPC, EDQUOT, ENOMEM, EAGAIN},
                             [&](int number) { return error.message.ends_with(std::strerror(number)); });
}

std::size_t most_connections() {
  constexpr long kSpare = 64;
  const long limit = sysconf(_SC_OPEN_MAX);
  return limit - std::min(kSpare, limit / 2);
}

bool can_open_files() {
  const auto first = make_pipe();
  return first && make_pipe();
}

}  // namespace stoker
