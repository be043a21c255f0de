// The cluster and the jobs that Slurm had when it printed the files in recorded/.
#pragma once

#include <ctime>

#include "base/files.h"
#include "base/identity.h"
#include "model/job_record.h"
#include "slurm/job_ids.h"
#include "slurm/output/job_filter.h"
#include "slurm/output/style.h"
#include "support/results.h"

namespace stoker::output {

inline constexpr uid_t kNobody = 65534;

inline std::string recorded(std::string_view name) {
  const std::string text =
      must(read_file(fmt::format("{}/slurm/output/recorded/{}.txt", STOKER_TESTS_DIR, name)));
  return replace_all(text, "nogroup", group_name(kNobody));
}

// Seconds after 09:22 on the day of the recording, in whatever time zone the tests run in.
inline Time at(int seconds) {
  std::tm parts{.tm_min = 22, .tm_hour = 9, .tm_mday = 25, .tm_mon = 11, .tm_year = 126, .tm_isdst = -1};
  return Time{Seconds{std::mktime(&parts) + seconds}};
}

inline Style scene_style(bool header = true) { return {.now = at(34), .header = header}; }

inline ClusterStatus scene_cluster() {
  const auto node = [](const char* name, Strings features, const char* type, std::size_t gpus) {
    return Node{.name = name,
                .cpus = 32,
                .sockets = 2,
                .cores_per_socket = 16,
                .memory = 262144,
                .features = std::move(features),
                .gpus = std::vector<Gpu>(gpus, Gpu{type})};
  };
  ClusterStatus status{.started = at(-402)};
  Cluster& cluster = status.cluster;
  cluster.name = "lab";
  cluster.nodes = {node("amd001", {"amd"}, "mi250x", 8), node("cpu001", {}, "", 0),
                   node("gpu001", {"nvidia"}, "a100", 4), node("gpu002", {"nvidia"}, "a100", 4)};
  cluster.partitions = {{.name = "gpu", .nodes = {2, 3}, .is_default = true, .max_time = 72h},
                        {.name = "debug", .nodes = {2, 3}, .priority_tier = 10, .max_time = 30min},
                        {.name = "amd", .nodes = {0}, .max_time = 24h},
                        {.name = "cpu", .nodes = {1}, .max_time = 72h}};
  cluster.settings.max_array_size = 100001;
  cluster.settings.max_jobs = 200000;
  cluster.settings.defaults.memory_per_cpu = 1024;
  for (Partition& partition : cluster.partitions) partition.defaults = cluster.settings.defaults;
  status.nodes = {{8, 29000, {0}}, {2, 2048}, {18, 118784, {0, 1, 2, 3}}, {17, 110592, {0, 1, 2}}};
  return status;
}

class SceneJob {
 public:
  SceneJob(JobId id, const char* name, const char* partition, int submitted, Minutes limit, Tres requested) {
    job_ = {.id = id,
            .uid = kNobody,
            .gid = kNobody,
            .cluster = "lab",
            .priority = 1,
            .requested = std::move(requested),
            .default_memory_per_cpu = 1024,
            .submitted = at(submitted),
            .eligible = at(submitted)};
    job_.request = {.name = name,
                    .partitions = {partition},
                    .time_limit = limit,
                    .requeue = true,
                    .work_dir = "/tmp/demo",
                    .submit_host = "localhost",
                    .submit_session = 10021};
  }

  JobRecord& operator*() { return job_; }
  JobRecord* operator->() { return &job_; }

  void submit(const std::string& options, const std::string& script, const std::string& arguments = "") {
    job_.request.command = "/tmp/demo/" + script;
    job_.request.submit_line = fmt::format("sbatch --parsable -J {} {} {}{}", job_.request.name, options,
                                           job_.request.command, arguments);
  }

  void give(const char* node, int tasks, const char* cpus, MiB memory, const char* type = "",
            const std::vector<int>& gpus = {}) {
    NodeShare share{
        .node = node, .tasks = tasks, .cpus = must(parse_indices(cpus)).expand(), .memory = memory};
    for (const int position : gpus) share.gpus.push_back({position, {type}});
    job_.allocation.push_back(share);
  }

  // With the batch step and one step of srun's.
  void start(int seconds, const char* step) {
    job_.state = JobState::Running;
    job_.started = at(seconds);
    Tres first = totals({job_.allocation.front()});
    first.tasks = 1;
    job_.steps = {
        {kBatchStep, "batch", JobState::Running, {job_.allocation.front().node}, first, at(seconds)},
        {0, step, JobState::Running, node_names(job_.allocation), totals(job_.allocation), at(seconds)}};
  }

  void end(int seconds, JobState state, ExitStatus exit, Millis batch_cpu, Millis step_cpu,
           Millis total_cpu) {
    job_.state = state;
    job_.ended = at(seconds);
    job_.exit = exit;
    job_.usage = Usage{total_cpu};
    for (StepRecord& step : job_.steps) {
      step.state = state;
      step.ended = job_.ended;
      step.exit = exit;
      step.usage.user_cpu = step.id == kBatchStep ? batch_cpu : step_cpu;
    }
  }

 private:
  JobRecord job_;
};

inline std::vector<JobRecord> scene_jobs() {
  const Tres smallest{1, 1, 1, 1024};

  SceneJob done{7, "done", "gpu", 14, 15min, {1, 1, 10, 32768, {{"a100", 1}}}};
  done.submit("-p gpu -t 15 -c 10 --gres=gpu:a100:1 --mem=32G", "short.sh", " 0");
  done->request.resources = {
      .cpus_per_task = 10, .gpus_per_node = GpuCount{"a100", 1}, .memory_per_node = 32768};
  done.give("gpu001", 1, "0-9", 32768, "a100", {0});
  done.start(14, "bash");
  done->steps[1].started = at(15);
  done.end(17, JobState::Completed, {}, 24ms, 351ms, 376ms);

  SceneJob broken{8, "broken", "amd", 15, 24h, {1, 1, 1, 1024, {{"", 2}}}};
  broken.submit("-p amd --gpus=2", "short.sh", " 3");
  broken->request.resources.gpus = {"", 2};
  broken.give("amd001", 1, "0", 1024, "mi250x", {0, 1});
  broken.start(17, "bash");
  broken.end(18, JobState::Failed, {3}, 24ms, 306ms, 331ms);
  broken->reason = Reason::NonZeroExitCode;

  SceneJob odd{9, "my job a=b|c", "cpu", 15, 72h, smallest};
  odd->request.comment = "lr=0.1 | JobState=FAKE two  spaces";
  odd->request.output = "/tmp/demo/odd name-%j.log";
  odd.submit("--comment=" + odd->request.comment + " -p cpu -o " + odd->request.output, "short.sh",
             " 0 an arg");
  odd.give("cpu001", 1, "0", 1024);
  odd.start(17, "bash");
  odd.end(18, JobState::Completed, {}, 22ms, 232ms, 255ms);

  SceneJob train{10, "train", "amd", 19, 5min, {1, 1, 8, 29000, {{"mi250x", 1}}}};
  train.submit(
      "-p amd -A project_1 -t 5 -n 1 -c 8 --gpus-per-node=mi250x:1 --mem=29000M -o %x_%j.out -e %x_%j.err",
      "long.sh");
  train->request.account = "project_1";
  train->request.output = "%x_%j.out";
  train->request.error = "%x_%j.err";
  train->request.resources = {
      .tasks = 1, .cpus_per_task = 8, .gpus_per_node = GpuCount{"mi250x", 1}, .memory_per_node = 29000};
  train.give("amd001", 1, "0-3,16-19", 29000, "mi250x", {0});
  train.start(20, "sleep");

  SceneJob wide{11, "multinode", "gpu", 19, 24h, {2, 4, 32, 204800, {{"a100", 4}}}};
  wide.submit("-N 2 --ntasks-per-node=2 -c 8 --gres=gpu:a100:2 --mem=100G -t 1-00:00:00", "long.sh");
  wide->request.resources = {.min_nodes = 2,
                             .tasks_per_node = 2,
                             .cpus_per_task = 8,
                             .gpus_per_node = GpuCount{"a100", 2},
                             .memory_per_node = 102400};
  for (const char* node : {"gpu001", "gpu002"}) wide.give(node, 2, "0-7,16-23", 102400, "a100", {0, 1});
  wide.start(20, "sleep");

  SceneJob uneven{12, "uneven", "gpu", 20, 72h, {1, 3, 3, 24576, {{"", 3}}}};
  uneven.submit("--gpus=3 -n 3 --gpus-per-task=1 --mem-per-gpu=8G", "long.sh");
  uneven->request.resources = {
      .tasks = 3, .gpus = GpuCount{"", 3}, .gpus_per_task = GpuCount{"", 1}, .memory_per_gpu = 8192};
  uneven.give("gpu001", 2, "8,24", 16384, "a100", {2, 3});
  uneven.give("gpu002", 1, "8", 8192, "a100", {2});
  uneven.start(24, "sleep");

  SceneJob sweep{13, "sweep", "cpu", 20, 72h, smallest};
  sweep.submit("-p cpu --array=0-9%2 -o %A_%a.out", "long.sh");
  sweep->request.output = "%A_%a.out";
  const auto task = [&](JobId id, int index) {
    SceneJob started = sweep;
    started->id = id;
    started->array = {13, IndexSet::of({index}), 2};
    started.give("cpu001", 1, "0", 1024);
    started.start(24, "sleep");
    return *started;
  };
  JobRecord rest = *sweep;
  rest.array = {13, must(parse_indices("2-9")), 2};
  rest.reason = Reason::JobArrayTaskLimit;

  SceneJob cancelled{14, "cancelled", "cpu", 20, 72h, smallest};
  cancelled.give("cpu001", 1, "0", 1024);
  cancelled.start(24, "sleep");
  cancelled.end(25, JobState::Cancelled, {0, 15}, 3ms, 2ms, 5ms);
  cancelled->cancelled_by = kNobody;

  SceneJob waiting{17, "waiting", "gpu", 25, 1h, {2, 2, 2, 2048, {{"", 8}}}};
  waiting.submit("-N 2 --gres=gpu:4 -t 60", "long.sh");
  waiting->request.resources = {.min_nodes = 2, .gpus_per_node = GpuCount{"", 4}};
  waiting->reason = Reason::Resources;

  SceneJob after{18, "after", "gpu", 25, 72h, smallest};
  after->request.dependencies.terms = {{Dependency::Kind::AfterOk, 11}};
  after->reason = Reason::Dependency;
  after->eligible.reset();

  return {*done, *broken,    *odd,        *train,      *wide,    *uneven,
          rest,  *cancelled, task(15, 0), task(16, 1), *waiting, *after};
}

// Those that a list such as "7,13_2" names.
inline std::vector<JobRecord> scene_jobs(std::string_view ids) {
  auto jobs = scene_jobs();
  keep_matching(jobs, {.jobs = must(parse_job_selectors(ids))});
  return jobs;
}

}  // namespace stoker::output
