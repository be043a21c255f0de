// $(( )), over ranges: RANDOM % 1000 + 29000 is unknown, but lies between 29000 and 29999.
#pragma once

#include <functional>

#include "check/shell/value.h"

namespace stoker::shell {

struct Calculation {
  Value result;
  std::vector<std::string> changed;  // the variables that it may assign to
};

// `name` is a piece of the expression.
using NumberLookup = std::function<Value(const Value& name)>;

Calculation calculate(const Value& expression, Span span, const NumberLookup& look_up);

}  // namespace stoker::shell
