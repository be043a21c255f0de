#include "slurm/amounts.h"

#include "base/arithmetic.h"

namespace stoker {

TresCounts amounts_of(const Tres& size, const JobRequest& request) {
  TresCounts amounts;
  const auto add = [&](std::string tres, std::int64_t count) {
    if (count <= 0) return;
    const auto found = std::ranges::find(amounts, tres, &TresCount::tres);
    if (found == amounts.end()) return amounts.push_back({std::move(tres), count});
    found->count += count;
  };
  add("cpu", size.cpus);
  add("mem", size.memory);
  add("node", size.nodes);
  add("billing", size.billing.value_or(size.cpus));
  add("gres/gpu", size.gpu_count());
  for (const GpuCount& gpus : size.gpus) {
    if (!gpus.type.empty()) add("gres/gpu:" + lower(gpus.type), gpus.count);
  }
  // Not the shards asked for: with --exclusive the job has a whole GPU instead.
  add("gres/shard", size.shards);
  if (const std::string& type = request.resources.shard_type; !type.empty())
    add("gres/shard:" + lower(type), size.shards);
  for (const Gres& gres : request.resources.other_gres) {
    if (gres.name != kShard) add("gres/" + lower(gres.name), times(gres.count, size.nodes));
  }
  // Of licences joined by |, any one will do.
  for (const std::string& license : words(cut(request.licenses, '|').before, ",")) {
    const auto [name, count] = cut(license, ':');
    add("license/" + lower(name), parse_number(count.value_or("1")).value_or(1));
  }
  return amounts;
}

}  // namespace stoker
