#include "slurm/partition_habits.h"

#include "slurm/config_values.h"

namespace stoker {
namespace {

constexpr Minutes kDefaultDebugTime{30};

Result<Partition*> partition_named(const std::string& name, const ConfigSetting& setting, Cluster& cluster) {
  Strings names;
  for (Partition& partition : cluster.partitions) {
    if (cluster.is_configured() && partition.name == name) return &partition;
    names.push_back(partition.name);
  }
  Failure failure = setting.refuse(fmt::format("there is no partition \"{}\"", name));
  if (!cluster.is_configured())
    return std::move(failure).advise("Declare it in a slurm.conf beside this file.");
  return std::move(failure).advise("The partitions are {}.", join(names, ", "));
}

}  // namespace

Result<> apply_partition_habits(std::span<const ConfigSetting> settings, Cluster& cluster) {
  const ConfigSetting* time = find_setting(settings, "DebugTime");
  if (const ConfigSetting* debug = find_setting(settings, "DebugPartition")) {
    Partition* partition = TRY(partition_named(debug->value, *debug, cluster));
    partition->attracts_under = time != nullptr ? TRY(read_time(*time)) : kDefaultDebugTime;
  } else if (time != nullptr) {
    return time->refuse("no partition goes with it").advise("Add DebugPartition=NAME.");
  }

  for (const auto& [key, use] : {std::pair{"InteractivePartitions", PartitionUse::InteractiveOnly},
                                 {"BatchPartitions", PartitionUse::BatchOnly}}) {
    const ConfigSetting* listed = find_setting(settings, key);
    if (listed == nullptr) continue;
    for (const std::string& name : words(listed->value, ", ")) {
      Partition* partition = TRY(partition_named(name, *listed, cluster));
      if (partition->use != PartitionUse::Any && partition->use != use) {
        return listed->refuse(fmt::format("{} is among the InteractivePartitions too", name))
            .advise("A partition that takes both kinds of job goes in neither list.");
      }
      partition->use = use;
    }
  }
  return {};
}

}  // namespace stoker
