#include "view/gpu_listing.h"

#include <set>

#include "base/identity.h"
#include "base/json.h"
#include "model/sizes.h"
#include "model/withheld_gpu.h"
#include "report/text_table.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"

namespace stoker {
namespace {

// Past this, nodes that are alike share a line.
constexpr std::size_t kMostNodesApart = 16;

std::string type_label(const std::string& type) { return type.empty() ? "gpu" : type; }
std::string unless_none(int count) { return count == 0 ? "-" : std::to_string(count); }
std::string idle_cell(std::optional<int> idle) { return idle ? unless_none(*idle) : "?"; }

std::string_view power_name(NodeView::Power power) {
  constexpr std::array<std::string_view, 4> kNames{"on", "off", "starting", "stopping"};
  return kNames.at(static_cast<std::size_t>(power));
}

std::string moment(Time time, Time now) {
  return fmt::format("{} (in {})", format_local(time, time - now < std::chrono::days{6} ? "%a %R" : "%F %R"),
                     human_duration(std::chrono::ceil<Minutes>(std::max(time - now, 0ms))));
}

std::set<int> counts_to_foretell(const GpuListing& listing, const std::string& type) {
  if (listing.wanted) return {*listing.wanted};
  int most = 1;
  for (const NodeView* node : listing.census.nodes) {
    for (const GpuStock& stock : node->gpus) most = std::max(most, stock.type == type ? stock.count : 0);
  }
  return {1, most};
}

Table totals_table(const GpuCensus& census) {
  Table table{{"TYPE", "PARTITION", "FREE", "USED", "IDLE", "OUT", "TOTAL"}};
  const auto add = [&](const std::string& type, const std::string& partition, const GpuTotals& sum) {
    table.rows.push_back({type_label(type), partition, std::to_string(sum.free), std::to_string(sum.used),
                          idle_cell(sum.idle_if_known()), unless_none(sum.count - sum.used - sum.free),
                          std::to_string(sum.count)});
  };
  for (const auto& [type, all] : census.by_type) {
    const std::size_t before = table.rows.size();
    for (const auto& [key, sum] : census.by_partition) {
      if (key.second == type) add(type, key.first, sum);
    }
    if (table.rows.size() != before + 1) add(type, "(all)", all);
  }
  return table;
}

Table nodes_table(const GpuCensus& census) {
  std::vector<std::pair<Strings, Strings>> lines;  // the nodes, and what is said of them
  for (const NodeView* node : census.nodes) {
    for (const GpuStock& stock : node->gpus) {
      if (!census.by_type.contains(stock.type)) continue;
      std::string state = node->state;
      if (node->power != NodeView::Power::On)
        state += fmt::format(", {}{}", node->power == NodeView::Power::Off ? "powered " : "",
                             power_name(node->power));
      if (!node->reason.empty()) state += fmt::format(": {:.40}", node->reason);
      if (stock.used_shards > 0)
        state += fmt::format(", {} of {} shards used", stock.used_shards, stock.shards);
      const Strings cells{type_label(stock.type) + (stock.is_virtual ? " (virtual)" : ""),
                          fmt::format("{} of {}", node->takes_jobs() ? stock.free() : 0, stock.count), state};
      const auto alike = census.nodes.size() > kMostNodesApart
                             ? std::ranges::find(lines, cells, &std::pair<Strings, Strings>::second)
                             : lines.end();
      (alike != lines.end() ? alike->first : lines.emplace_back(Strings{}, cells).first)
          .push_back(node->name);
    }
  }
  Table table{{"TYPE", "FREE", "STATE", "NODES"}};
  for (auto& [names, cells] : lines) {
    cells.push_back(fold_hostlist(names));
    table.rows.push_back(std::move(cells));
  }
  return table;
}

Table holders_table(const GpuListing& listing) {
  std::map<std::pair<JobId, std::string>, std::vector<const GpuHolding*>> by_job;
  for (const GpuHolding& holding : listing.census.holdings)
    by_job[{holding.job->id, holding.type}].push_back(&holding);
  Table table{{"JOB", "USER", "NAME", "GPUS", "IDLE", "UNTIL", "NODES"}};
  for (const auto& [key, parts] : by_job) {
    Strings nodes;
    int count = 0;
    int shards = 0;
    std::optional<int> idle;
    for (const GpuHolding* part : parts) {
      nodes.push_back(part->node);
      count += part->count;
      shards += part->shards;
      add_known(idle, part->idle);
    }
    const GpuHolding& first = *parts.front();
    table.rows.push_back(
        {format_job_id(*first.job), user_name(first.job->uid), fmt::format("{:.20}", first.job->request.name),
         fmt::format("{} {}", shards > 0 ? counted(shards, "shard") + " of" : std::to_string(count),
                     type_label(first.type)),
         idle_cell(idle), first.until ? moment(*first.until, listing.now) : "no limit",
         fold_hostlist(nodes)});
  }
  return table;
}

std::string vacancy_line(const GpuListing& listing, const std::string& type, int wanted) {
  const auto vacancy = first_vacancy(listing.census, type, wanted);
  const GpuTotals& all = listing.census.by_type.at(type);
  const auto has_outsiders = [&](const NodeView* node) {
    return std::ranges::any_of(node->withheld,
                               [&](const WithheldGpu& gpu) { return gpu.type == type && !gpu.is_broken(); });
  };
  const std::string when =
      !vacancy ? (wanted <= all.count && std::ranges::any_of(listing.census.nodes, has_outsiders)
                      ? "not in sight, since some are in use outside the queue"
                  : all.used + all.free < wanted ? "there are not so many in service"
                                                 : "not in sight, since jobs without a limit hold them")
               : fmt::format("{} on {}", vacancy->at ? "by " + moment(*vacancy->at, listing.now) : "now",
                             fold_hostlist(vacancy->nodes));
  return printable(fmt::format("{} {} free: {}", wanted, type_label(type), when)) + "\n";
}

bool is_listed(const WithheldGpu& gpu, const GpuCensus& census) {
  return gpu.position < 0 || census.by_type.contains(gpu.type);
}

Json withheld_json(const NodeView& node, const WithheldGpu& gpu) {
  constexpr std::array<std::string_view, 4> kCauses{"outside-process", "other-engine", "lost", "silent"};
  Json processes = Json::array();
  for (const GpuUser& user : gpu.users) {
    processes.push_back({{"pid", user.pid > 0 ? Json(user.pid) : Json()},
                         {"name", or_null(user.program)},
                         {"user", or_null(user.user)},
                         {"memory_bytes", known(user.memory_bytes)}});
  }
  return {{"node", node.name},
          {"index", gpu.position >= 0 ? Json(gpu.position) : Json()},
          {"type", or_null(gpu.type)},
          {"cause", kCauses.at(static_cast<std::size_t>(gpu.cause))},
          {"reason", describe_withheld(gpu)},
          {"since", unix_seconds(gpu.since)},
          {"processes", std::move(processes)}};
}

Json totals_json(const GpuTotals& sum) {
  return {{"total", sum.count}, {"free", sum.free}, {"used", sum.used}, {"idle", known(sum.idle_if_known())}};
}
}  // namespace

std::string gpus_as_text(const GpuListing& listing) {
  const GpuCensus& census = listing.census;
  std::string text = aligned(totals_table(census)) + "\n" + aligned(nodes_table(census)) + "\n";
  if (!census.holdings.empty()) text += aligned(holders_table(listing)) + "\n";
  std::string withheld;
  for (const NodeView* node : census.nodes) {
    for (const WithheldGpu& gpu : node->withheld) {
      if (is_listed(gpu, census))
        withheld +=
            printable(fmt::format("{}: {}. {}", node->name, describe_withheld(gpu), way_back(gpu))) + "\n";
    }
  }
  if (!withheld.empty()) text += withheld + "\n";
  for (const auto& [type, all] : census.by_type) {
    for (const int wanted : counts_to_foretell(listing, type)) text += vacancy_line(listing, type, wanted);
  }
  return text;
}

std::string gpus_as_json(const GpuListing& listing) {
  const GpuCensus& census = listing.census;
  Json json{{"types", Json::array()},   {"partitions", Json::array()}, {"nodes", Json::array()},
            {"holders", Json::array()}, {"vacancies", Json::array()},  {"withheld", Json::array()}};
  for (const auto& [type, sum] : census.by_type) {
    json["types"].emplace_back(Json{{"type", or_null(type)}}).update(totals_json(sum));
    for (const int wanted : counts_to_foretell(listing, type)) {
      const auto vacancy = first_vacancy(census, type, wanted);
      json["vacancies"].push_back(
          {{"type", or_null(type)},
           {"count", wanted},
           {"at", timestamp(vacancy ? std::optional{vacancy->at.value_or(listing.now)} : std::nullopt)},
           {"nodes", vacancy ? Json(vacancy->nodes) : Json()}});
    }
  }
  for (const auto& [key, sum] : census.by_partition)
    json["partitions"]
        .emplace_back(Json{{"partition", key.first}, {"type", or_null(key.second)}})
        .update(totals_json(sum));
  for (const NodeView* node : census.nodes) {
    for (const GpuStock& stock : node->gpus) {
      if (!census.by_type.contains(stock.type)) continue;
      json["nodes"].push_back({{"node", node->name},
                               {"type", or_null(stock.type)},
                               {"total", stock.count},
                               {"free", node->takes_jobs() ? stock.free() : 0},
                               {"used", stock.used},
                               {"virtual", stock.is_virtual},
                               {"state", node->state},
                               {"power", power_name(node->power)},
                               {"reason", or_null(node->reason)},
                               {"partitions", node->partitions},
                               {"shards", stock.shards},
                               {"used_shards", stock.used_shards}});
    }
    for (const WithheldGpu& gpu : node->withheld) {
      if (is_listed(gpu, census)) json["withheld"].push_back(withheld_json(*node, gpu));
    }
  }
  for (const GpuHolding& held : census.holdings) {
    json["holders"].push_back({{"job", held.job->id},
                               {"name", held.job->request.name},
                               {"user", user_name(held.job->uid)},
                               {"node", held.node},
                               {"type", or_null(held.type)},
                               {"count", held.count},
                               {"shards", held.shards > 0 ? Json(held.shards) : Json()},
                               {"idle", known(held.idle)},
                               {"until", timestamp(held.until)}});
  }
  return json_text(json);
}

}  // namespace stoker
