#include "commands/stand_ins.h"

#include <array>

#include "base/console.h"

namespace stoker {
namespace {

constexpr auto kGpuTools = std::to_array<std::string_view>({"nvidia-smi", "rocm-smi", "amd-smi"});
constexpr std::string_view kVirtualGpuName = "virtual GPU";

// Given as NAME=VALUE or as two words.
std::optional<std::string_view> tool_option(Arguments arguments, std::string_view name) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const auto [given, value] = cut(arguments[at], '=');
    if (given == name) return value || at + 1 == arguments.size() ? value : arguments[at + 1];
  }
  return std::nullopt;
}

std::string queried_field(std::string_view field, int index, int count) {
  if (field == "index") return std::to_string(index);
  if (field == "count") return std::to_string(count);
  return std::string{field == "name" || field == "gpu_name" ? kVirtualGpuName : "[N/A]"};
}

int act_as_gpu_tool(std::string_view name, Arguments arguments) {
  const bool is_nvidias = name == "nvidia-smi";
  const int count = parse_number(variable("SLURM_GPUS_ON_NODE").value_or("")).value_or(0);
  // Scripts run these tools to learn which vendor's GPUs there are, if any.
  if (count <= 0 ||
      !Environment::current().get(is_nvidias ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES")) {
    remark("rehearsal: `{}` finds nothing, since no job has {} GPUs here", name,
           is_nvidias ? "NVIDIA" : "AMD");
    return 1;
  }
  remark("rehearsal: `{}` only lists the GPUs, since they are virtual", name);
  print_text(list_virtual_gpus(count, arguments));
  return 0;
}

}  // namespace

Result<> link_gpu_tools(const Home& home) {
  TRY(home.prepare());
  return link_names(home.module_stand_in(), kGpuTools);
}

std::optional<int> act_as_stand_in(std::string_view name, Arguments arguments) {
  if (contains(kGpuTools, name)) return act_as_gpu_tool(name, arguments);
  if (!contains(kModuleCommands, name)) return std::nullopt;
  remark("rehearsal: skipped `{}{}{}`, since there is no module system here", name,
         arguments.empty() ? "" : " ", join(arguments, " "));
  return 0;
}

std::string list_virtual_gpus(int count, Arguments arguments) {
  const Strings fields = words(tool_option(arguments, "--query-gpu").value_or(""), ", ");
  const bool has_header =
      !fields.empty() && !contains(split(tool_option(arguments, "--format").value_or(""), ','), "noheader");
  std::string text = has_header ? join(fields, ", ") + "\n" : "";
  for (int index = 0; index < count; ++index) {
    Strings cells;
    for (const std::string& field : fields) cells.push_back(queried_field(field, index, count));
    text += (fields.empty() ? fmt::format("GPU {}: {}", index, kVirtualGpuName) : join(cells, ", ")) + "\n";
  }
  return text;
}

}  // namespace stoker
