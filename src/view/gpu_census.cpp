#include "view/gpu_census.h"

namespace stoker {
namespace {

std::optional<Time> end_by_limit(const JobRecord& job) {
  const auto limit = job.request.time_limit;
  if (!job.started || !limit || limit == kUnlimitedTime) return std::nullopt;
  return *job.started + *limit + job.suspended_for;
}

void add_holdings(GpuCensus& census, const JobRecord& job,
                  const std::map<std::string_view, const NodeView*>& nodes, const IdleGpus& idle,
                  std::string_view only_type) {
  // A rehearsal's nodes only have the names of real ones.
  if (job.rehearsal != 0) return;
  for (const NodeShare& share : job.allocation) {
    const auto node = nodes.find(share.node);
    if (node == nodes.end()) continue;
    std::map<std::string, int> by_type;
    // Slurm does not always say which type a job was given.
    for (const HeldGpu& held : share.gpus)
      ++by_type[contains(node->second->gpus, held.gpu.type, &GpuStock::type)
                    ? held.gpu.type
                    : node->second->gpus.front().type];
    const auto measured = idle.find({job.id, share.node});
    int idle_left = measured != idle.end() ? measured->second : 0;
    for (const auto& [type, count] : by_type) {
      const int idle_here = std::min(idle_left, count);
      idle_left -= idle_here;
      if (only_type.empty() || equal_ignoring_case(type, only_type))
        census.holdings.push_back({&job, share.node, type, count, end_by_limit(job),
                                   measured != idle.end() ? std::optional{idle_here} : std::nullopt,
                                   share.gpus.front().shards, share.gpus.front().position});
    }
  }
}

}  // namespace

std::vector<GpuHolding> once_for_each_gpu(std::span<const GpuHolding> holdings) {
  std::vector<GpuHolding> all;
  std::map<std::pair<std::string_view, int>, std::size_t> shared;
  for (const GpuHolding& holding : holdings) {
    const std::size_t place =
        holding.shards == 0 ? all.size()
                            : shared.try_emplace({holding.node, holding.position}, all.size()).first->second;
    if (place == all.size()) all.push_back(holding);
    if (holding.until.value_or(Time::max()) > all[place].until.value_or(Time::max())) all[place] = holding;
  }
  return all;
}

GpuCensus take_census(const Overview& overview, const IdleGpus& idle, std::string_view type,
                      std::string_view partition) {
  GpuCensus census;
  std::map<std::string_view, const NodeView*> nodes;
  const auto is_wanted = [&](const GpuStock& stock) {
    return stock.count > 0 && (type.empty() || equal_ignoring_case(stock.type, type));
  };
  const auto add = [&](const NodeView& node, const std::string& kind, const GpuTotals& more) {
    std::vector<GpuTotals*> sums{&census.by_type[kind]};
    for (const std::string& name : node.partitions) {
      if (partition.empty() || name == partition) sums.push_back(&census.by_partition[{name, kind}]);
    }
    for (GpuTotals* sum : sums)
      *sum = {sum->count + more.count, sum->used + more.used, sum->free + more.free, sum->idle + more.idle,
              sum->measured + more.measured};
  };
  for (const NodeView& node : overview.nodes) {
    if (std::ranges::none_of(node.gpus, is_wanted) ||
        (!partition.empty() && !contains(node.partitions, partition)))
      continue;
    census.nodes.push_back(nodes[node.name] = &node);
    for (const GpuStock& stock : node.gpus) {
      if (is_wanted(stock))
        add(node, stock.type, {stock.count, stock.used, node.takes_jobs() ? stock.free() : 0});
    }
  }
  for (const JobRecord& job : overview.running) add_holdings(census, job, nodes, idle, type);
  std::ranges::stable_sort(census.holdings, {},
                           [&](const GpuHolding& holding) { return nodes[holding.node]; });
  for (const GpuHolding& holding : once_for_each_gpu(census.holdings))
    add(*nodes[holding.node], holding.type,
        {.idle = holding.idle.value_or(0), .measured = holding.idle ? holding.count : 0});
  return census;
}

std::optional<Vacancy> first_vacancy(const GpuCensus& census, std::string_view type, int wanted) {
  std::map<std::string, int> free;
  bool fits_one_node = false;
  for (const NodeView* node : census.nodes) {
    const auto stock = std::ranges::find(node->gpus, type, &GpuStock::type);
    if (stock == node->gpus.end() || !node->takes_jobs()) continue;
    free[node->name] = stock->free();
    fits_one_node |= stock->count >= wanted;
  }
  int in_all = 0;
  for (const auto& [name, count] : free) in_all += count;
  const auto fullest = [&] {
    std::vector<std::pair<std::string, int>> ranked{free.begin(), free.end()};
    std::ranges::stable_sort(ranked, std::greater{}, &std::pair<std::string, int>::second);
    Strings names;
    for (int found = 0; found < wanted; found += ranked[names.size() - 1].second)
      names.push_back(ranked[names.size()].first);
    return names;
  };
  const auto has_enough = [&](const auto& node) { return node.second >= wanted; };
  if (fits_one_node ? std::ranges::any_of(free, has_enough) : in_all >= wanted)
    return Vacancy{std::nullopt, fullest()};

  std::vector<GpuHolding> ending = once_for_each_gpu(census.holdings);
  std::erase_if(ending, [&](const GpuHolding& one) {
    return one.type != type || !one.until || !free.contains(one.node);
  });
  std::ranges::sort(ending, {}, &GpuHolding::until);
  for (const GpuHolding& holding : ending) {
    in_all += holding.count;
    free[holding.node] += holding.count;
    if ((fits_one_node ? free[holding.node] : in_all) >= wanted) return Vacancy{holding.until, fullest()};
  }
  return std::nullopt;
}

}  // namespace stoker
