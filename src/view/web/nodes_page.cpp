// Nodes and GPUs at a glance.
#include <array>
#include <cmath>
#include <set>

#include "base/identity.h"
#include "model/withheld_gpu.h"
#include "report/figures.h"
#include "slurm/job_ids.h"
#include "view/gpu_census.h"
#include "view/web/page.h"

namespace stoker::web {
namespace {

// Past this, all nodes are shown as a map, and the first of them as cards.
constexpr std::size_t kMostCards = 24;
constexpr std::size_t kMostJobsOnACard = 4;
constexpr int kMostSquares = 32;

struct NodeFacts {
  std::vector<const JobRecord*> jobs;
  std::map<std::string, int> idle_by_type;
};

std::string_view power_text(const NodeView& node) {
  // That nobody has powered it down says little of a node that is down.
  if (node.power == NodeView::Power::On && (node.state == "down" || node.state == "unknown"))
    return "power unknown";
  constexpr std::array<std::string_view, 4> kTexts{"powered on", "powered off", "powering up",
                                                   "powering down"};
  return kTexts.at(static_cast<std::size_t>(node.power));
}

std::string_view tone_of(const NodeView& node) {
  if (!node.takes_jobs()) return "out";
  if (node.power != NodeView::Power::On) return "asleep";
  return node.used_cpus == 0 ? "free" : node.used_cpus < node.cpus ? "mixed" : "used";
}

std::string type_text(const std::string& type) { return type.empty() ? "GPU" : type; }

bool node_matches(const NodeView& node, const Strings& wanted) {
  if (wanted.empty()) return true;
  std::string known = fmt::format("{} {} {} {} {}", node.name, join(node.partitions, " "), node.state,
                                  power_text(node), node.reason);
  for (const GpuStock& stock : node.gpus) known += " " + stock.type;
  for (const WithheldGpu& gpu : node.withheld) known += " " + describe_withheld(gpu);
  known = lower(known);
  return std::ranges::all_of(wanted, [&](const std::string& word) { return known.find(word) != known.npos; });
}

IdleGpus idle_among(const RunningJobs& running) {
  IdleGpus idle;
  for (const RunningJob& job : running) {
    for (const GpuReading& gpu : job.gpus) {
      if (gpu.percent) idle[{job.id, gpu.node}] += gpu.is_long_idle ? 1 : 0;
    }
  }
  return idle;
}

// One that jobs share counts once.
int count_metered(const GpuCensus& census, const RunningJobs& running) {
  std::map<std::pair<JobId, std::string_view>, int> metered;
  for (const RunningJob& job : running) {
    for (const GpuReading& gpu : job.gpus) metered[{job.id, gpu.node}] += gpu.watts ? 1 : 0;
  }
  int count = 0;
  for (const GpuHolding& holding : once_for_each_gpu(census.holdings))
    count += std::exchange(metered[{holding.job->id, holding.node}], 0);
  return count;
}

std::string cluster_tiles(const Visit& visit, const Overview& overview, const GpuCensus& census,
                          const RunningJobs& running) {
  std::map<std::string_view, int> tones;
  std::int64_t cpus = 0;
  std::int64_t free_cpus = 0;
  for (const NodeView& node : overview.nodes) {
    ++tones[tone_of(node)];
    cpus += node.cpus;
    free_cpus += node.takes_jobs() ? node.cpus - node.used_cpus : 0;
  }
  GpuTotals gpus;
  for (const auto& [type, sum] : census.by_type) gpus = {gpus.count + sum.count, 0, gpus.free + sum.free};
  std::optional<double> watts;
  for (const RunningJob& job : running) {
    for (const GpuReading& gpu : job.gpus) add_known(watts, gpu.watts);
  }
  const auto part_of = [](std::int64_t part, std::int64_t whole) {
    return fmt::format("{} <small>of {}</small>", grouped(part), grouped(whole));
  };
  Strings exceptions;
  if (tones["asleep"] > 0) exceptions.push_back(grouped(tones["asleep"]) + " not powered on");
  if (tones["out"] > 0) exceptions.push_back(grouped(tones["out"]) + " out of service");
  const std::string cpu_remark = fmt::format("{} of {} CPUs free", grouped(free_cpus), grouped(cpus));
  std::string tiles = gpus.count > 0 ? tile("Free GPUs", part_of(gpus.free, gpus.count), cpu_remark)
                                     : tile("Free CPUs", part_of(free_cpus, cpus), "no GPUs");
  tiles +=
      tile("Nodes in service", part_of(std::ssize(overview.nodes) - tones["out"], std::ssize(overview.nodes)),
           exceptions.empty() ? "all powered on" : join(exceptions, ", "));
  tiles += tile("Running jobs", grouped(std::ssize(overview.running)),
                link(visit.address("queue"), grouped(overview.waiting_count) + " waiting"));
  if (gpus.count > 0) {
    tiles += tile("GPU power",
                  watts ? grouped(std::llround(*watts)) + " <small>W</small>" : std::string{kUnknownHtml},
                  watts ? "of jobs on " + counted(count_metered(census, running), "metered GPU")
                        : "no job has a metered GPU");
  }
  return "<div class=tiles>\n" + tiles + "</div>\n";
}

std::string stacked_bar(const GpuTotals& sum) {
  std::string parts;
  int before = 0;
  for (const auto& [tone, count] : {std::pair{"used", sum.used - sum.idle},
                                    {"idle", sum.idle},
                                    {"free", sum.free},
                                    {"out", sum.count - sum.used - sum.free}}) {
    parts += fmt::format(R"(<rect class={} x="{:.2f}%" width="{:.2f}%" height="100%"/>)", tone,
                         100.0 * before / sum.count, 100.0 * std::max(count, 0) / sum.count);
    before += count;
  }
  return "<svg class=stack aria-hidden=true>" + parts + "</svg>";
}

std::string idle_html(const GpuTotals& sum) {
  if (!sum.idle_if_known()) return std::string{kUnknownHtml};
  if (sum.idle == 0) return std::string{kNothingHtml};
  return (sum.measured < sum.used ? "<small>at least</small> " : "") + grouped(sum.idle);
}

std::string types_html(const Visit& visit, const GpuCensus& census) {
  std::vector<Row> rows;
  std::set<std::string_view> virtual_types;
  for (const NodeView* node : census.nodes) {
    for (const GpuStock& stock : node->gpus) {
      if (stock.is_virtual) virtual_types.insert(stock.type);
    }
  }
  const auto unless_none = [](int count) { return count > 0 ? grouped(count) : std::string{kNothingHtml}; };
  for (const auto& [type, sum] : census.by_type) {
    Strings partitions;
    for (const auto& [key, ignored] : census.by_partition) {
      if (key.second == type) partitions.push_back(key.first);
    }
    const auto vacancy = first_vacancy(census, type, 1);
    rows.push_back(
        {type,
         {element("b", type_text(type)) + (virtual_types.contains(type) ? " <small>virtual</small>" : ""),
          stacked_bar(sum), grouped(sum.free), grouped(sum.used), idle_html(sum),
          unless_none(sum.count - sum.used - sum.free),
          !vacancy      ? std::string{kUnknownHtml}
          : vacancy->at ? "by " + moment_html(*vacancy->at, visit.now)
                        : "now",
          escaped(join(partitions, ", "))}});
  }
  if (rows.empty()) return "";
  return "<h2>GPUs</h2>\n" + listing("GPU types",
                                     {{"Type"},
                                      {"Share", "share"},
                                      {"Free", "number"},
                                      {"Used", "number"},
                                      {"Held but idle", "number minor"},
                                      {"Unavailable", "number minor"},
                                      {"Next free"},
                                      {"Partitions", "minor name"}},
                                     rows);
}

std::string gauge(std::string_view label, std::string_view picture_html, std::string_view text) {
  return fmt::format("{}<dd>{}{}</dd>", element("dt", label), picture_html, element("span", text));
}

std::string gpu_gauge(const NodeView& node, const GpuStock& stock, int idle) {
  const std::string_view rest = !node.takes_jobs()                  ? "out"
                                : node.power == NodeView::Power::On ? "free"
                                                                    : "asleep";
  std::string squares;
  for (int i = 0; i < stock.count && stock.count <= kMostSquares; ++i)
    squares += fmt::format("<i class={}></i>", i < stock.used - idle              ? "used"
                                               : i < stock.used                   ? "idle"
                                               : i < stock.count - stock.withheld ? rest
                                                                                  : "out");
  return gauge(
      type_text(stock.type),
      squares.empty() ? html::bar(1.0 * stock.used / stock.count)
                      : "<span class=squares>" + squares + "</span>",
      fmt::format("{} / {}{}", stock.used, stock.count, idle > 0 ? fmt::format(", {} idle", idle) : ""));
}

std::string troubles_html(const NodeView& node) {
  std::string troubles = node.reason.empty() ? "" : "<p class=reason>" + escaped(node.reason) + "</p>";
  for (const WithheldGpu& gpu : node.withheld) {
    troubles += fmt::format("<p class=withheld><span{}>{}.</span> <small>{}</small></p>",
                            gpu.is_broken() ? " class=reason" : "", escaped(describe_withheld(gpu)),
                            prose_html(way_back(gpu)));
  }
  return troubles;
}

std::string node_card(const Visit& visit, const NodeView& node, NodeFacts& facts) {
  const auto share = [](auto part, auto whole) { return whole > 0 ? static_cast<double>(part) / whole : 0; };
  const auto gibibytes = [](MiB size) {
    return fmt::format("{:.{}f}", static_cast<double>(size) / 1024,
                       size % 1024 != 0 && size < 10'240 ? 1 : 0);
  };
  std::string gauges;
  for (const GpuStock& stock : node.gpus) {
    if (stock.count > 0) gauges += gpu_gauge(node, stock, facts.idle_by_type[stock.type]);
    if (stock.used_shards > 0)
      gauges += gauge("Shards", html::bar(share(stock.used_shards, stock.shards)),
                      fmt::format("{} / {}", stock.used_shards, stock.shards));
  }
  gauges += gauge("CPUs", html::bar(share(node.used_cpus, node.cpus)),
                  fmt::format("{} / {}", node.used_cpus, node.cpus));
  gauges += gauge("Memory", html::bar(share(node.used_memory, node.memory)),
                  fmt::format("{} / {} GiB", gibibytes(node.used_memory), gibibytes(node.memory)));
  std::string jobs;
  for (const JobRecord* job : std::span{facts.jobs}.first(std::min(facts.jobs.size(), kMostJobsOnACard))) {
    jobs += fmt::format("<li>{}{}{}</li>", job_link(visit, address_of(*job), format_job_id(*job)),
                        element("span", job->request.name), element("small", user_name(job->uid)));
  }
  if (facts.jobs.size() > kMostJobsOnACard)
    jobs += element("li", fmt::format("and {} more", facts.jobs.size() - kMostJobsOnACard));
  Strings remarks{std::string{power_text(node)}, join(node.partitions, ", ")};
  if (contains(node.gpus, true, &GpuStock::is_virtual)) remarks.emplace_back("virtual GPUs");
  std::erase(remarks, "");
  return fmt::format(
      "<article class=\"node {}\" data-key=\"{}\"><h3>{} <span "
      "class=state>{}</span></h3>{}{}<dl>{}</dl>{}</article>\n",
      tone_of(node), escaped(node.name), escaped(node.name), escaped(node.state), note(join(remarks, " · ")),
      troubles_html(node), gauges, jobs.empty() ? "" : "<ul>" + jobs + "</ul>");
}

// For the eye and the pointer. The search reaches the same nodes from the keyboard.
std::string node_map(const Visit& visit, std::span<const NodeView* const> nodes) {
  std::string cells;
  for (const NodeView* node : nodes) {
    cells += fmt::format(R"(<a class={} tabindex=-1 href="{}" title="{}"></a>)", tone_of(*node),
                         escaped(visit.address("", {{"q", node->name}})),
                         escaped(fmt::format("{}: {}, {}", node->name, node->state, power_text(*node))));
  }
  return "<div class=map id=map aria-hidden=true>" + cells + "</div>\n";
}

std::string nodes_html(const Visit& visit, const Overview& overview, const GpuCensus& census) {
  const Strings wanted = words(lower(visit.request.parameter("q")));
  std::vector<const NodeView*> nodes;
  for (const NodeView& node : overview.nodes) {
    if (node_matches(node, wanted)) nodes.push_back(&node);
  }
  if (nodes.empty()) return "<p class=empty>No node matches.</p>\n";
  std::map<std::string_view, NodeFacts> facts;
  for (const JobRecord& job : overview.running) {
    for (const NodeShare& share : job.allocation) {
      if (job.rehearsal == 0) facts[share.node].jobs.push_back(&job);
    }
  }
  for (const GpuHolding& holding : once_for_each_gpu(census.holdings))
    facts[holding.node].idle_by_type[holding.type] += holding.idle.value_or(0);

  const bool is_large = nodes.size() > kMostCards;
  std::string body = fmt::format(
      "<p class=key aria-hidden=true><span><i class=free></i>free</span>{}<span><i class=used></i>used</span>"
      "<span><i class=idle></i>held but idle</span><span><i class=asleep></i>not powered on</span>"
      "<span><i class=out></i>unavailable</span></p>\n",
      is_large ? "<span><i class=mixed></i>partly used</span>" : "");
  if (is_large) {
    body += node_map(visit, nodes) +
            note(fmt::format("The first {} of {} nodes are below. Search, or pick one above, for the others.",
                             kMostCards, grouped(std::ssize(nodes))));
    nodes.resize(kMostCards);
  }
  body += "<div class=nodes id=nodes>\n";
  for (const NodeView* node : nodes) body += node_card(visit, *node, facts[node->name]);
  return body + "</div>\n";
}

}  // namespace

Page nodes_page(const Visit& visit) {
  const Known<Overview> known = visit.watch.overview();
  Page page{"Nodes", "<h1 class=unseen>Nodes and GPUs</h1>\n" + caveat(known, visit.now), 3s};
  if (!known.value) return page;
  const Overview& overview = *known.value;
  const auto running = visit.watch.running(known, kBriefWait).value;
  const RunningJobs none;
  const GpuCensus census = take_census(overview, idle_among(running ? *running : none));
  page.body += cluster_tiles(visit, overview, census, running ? *running : none) + types_html(visit, census) +
               "<div class=heading id=heading><h2>Nodes</h2>" +
               search_form(visit, "Node, partition, GPU type or state") + "</div>\n" +
               nodes_html(visit, overview, census);
  return page;
}

}  // namespace stoker::web
