// Clusters and requests, written as users write them.
#pragma once

#include "engine/cluster_source.h"
#include "slurm/options.h"
#include "support/results.h"
#include "support/scratch.h"

namespace stoker {

// Some morning, in any time zone.
inline constexpr Time kMorning{Seconds{1'800'000'000}};

inline Result<Options> try_options(Command command, std::string_view flags,
                                   const Environment& environment = {}, Settings directives = {}) {
  const CommandLine line = TRY(parse_flags(flags_of(command), words(flags), FlagOrder::BeforeOperands));
  for (const Settings& more : {settings_from_flags(line), settings_from_variables(command, environment)}) {
    directives.insert(directives.end(), more.begin(), more.end());
  }
  return read_options(command, directives,
                      {kMorning, [](const std::string& path) { return read_file(path); }});
}

inline JobRequest request_of(std::string_view flags) { return must(try_options(kSbatch, flags)).request; }

inline Cluster cluster_of(std::string_view slurm_conf) {
  const Scratch folder;
  return must(load_virtual_cluster(folder.write("slurm.conf", slurm_conf)));
}

inline Cluster lab_cluster() { return must(load_virtual_cluster(STOKER_TESTS_DIR "/lab-cluster")); }

}  // namespace stoker
