// Property tests that give the same cases in every run.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace stoker {

template <class Property>
testing::AssertionResult always_holds(Property property, int cases = 200) {
  const rc::detail::TestParams parameters{.seed = 20'260'101, .maxSuccess = cases, .maxSize = 100};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  if (result.template is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  return testing::AssertionFailure() << report.str();
}

}  // namespace stoker
