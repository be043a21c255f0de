// libFuzzer on the target that $FUZZ_TARGET names, with its seeds written to the folder $FUZZ_SEEDS.
// Without a target, it lists them.
#include <cstdlib>

#include "base/console.h"
#include "base/environment.h"
#include "base/files.h"
#include "fuzz/targets.h"

namespace {

bool (*chosen)(const std::string&) = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using namespace stoker;
  const auto name = variable("FUZZ_TARGET");
  for (const fuzz::Target& target : fuzz::all_targets()) {
    if (!name) print_text(fmt::format("{}\n", target.name));
    if (name != target.name) continue;
    chosen = target.read;
    const auto folder = variable("FUZZ_SEEDS");
    for (std::size_t i = 0; folder && i < target.seeds.size(); ++i)
      fuzz::require(write_file(fmt::format("{}/seed-{}", *folder, i), target.seeds[i]).has_value());
  }
  if (chosen != nullptr) return 0;
  if (name) remark("there is no target {}", *name);
  std::exit(name ? kExitMisuse : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({data, data + size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
