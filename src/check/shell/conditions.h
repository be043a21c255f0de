// test, [ and [[, and the patterns of case and ${name#pattern}.
#pragma once

#include <span>

#include "check/shell/value.h"

namespace stoker::shell {

enum class Truth {
  No,
  Maybe,
  Likely,  // the status of a command that is meant to succeed
  Yes,
};

constexpr Truth truth(bool holds) { return holds ? Truth::Yes : Truth::No; }
constexpr Truth negation(Truth of) {
  return of == Truth::Yes ? Truth::No : of == Truth::No ? Truth::Yes : Truth::Maybe;
}

// `words` are without the command's name and its closing bracket.
Truth decide(std::span<const Value> words);
bool compares_numbers(std::string_view sign);

Truth is_empty(const Value& value);
Truth matches(const Value& subject, const Value& pattern);

// `operation` is #, ##, %, %%, / or //. Absent when the result cannot be known.
std::optional<Value> edited(const Value& value, std::string_view operation, const Value& pattern,
                            const Value& replacement);

}  // namespace stoker::shell
