// Work that does not reach the GPUs that it needs.
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_collective_test(const Action& action) {
  return action.program().ends_with("_perf") || action.program().ends_with("_perf_mpi");
}

// The word that shows that the action needs a GPU.
std::optional<Span> gpu_work_in(const Action& action) {
  if (is_listed("nvidia-smi rocm-smi amd-smi", action.program())) return action.span();
  if (!action.is_work) return std::nullopt;
  if (is_collective_test(action) || action.program() == "vllm") return action.span();
  for (const auto& [name, given] : arguments_of(action.call.words)) {
    const std::string value = lower(given.value.text());
    const std::string_view last = std::string_view{name}.substr(name.rfind('.') + 1);
    const bool chooses = is_listed("device devices accelerator nb platform backend nproc-per-node", last);
    if ((chooses && (value.starts_with("cuda") || is_listed("gpu nccl", value))) || name == "multi-gpu" ||
        (is_listed("cuda use-cuda use-gpu", name) && !is_listed("false 0 no off", value))) {
      return given.span;
    }
  }
  return std::nullopt;
}

const shell::Value* gpu_flag_of(const Container& container) {
  const auto flag = std::ranges::find_if(container.options, [](const shell::Value& word) {
    return is_listed("--nv --nvccli --rocm", word.text());
  });
  return flag != container.options.end() ? &*flag : nullptr;
}

// A comment that shows GPUs on sbatch's command line.
bool expects_gpus_later(const Script& script) {
  return !script.job.is_complete && std::ranges::any_of(script.texts.script().lines, [](const Line& line) {
    return has_text(line.text, "sbatch ") && trim(line.text).starts_with('#') &&
           (has_text(line.text, "--gpus") || has_text(line.text, "--gres") || has_text(line.text, " -G"));
  });
}

// The script is prepared for the command to fail, or to be missing.
bool only_looks(const Script& script, const Action& action) {
  const Action& next = &action == &script.trace.actions.back() ? action : *std::next(&action);
  return action.call.circumstances.is_conditional ||
         (action.call.circumstances.is_tested && next.call.circumstances.is_conditional);
}

void check_request_for_gpus(const Script& script, Findings& found) {
  const Job& job = script.job;
  const bool is_open = job.is_unknown || job.doubts.contains(kAnyOption) ||
                       (script.directives.lines.empty() && !job.is_complete);
  if (job.shape.has_gpus || job.has_whole_nodes || is_open || expects_gpus_later(script)) return;
  // Some sites give whole nodes by a feature.
  const Level level = job.has("constraint") && !job.given ? Level::Hint : Level::Warning;
  for (const Action& action : script.trace.actions) {
    const shell::Value* flag = action.venue.container ? gpu_flag_of(*action.venue.container) : nullptr;
    auto sign = flag != nullptr ? flag->span() : gpu_work_in(action);
    const bool is_on_gpu_partition = has_text(lower(join(job.request().partitions, ",")), "gpu");
    if (!sign && action.forking_launcher() != nullptr && is_on_gpu_partition && !action.mentions("gloo") &&
        !action.mentions("cpu"))
      sign = action.span();
    if (!sign || (!action.is_work && only_looks(script, action))) continue;
    found
        .add(level, "no-gpu", *sign,
             "this needs a GPU, but the job asks for no GPU{}, so it fails or crawls on the CPUs",
             is_on_gpu_partition ? ", and a GPU partition alone grants none" : "")
        .advise("Add #SBATCH --gpus-per-node=1.");
    return;
  }
}

void check_binding(const Script& script, const Action& action, Findings& found) {
  const Step& step = *action.step();
  const auto option = [&](std::string_view name) {
    const WrittenOption* own = find_option(step.written, name);
    return own != nullptr ? own : script.job.directive(name);
  };
  const auto says = [&](std::string_view name, std::string_view part) {
    return option(name) != nullptr && option(name)->value &&
           (has_text(option(name)->value->text(), part) || !option(name)->value->is_known());
  };
  const bool is_unbound =
      says("gpu-bind", "none") || says("tres-bind", "none") || says("gres-flags", "allow-task-sharing") ||
      (step.options.gpu_binding && step.options.gpu_binding->kind == GpuBinding::Kind::None);
  const WrittenOption* binding = option("gpu-bind") != nullptr ? option("gpu-bind")
                                 : step.shape.gpus_per_task    ? option("gpus-per-task")
                                                               : nullptr;
  if (binding == nullptr || is_unbound || step.shape.tasks_per_node <= 1 ||
      action.forking_launcher() != nullptr)
    return;

  const auto nccl = action.call.variables->lower_bound("NCCL_");
  const bool uses_nccl =
      is_collective_test(action) || action.mentions("nccl") ||
      action.call.exported("MASTER_ADDR") != nullptr ||
      (nccl != action.call.variables->end() && nccl->first.starts_with("NCCL_")) ||
      (action.launcher && action.launcher->per_node && action.launcher->per_node->number() > 1);
  const shell::Variable* local_rank = action.call.exported("LOCAL_RANK");
  if (!uses_nccl || action.mentions("cuda:0") || (local_rank != nullptr && local_rank->items[0] == "0"))
    return;
  found
      .add(Level::Warning, "gpu-binding", binding->span,
           "--{} hides each task's GPU from the others, so a rank that picks its device by local rank fails, "
           "and NCCL has no peer-to-peer",
           binding->name)
      .advise("Use --gpus-per-node, or add --gpu-bind=none.");
}

std::optional<int> highest_index(const shell::Value& list) {
  std::optional<int> highest;
  for (const std::string& item : words(list.text(), ", ")) highest = std::max(highest, parse_number(item));
  return list.is_known() && highest >= 0 ? highest : std::nullopt;
}

void check_mask(const Script& script, const Assigned& mask, const Assigned* below, Findings& found) {
  const Shape& shape = mask.step != nullptr ? mask.step->shape : script.job.shape;
  const auto highest = highest_index(mask.value);
  const bool is_by_rank = mask.value.has(shell::kTaskRank);
  const bool copies_rocr = mask.value.has(shell::kFromSite) && mask.name != "ROCR_VISIBLE_DEVICES";
  const std::string_view fix = "Leave the variable as Slurm sets it.";
  if ((copies_rocr && !script.job.has_whole_nodes) ||
      (below != nullptr &&
       (below->value.has(shell::kTaskRank)
            ? is_by_rank || highest > 0
            : below->value.is_known() && highest >= std::ssize(words(below->value.text(), ","))))) {
    found
        .add(Level::Warning, "visible-devices", mask.span,
             "{} counts within the GPUs that ROCR_VISIBLE_DEVICES leaves, so the two masks together leave "
             "none",
             mask.name)
        .advise("Set only ROCR_VISIBLE_DEVICES.");
  } else if (is_by_rank && mask.step != nullptr && shape.gpus_per_task == 1 && shape.tasks_per_node > 1 &&
             !script.job.has("gpu-bind") && !mask.step->options.gpu_binding) {
    found
        .add(Level::Warning, "visible-devices", mask.span,
             "with --gpus-per-task each task's one GPU is number 0, so this {} hides it from the others",
             mask.name)
        .advise("{}", fix);
  } else if (highest && shape.has_gpus && !script.job.has_whole_nodes && !mask.value.has(shell::kBatchRank)) {
    const auto gpus = mask.step != nullptr  ? shape.visible_gpus()
                      : shape.gpus_per_node ? shape.gpus_per_node
                                            : shape.gpus;
    const bool is_beyond = gpus && highest >= gpus;
    found
        .add(is_beyond ? Level::Warning : Level::Hint, "visible-devices", mask.span,
             "{}={} {}, so it may get another job's GPU, or none", mask.name, mask.value.text(),
             is_beyond ? fmt::format("goes beyond the job's {}", counted(*gpus, "GPU"))
                       : "holds only where the site confines each job to its own devices")
        .advise("{}", fix);
  }
}

void check_masks(const Script& script, Findings& found) {
  const std::vector<Assigned>& all = script.trace.assignments;
  const auto rocr = std::ranges::find(all, "ROCR_VISIBLE_DEVICES", &Assigned::name);
  for (const Assigned& mask : all) {
    if (!is_listed("CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES", mask.name)) continue;
    check_mask(script, mask, rocr != all.end() && mask.name != rocr->name ? &*rocr : nullptr, found);
  }
}

bool is_nvidia_type(std::string_view type) {
  const std::string name = lower(type);
  return std::ranges::any_of(
      words("nvidia tesla rtx gtx quadro k80 p100 v100 t4 a10 a30 a40 a6000 l4 h100 h200 b200"),
      [&](const std::string& part) { return has_text(name, part); });
}

// Absent when the vendor is unknown.
std::optional<bool> has_nvidia_gpus(const Job& job) {
  const std::string asked = job.asked().gpu_type();
  for (const Node* node : job.nodes()) {
    for (const Gpu& gpu : node->gpus) {
      if (!asked.empty() && gpu.type != asked) continue;
      if (gpu.variables != kEveryGpuVariable) return (gpu.variables & kCudaVariable) != 0;
      if (is_nvidia_type(gpu.type) || lower(gpu.type).starts_with("mi")) return is_nvidia_type(gpu.type);
    }
  }
  return is_nvidia_type(asked) || lower(asked).starts_with("mi") ? std::optional{is_nvidia_type(asked)}
                                                                 : std::nullopt;
}

void check_container(const Script& script, const Action& action, Findings& found) {
  const Container& container = *action.venue.container;
  const auto is_set = [&](std::string_view name) {
    return contains(script.trace.assignments, name, &Assigned::name);
  };
  const bool may_have_flag = !std::ranges::all_of(
      container.options, [](const shell::Value& word) { return word.text().starts_with('-'); });
  if (!is_listed("apptainer singularity", container.runtime) || gpu_flag_of(container) != nullptr ||
      may_have_flag || is_set("APPTAINER_NV") || is_set("SINGULARITY_NV") || !script.job.shape.has_gpus) {
    return;
  }
  const auto is_nvidia = has_nvidia_gpus(script.job);
  if (is_nvidia == false || (!is_nvidia && has_text(lower(script.text()), "rocm"))) return;
  const auto is_only_work = [&] {
    return std::ranges::count(script.trace.actions, true, &Action::is_work) == 1;
  };
  if (!gpu_work_in(action) && action.forking_launcher() == nullptr && !(action.is_work && is_only_work()))
    return;
  found
      .add(is_nvidia ? Level::Warning : Level::Hint, "container-gpus", container.span,
           "without --nv the container has no NVIDIA driver and sees no GPU, unless the site's configuration "
           "adds it")
      .advise("Write {} exec --nv.", container.runtime);
}

// The 6.4 of rocm/6.4.3, /opt/rocm-6.4.3 or ROCm 6.4.
std::string_view version_after(std::string_view text) {
  if (text.find_first_of("/- ") == 0) text.remove_prefix(1);
  text = text.substr(0, text.find_first_not_of("0123456789."));
  const std::size_t dot = text.find('.');
  return dot == 0 || dot >= text.size() - 1 || text.empty() ? "" : text.substr(0, text.find('.', dot + 1));
}

void check_versions(const Script& script, const Action& load, std::string_view small_text, Findings& found) {
  for (const shell::Value& word : load.call.words) {
    const std::string module = lower(word.text());
    const std::string_view kit = cut(module, '/').before;
    const std::string_view loaded = version_after(std::string_view{module}.substr(kit.size()));
    if (!is_listed("rocm cuda", kit) || loaded.empty()) continue;
    for (std::size_t at = small_text.find(kit); at != std::string_view::npos;
         at = small_text.find(kit, at + 1)) {
      const std::string_view other = version_after(small_text.substr(at + kit.size(), 16));
      if (other.empty() || other == loaded || has_text(script.texts.line_at(at).text, "module ")) continue;
      found
          .add(Level::Hint, "version-mismatch", word.span(),
               "this loads {} {}, but line {} speaks of {}, and libraries built for one fail with undefined "
               "symbols under the other",
               kit, loaded, script.texts.line_number(at), other)
          .advise("Use one version throughout.");
      return;
    }
  }
}

void check_amd_groups(const Script& script, std::string_view small_text, Findings& found) {
  const bool is_amd =
      has_nvidia_gpus(script.job) == false || has_text(small_text, "rccl") || has_text(small_text, "rocm");
  if (!is_amd || !script.job.shape.has_gpus || script.subject.surroundings.opens_amd_gpus()) return;
  found
      .add(Level::Hint, "gpu-groups", script.job.place_of({"gres", "gpus-per-node", "gpus", "gpus-per-task"}),
           "on many sites AMD GPUs open only for the groups video and render, and others get \"No HIP GPUs "
           "are available\"")
      .advise("Check with `id` that you are in both, or ask the administrators.");
}

}  // namespace

void check_gpus(const Script& script, Findings& found) {
  const std::string small_text = lower(script.text());
  check_request_for_gpus(script, found);
  check_masks(script, found);
  check_amd_groups(script, small_text, found);
  int loads = 0;
  for (const Action& action : script.trace.actions) {
    constexpr int kMostLoads = 64;
    if (action.is_work && action.step() != nullptr) check_binding(script, action, found);
    if (action.venue.container) check_container(script, action, found);
    if (is_listed("module ml", action.program()) && ++loads <= kMostLoads)
      check_versions(script, action, small_text, found);
  }
}

}  // namespace stoker::checking
