#include "slurm/answers/job_fields.h"

#include <array>
#include <cmath>
#include <numeric>

#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/quantities.h"

namespace stoker::answers {
namespace {

// What stoker's own states call those that only Slurm has.
constexpr auto kNearestStates = std::to_array<std::pair<std::string_view, JobState>>({
    {"BOOT_FAIL", JobState::NodeFail},
    {"CONFIGURING", JobState::Pending},
    {"REQUEUE_FED", JobState::Pending},
    {"REQUEUE_HOLD", JobState::Pending},
    {"RESV_DEL_HOLD", JobState::Pending},
    {"SPECIAL_EXIT", JobState::Pending},
    {"REVOKED", JobState::Cancelled},
    {"STAGE_OUT", JobState::Completing},
    {"STOPPED", JobState::Suspended},
});

constexpr auto kExplanations = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Resources", "the nodes that it needs are busy"},
    {"Priority", "other jobs are ahead of it"},
    {"PartitionTimeLimit", "its time limit is above the partition's, so it cannot start as it is"},
    {"PartitionNodeLimit", "its number of nodes is outside the partition's limits, or they are down"},
    {"PartitionConfig", "it asks for more than the partition has, so it cannot start as it is"},
    {"DependencyNeverSatisfied", "a job that it depends on has failed it, so it will never start"},
    {"CONFIGURING", "its nodes are being made ready"},
});

// The one of `count` parts of `total`, the first parts taking what is left over.
std::int64_t part_of(std::int64_t total, std::int64_t count, std::int64_t part) {
  return total / count + (part < total % count ? 1 : 0);
}

}  // namespace

std::string_view given(std::string_view text) {
  constexpr auto kNothing =
      std::to_array<std::string_view>({"(null)", "N/A", "n/a", "None", "None assigned", "Unknown", "NONE"});
  return contains(kNothing, text) ? std::string_view{} : text;
}

std::optional<Time> read_time(std::string_view text) {
  if (const auto seconds = parse_number<std::uint32_t>(text))
    return *seconds > 0 ? std::optional{Time{Seconds{*seconds}}} : std::nullopt;
  return contains(text, 'T') ? parse_date(text, {}, Tense::Past) : std::nullopt;
}

std::optional<Millis> read_duration(std::string_view text) {
  const auto [first, rest] = cut(text, '-');
  double seconds = 0;
  for (const std::string_view part : split(rest.value_or(first), ':')) {
    const auto number = parse_number<double>(part);
    if (!number || !(*number < 1e9)) return std::nullopt;
    seconds = seconds * 60 + *number;
  }
  return Millis{std::llround(seconds * 1000)} + (rest ? parse_number(first).value_or(0) : 0) * 24h;
}

std::optional<std::int64_t> read_bytes(std::string_view text, std::int64_t bare_unit) {
  const std::size_t power =
      text.empty() ? std::string_view::npos : std::string_view{"KMGTP"}.find(text.back());
  const bool has_unit = power != std::string_view::npos;
  const auto number = parse_number<double>(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  const double bytes = number.value_or(-1) * (has_unit ? std::ldexp(1024, 10 * static_cast<int>(power))
                                                       : static_cast<double>(bare_unit));
  return bytes >= 0 && bytes < 0x1p62 ? std::optional<std::int64_t>{std::llround(bytes)} : std::nullopt;
}

ExitStatus read_exit(std::string_view text) {
  const auto [code, signal] = cut(text, ':');
  return {parse_number(code).value_or(0), parse_number(signal.value_or("")).value_or(0)};
}

void read_state(JobRecord& job, std::string_view state, std::string_view reason) {
  const auto [name, rest] = cut(state, ' ');
  const auto* nearest =
      std::ranges::find(kNearestStates, name, &std::pair<std::string_view, JobState>::first);
  // A state that a later release adds is not taken for an end.
  job.state =
      nearest != kNearestStates.end() ? nearest->second : parse_state(name).value_or(JobState::Running);
  if (rest && rest->starts_with("by ")) job.cancelled_by = parse_number<uid_t>(rest->substr(3));
  if (!job.site) job.site.emplace();
  const bool is_said_by_state =
      nearest != kNearestStates.end() && job.state == JobState::Pending && given(reason).empty();
  job.site->reason = is_said_by_state ? name : given(reason);
  if (job.site->reason == "BeginTime") job.reason = Reason::BeginTime;
  for (const auto& [known, explanation] : kExplanations) {
    if (job.site->reason == known && job.state == JobState::Pending) job.explanation = explanation;
  }
}

void read_array(JobRecord& job, JobId array_id, std::string_view tasks) {
  if (const auto array = parse_array(given(tasks))) job.array = {array_id, array->indices, array->throttle};
}

TresList read_tres_list(std::string_view text) {
  TresList list;
  for (const std::string_view item : split(text, ',')) {
    if (const auto [name, value] = cut(item, '='); value) list.emplace(name, *value);
  }
  return list;
}

Tres read_tres(const TresList& list) {
  constexpr std::string_view kTyped = "gres/gpu:";
  Tres tres;
  int all_gpus = 0;
  for (const auto& [name, value] : list) {
    // Large counts are written as 2K.
    const std::int64_t amount = read_bytes(value, name == "mem" ? kBytesPerMiB : 1).value_or(0);
    const int count = static_cast<int>(std::min<std::int64_t>(amount, 1 << 24));
    if (name == "cpu") tres.cpus = count;
    if (name == "node") tres.nodes = count;
    if (name == "mem") tres.memory = amount / kBytesPerMiB;
    if (name == "billing") tres.billing = amount;
    if (name == "gres/gpu") all_gpus = count;
    if (name == "gres/shard") tres.shards = count;
    if (name.starts_with(kTyped) && count > 0) tres.add_gpus(name.substr(kTyped.size()), count);
  }
  if (all_gpus > tres.gpu_count()) tres.add_gpus("", all_gpus - tres.gpu_count());
  return tres;
}

void read_resources(JobRecord& job, std::string_view tres, std::string_view nodes) {
  const TresList list = read_tres_list(tres);
  const Tres total = job.requested = read_tres(list);
  if (!job.site) job.site.emplace();
  if (const auto energy = list.find("energy");
      energy != list.end() && parse_number<std::int64_t>(energy->second) > 0)
    job.site->node_joules = parse_number<std::int64_t>(energy->second);
  const Strings names = expand_hostlist(given(nodes)).value_or(Strings{});
  const auto count = std::ssize(names);
  // Slurm does not say whether memory was asked for, and a report should not call it a default.
  job.request.resources.memory_per_node = total.memory / std::max<std::int64_t>(count, 1);
  if (count == 0 || !job.started) return;
  job.billing = total.billing;
  Strings types;
  for (const GpuCount& gpus : total.gpus) types.insert(types.end(), gpus.count, gpus.type);
  auto type = types.begin();
  for (std::int64_t node = 0; node < count; ++node) {
    NodeShare& share = job.allocation.emplace_back(
        NodeShare{.node = names[node], .memory = part_of(total.memory, count, node)});
    share.cpus.resize(part_of(total.cpus, count, node));
    std::iota(share.cpus.begin(), share.cpus.end(), 0);
    for (int gpu = 0; gpu < part_of(std::ssize(types), count, node); ++gpu)
      share.gpus.push_back({gpu, {.type = *type++, .is_virtual = false}});
  }
}

void imply_batch_step(JobRecord& job) {
  if (!job.started || !job.request.is_batch || contains(job.steps, kBatchStep, &StepRecord::id)) return;
  job.steps.insert(job.steps.begin(), {.id = kBatchStep,
                                       .name = "batch",
                                       .state = job.state,
                                       .started = *job.started,
                                       .ended = job.ended,
                                       .exit = job.exit});
}

}  // namespace stoker::answers
