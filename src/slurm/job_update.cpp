#include "slurm/job_update.h"

#include <array>

#include "base/arithmetic.h"
#include "slurm/option_table.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

// Most keys are another spelling of an option of sbatch.
struct Key {
  std::string_view name;
  std::string_view option;
  bool while_running = false;
};

constexpr auto kUpdateKeys = std::to_array<Key>({
    {"Account", "account"},
    {"ArrayTaskThrottle", "", true},
    {"Comment", "comment", true},
    {"CPUsPerTask", "cpus-per-task"},
    {"Deadline", "deadline"},
    {"Dependency", "dependency"},
    {"EligibleTime", "begin"},
    {"ExcNodeList", "exclude"},
    {"Features", "constraint"},
    {"Gres", "gres"},
    {"JobName", "job-name", true},
    {"Licenses", "licenses"},
    {"MailType", "mail-type", true},
    {"MailUser", "mail-user", true},
    {"MinCPUsNode", "mincpus"},
    {"MinMemoryCPU", "mem-per-cpu"},
    {"MinMemoryNode", "mem"},
    {"MinTmpDiskNode", "tmp"},
    {"Name", "job-name", true},
    {"Nice", "nice", true},
    {"NumCPUs", ""},
    {"NumNodes", "nodes"},
    {"NumTasks", "ntasks"},
    {"Partition", "partition"},
    {"Prefer", "prefer"},
    {"QOS", "qos"},
    {"ReqNodeList", "nodelist"},
    {"ReqNodes", "nodes"},
    {"Requeue", "", true},
    {"ReservationName", "reservation"},
    {"StartTime", "begin"},
    {"StdErr", "error"},
    {"StdIn", "input"},
    {"StdOut", "output"},
    {"TasksPerNode", "ntasks-per-node"},
    {"TimeLimit", "time", true},
    {"TimeMin", "time-min"},
    {"WCKey", "wckey", true},
    {"WorkDir", "chdir"},
});

// As in Slurm, any beginning that fits only one key will do.
Result<const Key*> find_key(std::string_view name) {
  const Key* found = nullptr;
  int matches = 0;
  Strings names;
  for (const Key& key : kUpdateKeys) {
    if (equal_ignoring_case(key.name, name)) return &key;
    names.emplace_back(key.name);
    if (!equal_ignoring_case(key.name.substr(0, name.size()), name)) continue;
    found = &key;
    ++matches;
  }
  if (matches == 1) return found;
  return fail("Update of this parameter is not supported: {}", name)
      .advise("These can be changed: {}.", join(names, ", "));
}

Result<> apply_option(JobRequest& request, std::string_view name, std::string_view text, Time now) {
  if (name == "mem" || name == "mem-per-cpu")
    request.resources.memory_per_node = request.resources.memory_per_cpu = request.resources.memory_per_gpu =
        std::nullopt;
  if (name == "mail-type") request.mail_events = 0;
  Options options{std::move(request)};
  const OptionContext context{
      now, [](const std::string&) -> Result<std::string> { return fail("name the nodes, not a file"); }};
  const Option& option =
      *std::ranges::find(option_table(), name, [](const Option& known) { return known.flag.name; });
  const auto applied = option.apply({options, kSbatch, name, text, context});
  request = std::move(options.request);
  if (!applied) return Failure{applied.error()}.exit_code(1);
  return {};
}

// TimeLimit=+10 or TimeLimit=-10.
Result<> shift_time_limit(JobRequest& request, std::string_view text) {
  const auto amount = parse_time_limit(text.substr(1));
  if (!amount || request.time_limit.value_or(kUnlimitedTime) == kUnlimitedTime)
    return fail("Invalid TimeLimit value").advise("Only a finite limit can be shifted, as in TimeLimit=+30.");
  const Minutes limit =
      std::min(*request.time_limit + (text.starts_with('+') ? *amount : -*amount), kUnlimitedTime);
  if (limit < 1min) return fail("TimeLimit decrement larger than current time limit");
  request.time_limit = limit;
  return {};
}

Result<> apply_setting(JobRecord& job, std::string_view setting, Time now) {
  auto [name, given] = cut(setting, '=');
  if (!given) return fail("Invalid input: {}", setting).advise("Write Key=Value.");
  std::string value{*given};
  if (name.ends_with('+') || name.ends_with('-')) {
    value.insert(0, 1, name.back());
    name.remove_suffix(1);
  }
  const Key& key = *TRY(find_key(name));
  if (job.state != JobState::Pending && !key.while_running) return fail("Job is no longer pending execution");
  if (key.name == "TimeLimit") {
    job.has_default_time_limit = false;
    if (!parse_time_limit(value.substr(value.starts_with('+') || value.starts_with('-') ? 1 : 0)))
      return fail("Invalid TimeLimit value").advise("Write it as for --time.");
    if (value.starts_with('+') || (value.starts_with('-') && value != "-1"))
      return shift_time_limit(job.request, value);
  }
  if (!key.option.empty()) return apply_option(job.request, key.option, value, now);

  const int number = parse_number(value).value_or(-1);
  if (number < 0) return fail("Invalid {} value: {}", key.name, value).advise("Give a whole number.");
  if (key.name == "Requeue") {
    job.request.requeue = number != 0 && job.request.is_batch;
  } else if (key.name == "NumCPUs") {
    Resources& asked = job.request.resources;
    asked.min_cpus_per_node = std::max(1, clamp_to_int(divide_up(number, asked.min_nodes.value_or(1))));
  } else if (job.array) {
    job.array->throttle = number;
  } else {
    return fail("Invalid job array specification").advise("Job {} is not an array.", job.id);
  }
  return {};
}

}  // namespace

Result<JobRecord> updated_job(JobRecord job, const Strings& settings, Time now) {
  for (const std::string& setting : settings) TRY(apply_setting(job, setting, now));
  return job;
}

Result<Minutes> updated_step_limit(Minutes limit, const Strings& settings) {
  for (const std::string& setting : settings) {
    if (!lower(setting).starts_with("timelimit"))
      return fail("Update of this parameter is not supported: {}", setting)
          .advise("A step has only a TimeLimit to change.");
  }
  return *TRY(updated_job({.request = {.time_limit = limit}}, settings, {})).request.time_limit;
}

}  // namespace stoker
