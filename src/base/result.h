// Expected failures are values. A broken invariant is an assert.
#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <cerrno>
#include <string>
#include <utility>

namespace stoker {

inline constexpr int kExitMisuse = 2;

struct Error {
  std::string message;  // the thing and the place
  std::string advice;   // the next step; may be empty or span lines
  int exit_code = 1;
  bool is_unsupported = false;  // the input is sound, and asks for what stoker does not do
};

template <class T = void>
using Result = tl::expected<T, Error>;

// An error on its way into a Result of any type: `return fail("...").advise("...");`
class [[nodiscard]] Failure {
 public:
  explicit Failure(Error error) : error_(std::move(error)) {}

  template <class... Args>
  Failure advise(fmt::format_string<Args...> text, Args&&... args) && {
    if (!error_.advice.empty()) error_.advice += '\n';
    error_.advice += fmt::format(text, std::forward<Args>(args)...);
    return std::move(*this);
  }
  Failure exit_code(int code) && {
    error_.exit_code = code;
    return std::move(*this);
  }
  Failure unsupported() && {
    error_.is_unsupported = true;
    return std::move(*this);
  }
  // Puts "context: " before the message.
  Failure within(std::string_view context) &&;
  // Puts ": what errno says" after the message.
  Failure because(int error_number) &&;

  Error error() && { return std::move(error_); }
  template <class T>
  operator Result<T>() && {
    return tl::make_unexpected(std::move(error_));
  }

 private:
  Error error_;
};

template <class... Args>
Failure fail(fmt::format_string<Args...> text, Args&&... args) {
  return Failure{Error{fmt::format(text, std::forward<Args>(args)...)}};
}

// For a system call that has just failed.
template <class... Args>
Failure fail_errno(fmt::format_string<Args...> text, Args&&... args) {
  const int error_number = errno;
  return fail(text, std::forward<Args>(args)...).because(error_number);
}

template <class T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// The value of a Result, or an early return of its error. Keep it out of braced initialisers:
// GCC 12 does not destroy the members that were already built.
#define TRY(...)                                                    \
  ({                                                                \
    auto tried = (__VA_ARGS__);                                     \
    if (!tried) return ::stoker::Failure{std::move(tried.error())}; \
    ::stoker::unwrap(std::move(tried));                             \
  })

}  // namespace stoker
