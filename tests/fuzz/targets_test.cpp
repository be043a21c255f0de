#include "fuzz/targets.h"

#include <gmock/gmock.h>

namespace stoker::fuzz {
namespace {

// A seed that is refused at its first byte would leave the fuzzer outside the parser.
TEST(FuzzTargets, UnderstandTheirSeeds) {
  for (const Target& target : all_targets()) {
    EXPECT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string& seed : target.seeds)
      EXPECT_TRUE(target.read(seed)) << target.name << ": " << printable(seed.substr(0, 200));
  }
}

}  // namespace
}  // namespace stoker::fuzz
