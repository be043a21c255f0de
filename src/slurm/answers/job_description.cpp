#include "slurm/answers/job_description.h"

#include "slurm/answers/job_fields.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/quantities.h"

namespace stoker::answers {
namespace {

// Paths have a line each, and may hold blanks.
constexpr auto kWholeLineKeys = std::to_array<std::string_view>({"Command", "WorkDir", "StdErr", "StdOut"});

// The first of each key counts: free text comes after all that we trust.
struct Description {
  std::map<std::string, std::string, std::less<>> values;

  void add_line(std::string_view line) {
    if (const auto [key, value] = cut(line, '='); contains(kWholeLineKeys, key)) {
      values.emplace(key, value.value_or(""));
      return;
    }
    for (const std::string& word : words(line)) {
      if (const auto [key, value] = cut(word, '='); value) values.emplace(key, *value);
    }
  }
  std::string_view operator[](std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? std::string_view{} : found->second;
  }
};

// nobody(65534).
unsigned number_in_brackets(std::string_view text) {
  return parse_number<unsigned>(cut(cut(text, '(').after.value_or(""), ')').before).value_or(-1);
}

// gpu:a100:2(IDX:0,2),nvme:100. Without types, 22.05 writes gpu(IDX:0-1).
std::vector<HeldGpu> held_gpus(std::string_view list) {
  std::vector<HeldGpu> gpus;
  for (const std::string_view item : split(list, ')')) {
    const auto [head, indices] = cut(item, '(');
    const Strings parts = words(head.substr(head.rfind(',') + 1), ":");
    if (parts.empty() || parts.front() != "gpu" || !indices || !indices->starts_with("IDX:")) continue;
    const std::string type =
        parts.size() > 2 || (parts.size() == 2 && !parse_number(parts[1])) ? parts[1] : "";
    for (const int index : parse_indices(indices->substr(4)).value_or(IndexSet{}).expand())
      gpus.push_back({index, {.type = std::string{given(type)}, .is_virtual = false}});
  }
  return gpus;
}

// Nodes=gpu[001-002] CPU_IDs=0-3 Mem=8192 GRES=gpu:a100:2(IDX:0-1)
void add_shares(Allocation& allocation, std::string_view line) {
  Description detail;
  detail.add_line(line);
  const std::vector<int> cpus = parse_indices(detail["CPU_IDs"]).value_or(IndexSet{}).expand();
  for (const std::string& node : expand_hostlist(detail["Nodes"]).value_or(Strings{})) {
    allocation.push_back({.node = node,
                          .cpus = cpus,
                          .memory = parse_number<MiB>(detail["Mem"]).value_or(0),
                          .gpus = held_gpus(detail["GRES"])});
  }
}

}  // namespace

std::optional<JobRecord> read_job_description(std::string_view text, Time now,
                                              std::optional<std::string_view> name) {
  constexpr std::string_view kNameKey = " JobName=";
  text.remove_prefix(std::min(text.find("JobId="), text.size()));
  const std::size_t name_key = text.find(kNameKey);
  if (name_key == std::string_view::npos) return std::nullopt;
  Description said;
  said.add_line(text.substr(0, name_key));
  text.remove_prefix(name_key + kNameKey.size());
  if (!name || !text.starts_with(*name))
    name = trim(text.substr(0, std::min(text.find("\n   "), text.find("UserId="))));
  text.remove_prefix(name->size());

  Allocation shares;
  for (const std::string_view padded : split(text, '\n')) {
    const std::string_view line = trim(padded);
    if (line.starts_with("JobId=")) break;
    if (line.starts_with("Nodes=") && !said.values.contains("MinCPUsNode")) add_shares(shares, line);
    said.add_line(line);
  }
  JobRecord job{.id = parse_number<JobId>(said["JobId"]).value_or(0),
                .uid = number_in_brackets(said["UserId"]),
                .gid = number_in_brackets(said["GroupId"])};
  if (job.id == 0 || said["JobState"].empty()) return std::nullopt;
  JobRequest& request = job.request;
  request.name = *name;
  request.is_batch = said["BatchFlag"] != "0";
  request.account = given(said["Account"]);
  request.qos = given(said["QOS"]);
  request.partitions = words(said["Partition"], ",");
  request.time_limit = parse_time_limit(said["TimeLimit"]).value_or(kUnlimitedTime);
  request.command = given(said["Command"]);
  request.submit_dir = request.work_dir = said["WorkDir"];
  // These are names, and no longer patterns.
  request.output = replace_all(said["StdOut"], "%", "%%");
  request.error = replace_all(said["StdErr"], "%", "%%");
  read_array(job, parse_number<JobId>(said["ArrayJobId"]).value_or(0), said["ArrayTaskId"]);
  read_state(job, said["JobState"], said["Reason"]);
  job.restarts = parse_number(said["Restarts"]).value_or(0);
  job.exit = read_exit(said["ExitCode"]);
  job.submitted = read_time(said["SubmitTime"]).value_or(Time{});
  if (job.state != JobState::Pending && !given(said["NodeList"]).empty())
    job.started = read_time(said["StartTime"]);
  if (is_finished(job.state)) job.ended = read_time(said["EndTime"]).value_or(now);
  const std::string_view tres = !given(said["AllocTRES"]).empty() ? said["AllocTRES"]
                                : !said["TRES"].empty()           ? said["TRES"]
                                                                  : said["ReqTRES"];
  read_resources(job, tres, said["NodeList"]);
  if (!shares.empty() && node_names(shares) == node_names(job.allocation)) job.allocation = std::move(shares);
  imply_batch_step(job);
  return job;
}

}  // namespace stoker::answers
