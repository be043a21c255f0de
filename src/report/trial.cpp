#include "report/trial.h"

#include "base/json.h"
#include "model/sizes.h"
#include "report/facts.h"
#include "report/text_table.h"

namespace stoker {
namespace {

// Longer runs meet larger batches and more fragments than a trial does.
constexpr double kMostMemoryShare = 0.9;

constexpr std::string_view kExhaustionSigns[] = {"cuda out of memory",
                                                 "hip out of memory",
                                                 "cuda error: out of memory",
                                                 "hip error: out of memory",
                                                 "cuda_error_out_of_memory",
                                                 "cudaerrormemoryallocation",
                                                 "hiperroroutofmemory",
                                                 "cublas_status_alloc_failed",
                                                 "cudamalloc failed: out of memory",
                                                 "oom when allocating tensor",
                                                 "resource_exhausted: out of memory",
                                                 "cuda.memory.outofmemoryerror"};
constexpr std::size_t kLongestSign = 64;

const GpuReport& gpu_of(const GpuTrial& trial) {
  static const GpuReport none;
  return trial.report && !trial.report->gpus.empty() ? trial.report->gpus.front() : none;
}

std::optional<double> memory_share(const GpuReport& gpu) {
  if (!gpu.memory_peak_bytes || !gpu.memory_bytes || *gpu.memory_bytes == 0) return std::nullopt;
  return static_cast<double>(*gpu.memory_peak_bytes) / static_cast<double>(*gpu.memory_bytes);
}

std::string memory_of(const GpuReport& gpu) {
  if (!gpu.memory_peak_bytes) return "unknown";
  const std::string peak = human_bytes(*gpu.memory_peak_bytes);
  return gpu.memory_bytes ? fmt::format("{} of {}", peak, human_bytes(*gpu.memory_bytes)) : peak;
}

std::optional<double> cost_of(const JobReport& report) {
  if (!report.billing || !report.started) return std::nullopt;
  return billing_units(report);
}

struct Wording {
  std::string_view name;  // for programs
  std::string_view text;
};

Wording wording_of(Fit fit) {
  switch (fit) {
    case Fit::Fits: return {"fits", "fits"};
    case Fit::Tight: return {"tight", "too tight"};
    case Fit::OutOfGpuMemory: return {"out-of-gpu-memory", "out of GPU memory"};
    case Fit::Failed: return {"failed", "failed"};
    case Fit::Cancelled: return {"cancelled", "cancelled"};
    case Fit::Refused: return {"refused", "not available"};
    case Fit::Virtual: return {"virtual", "virtual GPU"};
    case Fit::Unmeasured: return {"unmeasured", "no GPU readings"};
    case Fit::Unused: return {"unused", "GPU not used"};
  }
  return {};
}

// What the table has no room for. May be empty.
std::string detail_of(const GpuTrial& trial) {
  if (!trial.report) {
    const Error& refusal = trial.report.error();
    Strings sentences = words(refusal.advice, "\n");
    // A trial has no such flag, since virtual GPUs would tell it nothing.
    std::erase_if(sentences,
                  [](const std::string& line) { return line.find("--rehearse") != std::string::npos; });
    sentences.insert(sentences.begin(), refusal.message + ".");
    return join(sentences, " ");
  }
  const Fit fit = fit_of(trial);
  if (fit == Fit::OutOfGpuMemory) return fmt::format("{} says that the GPU's memory ran out.", trial.log);
  if (fit != Fit::Failed) return fit == Fit::Unmeasured ? join(trial.report->notes, " ") : "";
  if (trial.report->state == JobState::OutOfMemory)
    return "The host's memory ran out, not the GPU's: raise --mem.";
  const std::string ending = ending_of(*trial.report);
  return fmt::format("{}{}see {}.", ending, ending.empty() ? "" : "; ", trial.log);
}

// Speaks of the trial that came closest.
std::string why_none(std::span<const GpuTrial> trials) {
  const auto any = [&](Fit fit) { return contains(trials, fit, fit_of); };
  if (any(Fit::Cancelled)) return "The trials were cut short.";
  if (any(Fit::Tight)) {
    return fmt::format(
        "Where the job ran, it took over {} of the GPU's memory. Try a larger type or smaller batches. If "
        "the program reserves memory up front, as TensorFlow and vLLM do, turn that off for the trial.",
        human_share(kMostMemoryShare));
  }
  if (any(Fit::OutOfGpuMemory)) return "The GPU's memory ran out. Try a larger type or smaller batches.";
  if (any(Fit::Unused))
    return "The job never used its GPU. Check that the program is told to, or give it longer with --time.";
  if (any(Fit::Unmeasured)) return "The GPU's use was not measured. `stoker report JOB` may say why.";
  if (any(Fit::Virtual)) return "The GPUs are virtual, so there is nothing to measure.";
  return any(Fit::Failed) ? "Every trial that ran failed." : "The cluster took none of the trials.";
}

// The smallest GPU may be so slow that a larger one does the same work for less.
std::string cheaper_than(const GpuTrial& chosen, std::span<const GpuTrial> trials) {
  constexpr double kClearSaving = 0.8;
  constexpr Minutes kLongEnoughToCompare{1};
  const auto cost = cost_of(*chosen.report);
  if (!cost || chosen.report->elapsed < kLongEnoughToCompare) return "";
  for (const GpuTrial& other : trials) {
    if (fit_of(other) != Fit::Fits || other.report->state != JobState::Completed) continue;
    const bool is_faster = other.report->elapsed < chosen.report->elapsed;
    if (is_faster && cost_of(*other.report).value_or(*cost) < kClearSaving * *cost)
      return fmt::format(" But {} finished sooner, and for fewer billing units.", other.type);
  }
  return "";
}

constexpr std::string_view kHeadings[] = {"TYPE",       "JOB",      "STATE",  "TIME",    "GPU USE",
                                          "GPU MEMORY", "HOST MEM", "ENERGY", "BILLING", "VERDICT"};

Strings trial_cells(const GpuTrial& trial) {
  Strings cells{trial.type};
  if (trial.report) cells.insert(cells.end(), {trial.report->label, std::string{state_of(*trial.report)}});
  if (trial.report && trial.report->started) {
    const JobReport& report = *trial.report;
    const GpuReport& gpu = gpu_of(trial);
    const auto units = cost_of(report);
    cells.insert(
        cells.end(),
        {human_duration(report.elapsed),
         gpu.utilization_percent ? human_share(*gpu.utilization_percent / 100) : "unknown", memory_of(gpu),
         report.memory_peak_bytes ? human_bytes(*report.memory_peak_bytes) : "unknown",
         describe(report.total_energy),
         units ? fmt::format("{} ({}/h)", human_number(*units), *report.billing) : "unknown"});
  }
  cells.resize(std::size(kHeadings) - 1, "-");
  cells.emplace_back(wording_of(fit_of(trial)).text);
  return cells;
}

Json trial_json(const GpuTrial& trial) {
  const JobReport report = trial.report.value_or(JobReport{});
  const GpuReport& gpu = gpu_of(trial);
  const Energy& energy = report.total_energy;
  return {
      {"type", trial.type},
      {"verdict", wording_of(fit_of(trial)).name},
      {"detail", or_null(detail_of(trial))},
      {"id", trial.report ? Json(report.id) : Json()},
      {"state", trial.report ? Json(state_of(report)) : Json()},
      {"log", or_null(trial.log)},
      {"elapsed_s", report.started ? Json(in_seconds(report.elapsed)) : Json()},
      {"gpu_model", or_null(gpu.model)},
      {"gpu_utilization_percent", known(gpu.utilization_percent)},
      {"gpu_memory_peak_bytes", known(gpu.memory_peak_bytes)},
      {"gpu_memory_bytes", known(gpu.memory_bytes)},
      {"memory_peak_bytes", known(report.memory_peak_bytes)},
      {"energy",
       {{"joules", energy.is_known() ? Json(energy.joules) : Json()}, {"basis", basis_name(energy.basis)}}},
      {"billing_per_hour", known(report.billing)},
      {"billing_units", known(cost_of(report))},
  };
}

}  // namespace

bool is_wider_than_a_trial(const Resources& asked) {
  const auto several = [](const std::optional<GpuCount>& gpus) { return gpus && gpus->count > 1; };
  const int tasks = std::max(asked.tasks.value_or(1), asked.tasks_per_node.value_or(1));
  return asked.min_nodes > 1 || several(asked.gpus) || several(asked.gpus_per_node) ||
         several(asked.gpus_per_socket) || several(asked.gpus_per_task) ||
         (asked.gpus_per_task && tasks > 1) || tasks > asked.tasks_per_gpu.value_or(kNoLimit);
}

Revision trial_of(const JobRequest& request, const std::string& type) {
  const Resources& asked = request.resources;
  // --exclusive would bring every GPU of the node, and scripts take --signal as their cue to submit their
  // next part.
  Revision trial{
      .dropped = words(
          "gres gpus gpus-per-socket gpus-per-task gpu-bind tres-bind tres-per-task exclusive array error "
          "signal requeue time-min mail-type"),
      .added = {{"nodes", "1"},
                {"gpus-per-node", type + ":1"},
                {"job-name", fmt::format("{}-{}", request.name, type)},
                {"output", fmt::format("trial-{}-%j.out", type)},
                {"no-requeue", ""},
                {"kill-on-invalid-dep", "yes"}}};
  if (asked.cpus_per_task) trial.added.emplace_back("cpus-per-task", std::to_string(*asked.cpus_per_task));
  Strings other_gres;
  for (const Gres& gres : asked.other_gres) other_gres.push_back(fmt::format("{}:{}", gres.name, gres.count));
  if (!other_gres.empty()) trial.added.emplace_back("gres", join(other_gres, ","));
  if (is_wider_than_a_trial(asked)) {
    // Ranks that were to have a GPU each must not pile onto one.
    trial.added.emplace_back("ntasks", std::to_string(asked.tasks_per_gpu.value_or(1)));
    std::ranges::move(words("ntasks-per-node tasks-per-node ntasks-per-socket nodelist nodefile"),
                      std::back_inserter(trial.dropped));
  }
  // The script of an array needs an index to choose its work by.
  if (request.array)
    trial.variables.push_back(fmt::format("SLURM_ARRAY_TASK_ID={}", request.array->indices.front()));
  return trial;
}

void ExhaustionFinder::read(std::string_view piece) {
  tail_ += lower(piece);
  for (const std::string_view sign : kExhaustionSigns) has_found_ |= tail_.find(sign) != std::string::npos;
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kLongestSign));
}

bool ran_well(const GpuTrial& trial) {
  return trial.report &&
         (trial.report->state == JobState::Completed || trial.report->state == JobState::Timeout);
}

Fit fit_of(const GpuTrial& trial) {
  if (!trial.report) return Fit::Refused;
  // Whatever the state: a script without `set -e` ends well after its program has not.
  if (trial.ran_out_of_gpu_memory) return Fit::OutOfGpuMemory;
  if (trial.report->state == JobState::Cancelled) return Fit::Cancelled;
  if (!ran_well(trial)) return Fit::Failed;
  const GpuReport& gpu = gpu_of(trial);
  if (gpu.is_virtual) return Fit::Virtual;
  const auto share = memory_share(gpu);
  if (!share || !gpu.was_watched()) return Fit::Unmeasured;
  // A MIG instance tells its memory and no utilisation.
  if (gpu.utilization_percent ? gpu.busy_share == 0 : *share == 0) return Fit::Unused;
  return *share > kMostMemoryShare ? Fit::Tight : Fit::Fits;
}

Recommendation recommend(std::span<const GpuTrial> trials) {
  // To the nearest GiB, since cards of one size differ by what the driver keeps.
  const auto size = [](const GpuTrial& trial) {
    return std::pair{(gpu_of(trial).memory_bytes.value_or(0) / kBytesPerMiB + 512) / 1024,
                     trial.report->billing};
  };
  const GpuTrial* best = nullptr;
  for (const GpuTrial& trial : trials) {
    if (fit_of(trial) == Fit::Fits && (best == nullptr || size(trial) < size(*best))) best = &trial;
  }
  if (best == nullptr) return {.reason = why_none(trials)};

  Recommendation advice{.type = best->type};
  advice.reason = fmt::format("It is the smallest that fits: the job took {}.", memory_of(gpu_of(*best)));
  if (best->report->state == JobState::Timeout)
    advice.reason += " That is its peak up to the trial's time limit.";
  if (contains(trials, Fit::Cancelled, fit_of)) advice.reason += " The cancelled trials were not judged.";
  advice.reason += cheaper_than(*best, trials);
  advice.directives.push_back(fmt::format("#SBATCH --gpus-per-node={}:1", best->type));
  if (const auto& job = best->report->job; job && best->had_choice_of_partition)
    advice.directives.push_back("#SBATCH --partition=" + job->request.partitions.front());
  return advice;
}

std::string trials_text(std::span<const GpuTrial> trials) {
  Table table{.headings = {std::begin(kHeadings), std::end(kHeadings)}};
  std::string details;
  for (const GpuTrial& trial : trials) {
    table.rows.push_back(trial_cells(trial));
    if (const std::string detail = detail_of(trial); !detail.empty())
      details += wrapped(trial.type + ": ", detail);
  }
  std::string text = fmt::format("{}\n{}{}", aligned(table), details, details.empty() ? "" : "\n");
  const Recommendation advice = recommend(trials);
  if (advice.type.empty()) return text + wrapped("", "No type can be recommended. " + advice.reason);
  text += wrapped("", fmt::format("Use {}. {}", advice.type, advice.reason));
  for (const std::string& directive : advice.directives) text += fmt::format("  {}\n", printable(directive));
  return text;
}

std::string trials_json(std::span<const GpuTrial> trials) {
  Json rows = Json::array();
  for (const GpuTrial& trial : trials) rows.push_back(trial_json(trial));
  const Recommendation advice = recommend(trials);
  return json_text({{"trials", std::move(rows)},
                    {"recommended", or_null(advice.type)},
                    {"reason", advice.reason},
                    {"directives", advice.directives}});
}

}  // namespace stoker
