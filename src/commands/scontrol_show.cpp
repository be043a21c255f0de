#include "commands/scontrol_show.h"

#include <sys/utsname.h>

#include <array>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "commands/query.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/output/cluster_records.h"
#include "slurm/output/job_records.h"
#include "slurm/output/reservation_records.h"

namespace stoker {
namespace {

using namespace output;

// What follows the entity's name.
using Subject = std::optional<std::string>;

constexpr std::size_t kMaxHostFileBytes = 64 * kBytesPerMiB;

int found(std::string_view text) {
  print_text(text);
  return 0;
}

// Slurm says this on stdout.
int not_found(std::string_view kind, std::string_view name) {
  print("{} {} not found\n", kind, printable(name));
  return 1;
}

Host this_host() {
  utsname system{};
  uname(&system);
  return {host_name(), system.machine,
          fmt::format("{} {} {}", system.sysname, system.release, system.version)};
}

Result<JobFilter> filter_for_subject(const Subject& id) {
  JobFilter filter;
  if (!id) return filter;
  const auto selector = parse_job_selector(*id);
  if (!selector)
    return fail("Invalid job id specified").advise("Name one job, as 12 or 12_3, not \"{}\".", *id);
  filter.jobs.push_back(*selector);
  return filter;
}

Result<int> jobs(const Subject& id, const RecordStyle& style) {
  const JobFilter filter = TRY(filter_for_subject(id));
  const auto records = TRY(query::fetch_jobs(filter, style.details));
  if (records.empty()) return id ? not_found("Job", *id) : found("No jobs in the system\n");
  return found(show_jobs(records, style));
}

Result<int> steps(const Subject& id, const RecordStyle& style) {
  const JobFilter filter = TRY(filter_for_subject(id));
  const auto records = TRY(query::fetch_jobs(filter, true));
  const std::string text = show_steps(records, id ? filter.jobs.front().step : std::nullopt, style);
  if (text.empty()) return id ? not_found("Job step", *id) : found("No job steps in the system\n");
  return found(text);
}

Result<int> nodes(const Subject& list, const RecordStyle& style) {
  const Strings names = TRY(expand_hostlist(list.value_or("")));
  const ClusterStatus status = TRY(describe_cluster(/*looks_at_gpus=*/true));
  const std::vector<Node>& all = status.cluster.nodes;
  const Host host = this_host();
  std::string text;
  for (int position = 0; names.empty() && position < std::ssize(all); ++position) {
    text += show_node(status, position, host, style);
  }
  for (const std::string& name : names) {
    const auto node = std::ranges::find(all, name, &Node::name);
    if (node == all.end()) {
      print_text(text);
      return not_found("Node", name);
    }
    text += show_node(status, static_cast<int>(node - all.begin()), host, style);
  }
  return found(text);
}

Result<int> partitions(const Subject& name, const RecordStyle& style) {
  const Cluster cluster = TRY(describe_cluster()).cluster;
  std::string text;
  for (const Partition& partition : cluster.partitions) {
    if (!name || name == partition.name) text += show_partition(cluster, partition, style);
  }
  return name && text.empty() ? not_found("Partition", *name) : found(text);
}

// Slurm shows all of it, whichever setting is named.
Result<int> config(const Subject& /*setting*/, const RecordStyle& style) {
  const ClusterStatus status = TRY(describe_cluster());
  return found(show_config(status, this_host(), style.base));
}

Result<int> host_names(const Subject& given, const RecordStyle& /*style*/) {
  const Subject list = given ? given : variable("SLURM_NODELIST");
  if (!list) {
    return fail("host list is empty")
        .advise("Give a list, or run this in a job, where SLURM_NODELIST is set.")
        .exit_code(0);
  }
  std::string text;
  for (const std::string& name : TRY(expand_hostlist(*list))) text.append(name).append("\n");
  return found(text);
}

// A list, or the full path of a file that holds one.
Result<Strings> read_hosts(const Subject& source) {
  if (!source)
    return fail("hostlist needs host names").advise("Give them between commas, or a file's full path.");
  if (!source->starts_with('/')) return expand_hostlist(*source);
  std::string text = TRY(read_file(*source, kMaxHostFileBytes));
  if (text.size() > kMaxHostFileBytes)
    return fail("{} is over {} MiB", *source, kMaxHostFileBytes / kBytesPerMiB);
  text = replace_all(text, kByteOrderMark, "");
  std::ranges::replace_if(
      text, [](char c) { return contains(kBlanks, c); }, ',');
  return expand_hostlist(text);
}

Result<int> host_list(const Subject& source, const RecordStyle& /*style*/) {
  const Strings names = TRY(read_hosts(source));
  return found(fold_hostlist(names) + "\n");
}

Result<int> sorted_host_list(const Subject& source, const RecordStyle& /*style*/) {
  Strings names = TRY(read_hosts(source));
  std::ranges::sort(names, natural_less);
  return found(fold_hostlist(names) + "\n");
}

Result<int> reservations(const Subject& name, const RecordStyle& style) {
  const Cluster cluster = TRY(describe_cluster()).cluster;
  std::string text;
  for (const Reservation& reservation : cluster.reservations) {
    if (!name || name == reservation.name) text += show_reservation(cluster, reservation, style);
  }
  if (text.empty()) return name ? not_found("Reservation", *name) : found(kNoReservations);
  return found(text);
}

Result<int> licenses(const Subject& /*name*/, const RecordStyle& /*style*/) {
  return found("No licenses configured in Slurm.\n");
}

struct Showable {
  std::string_view name;
  std::size_t shortest;  // abbreviation
  Result<int> (*show)(const Subject&, const RecordStyle&);
};

constexpr auto kShowables = std::to_array<Showable>({
    {"config", 1, config},
    {"hostnames", 5, host_names},
    {"hostlist", 5, host_list},
    {"hostlistsorted", 9, sorted_host_list},
    {"jobs", 1, jobs},
    {"jobid", 1, jobs},
    {"licenses", 1, licenses},
    {"nodes", 1, nodes},
    {"nodename", 1, nodes},
    {"partitions", 2, partitions},
    {"partitionname", 2, partitions},
    {"reservations", 1, reservations},
    {"reservationname", 1, reservations},
    {"steps", 2, steps},
});

constexpr std::string_view kChoices =
    "It can show job, step, node, partition, config, hostnames, hostlist, hostlistsorted, reservation or "
    "licenses.";

}  // namespace

Result<int> scontrol_show(Arguments words, ShowStyle style) {
  if (words.empty()) return fail("too few arguments for keyword:show").advise("{}", kChoices);
  const auto [word, attached] = cut(words.front(), '=');
  const std::string name = lower(word);
  const auto entity = std::ranges::find_if(kShowables, [&](const Showable& known) {
    return name.size() >= known.shortest && known.name.starts_with(name);
  });
  if (entity == kShowables.end())
    return fail("invalid entity:{} for keyword:show", words.front()).advise("{}", kChoices);
  if (words.size() > (attached ? 1 : 2)) {
    return fail("too many arguments for keyword:show")
        .advise("Name one job or partition, or one list of nodes.");
  }
  const Subject subject = attached            ? Subject{*attached}
                          : words.size() == 2 ? Subject{words[1]}
                                              : std::nullopt;
  return entity->show(subject, {query::style_of({}), style.details, style.oneliner});
}

}  // namespace stoker
