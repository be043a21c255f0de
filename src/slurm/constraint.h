// The feature expressions of --constraint: a&b, a|b, (a|b)&c, [rack1|rack2], [big*1&small*2].
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

// A test of one node's features.
struct FeatureTest {
  std::string feature;  // a leaf when not empty
  bool any_of = false;
  std::vector<FeatureTest> parts;

  bool passes(const Strings& features) const;
  // So every node passes.
  bool is_empty() const { return feature.empty() && parts.empty() && !any_of; }
};

struct Constraint {
  struct Count {
    FeatureTest test;
    int nodes = 0;
  };
  FeatureTest every_node;
  std::vector<FeatureTest> alternatives;  // all the nodes must pass the same one
  std::vector<Count> counts;              // at least so many of the nodes must pass
  Strings features;                       // every name that it mentions
};

Result<Constraint> parse_constraint(std::string_view text);

}  // namespace stoker
