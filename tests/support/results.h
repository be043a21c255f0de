// Matchers for Result.
#pragma once

#include <gmock/gmock.h>

#include <stdexcept>

#include "base/result.h"

namespace stoker {

// The value; an error fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error{result.error().message + "\n" + result.error().advice};
  return unwrap(std::move(result));
}

// The message and the advice, or a text that no test expects.
template <class T>
std::string complaint(const Result<T>& result) {
  return result ? "(no error)" : result.error().message + "\n" + result.error().advice;
}

}  // namespace stoker
