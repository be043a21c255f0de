#include "container/devices.h"

#include <sys/mount.h>

#include <array>
#include <map>

#include "base/files.h"
#include "container/settings.h"
#include "slurm/variables.h"

namespace stoker::container {
namespace {

bool is_numbered(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && parse_number(name.substr(stem.size()));
}

bool is_nvidia_file(std::string_view file) { return is_numbered(base_name(file), "nvidia"); }

// As named in a container: /dev/nvidia0, /dev/dri/renderD128.
Strings gpu_files_in(const std::string& dev) {
  Strings files;
  for (const std::string& name : list_folder(dev)) {
    if (is_nvidia_file(name)) files.push_back("/dev/" + name);
  }
  for (const std::string& name : list_folder(dev + "/dri")) {
    if (is_numbered(name, "renderD")) files.push_back("/dev/dri/" + name);
  }
  return files;
}

bool hides_any(const std::string& dev, const GpuChoice& gpus) {
  return gpus && std::ranges::any_of(gpu_files_in(dev), [&](const std::string& file) {
           return !contains(*gpus, file, &GpuDevice::file);
         });
}

// A machine has hundreds of these, each mount takes time, and no job uses one.
bool is_clutter(std::string_view name) {
  constexpr std::array kStems{"tty", "ttyS", "vcs", "vcsa", "vcsu", "loop", "ram", "i2c-"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return is_numbered(name, stem); });
}

bool is_driver_library(std::string_view name) {
  constexpr std::array kStems{"libcuda.",    "libcudadebugger.", "libnvidia-",     "libnvcuvid.",
                              "libnvoptix.", "libGLX_nvidia.",   "libEGL_nvidia.", "libdxcore."};
  return name.find(".so") != std::string_view::npos && !name.starts_with("libnvidia-container") &&
         std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); });
}

bool is_device_path(std::string_view path) {
  return path.starts_with("/dev/") || path.find("/dev/nvidia") != std::string_view::npos ||
         path.find("/dev/dri/") != std::string_view::npos;
}

// Under each name that the machine has for one of them, as libcuda.so.1 for libcuda.so.550.54.
void add_with_links(std::map<std::string, std::string>& by_target, const Strings& libraries) {
  std::map<std::string, Strings> by_folder;
  for (const std::string& library : libraries)
    by_folder[folder_of(library)].push_back(real_path(library).value_or(""));
  for (const auto& [folder, files] : by_folder) {
    for (const std::string& name : list_folder(folder)) {
      const auto real = is_driver_library(name) ? real_path(resolve(folder, name)).value_or("") : "";
      if (!real.empty() && contains(files, real)) by_target.emplace(resolve(kDriverFolder, name), real);
    }
  }
}

Strings libraries_found_directly(const Strings& folders) {
  Strings libraries;
  for (const std::string& folder : folders) {
    const auto has = [&](std::string_view name) { return real_path(resolve(folder, name)); };
    const auto anchor = has("libcuda.so.1") ? has("libcuda.so.1") : has("libnvidia-ml.so.1");
    if (!anchor || base_name(folder) == "stubs") continue;
    // Debian keeps the files themselves in a folder apart.
    for (const std::string& place : {folder, folder_of(*anchor)}) {
      for (const std::string& name : list_folder(place)) {
        if (is_driver_library(name)) libraries.push_back(resolve(place, name));
      }
    }
    break;
  }
  return libraries;
}

}  // namespace

GpuChoice choose_gpus(GpuFinder ask_driver) {
  const Environment own = Environment::current();
  const auto told = own.get(kGpuFilesVariable);
  if (!told) return gpu_files_in("/dev").empty() ? std::nullopt : ask_driver();
  std::vector<GpuDevice> gpus;
  for (const std::string& item : words(*told, ",")) {
    const auto [index, file] = cut(item, '=');
    // Then it cannot be told from the others.
    if (file.value_or("").empty()) return std::nullopt;
    gpus.push_back({parse_number(index).value_or(0), std::string{*file}});
  }
  return gpus;
}

Mounts device_mounts(const std::string& dev, const GpuChoice& gpus) {
  if (!hides_any(dev, gpus)) return {{.source = dev, .target = "/dev"}};
  Mounts mounts{{.kind = Mount::Kind::Memory, .target = "/dev", .memory_options = "mode=755"}};
  for (const std::string& name : list_folder(dev)) {
    if (is_nvidia_file(name) || is_clutter(name) || name == "dri" || name == "pts" || name == "ptmx" ||
        name == "console")
      continue;
    const auto link = read_link(resolve(dev, name));
    mounts.push_back({link ? Mount::Kind::Link : Mount::Kind::Bind, link.value_or(resolve(dev, name)),
                      "/dev/" + name, 0, true});
  }
  for (const GpuDevice& gpu : *gpus)
    mounts.push_back({.source = dev + gpu.file.substr(4), .target = gpu.file, .is_optional = true});
  // The machine's /dev/ptmx works only beside its own /dev/pts. The terminal that we have keeps a name.
  mounts.push_back({.kind = Mount::Kind::Terminals, .target = "/dev/pts"});
  mounts.push_back({Mount::Kind::Link, "pts/ptmx", "/dev/ptmx"});
  if (const char* terminal = ttyname(STDIN_FILENO))
    mounts.push_back({.source = terminal, .target = "/dev/console", .is_optional = true});
  return mounts;
}

void renumber_gpus(Environment& environment, const std::string& dev, const GpuChoice& gpus) {
  if (!hides_any(dev, gpus) || gpus->empty()) return;
  for (const std::string_view name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    const bool has_one_vendor = std::ranges::all_of(*gpus, is_nvidia_file, &GpuDevice::file) ||
                                std::ranges::none_of(*gpus, is_nvidia_file, &GpuDevice::file);
    Strings numbers = words(environment.get(name).value_or(""), ",");
    for (std::string& number : numbers) {
      const auto outside = parse_number(number);
      const auto is_before = [&](const GpuDevice& gpu) {
        return gpu.index < outside &&
               (has_one_vendor || is_nvidia_file(gpu.file) == name.starts_with("CUDA"));
      };
      if (outside && contains(*gpus, *outside, &GpuDevice::index))
        number = std::to_string(std::ranges::count_if(*gpus, is_before));
    }
    if (!numbers.empty()) environment.set(name, join(numbers, ","));
  }
}

bool has_nvidia_gpu(const std::string& dev, const GpuChoice& gpus) {
  if (gpus) return std::ranges::any_of(*gpus, is_nvidia_file, &GpuDevice::file);
  // dxg is how WSL reaches a GPU.
  return std::ranges::any_of(gpu_files_in(dev), is_nvidia_file) || exists(dev + "/dxg");
}

// hostPath and containerPath, in YAML or JSON. Nothing else of a spec is needed: /dev and the links are done
// here.
std::map<std::string, std::string> cdi_mounts(std::string_view spec) {
  std::map<std::string, std::string> by_target;
  const Strings tokens = words(join(meaningful_lines(replace_all(spec, "\\/", "/")), " "), " \t\"',:{}[]");
  if (!contains(tokens, "nvidia.com/gpu")) return by_target;
  std::map<std::string, std::string> pair;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    // A device has a hostPath too, which is below the driver's root where that is not the machine's.
    if ((tokens[i] != "hostPath" && tokens[i] != "containerPath") || is_device_path(tokens[i + 1])) continue;
    pair[tokens[i]] = tokens[i + 1];
    if (pair.size() < 2) continue;
    by_target[pair["containerPath"]] = pair["hostPath"];
    pair.clear();
  }
  return by_target;
}

Mounts nvidia_driver_mounts(const Strings& cdi_folders, const Strings& library_folders,
                            std::string_view path) {
  std::map<std::string, std::string> by_target;
  for (const std::string& folder : cdi_folders) {
    for (const std::string& name : list_folder(folder)) {
      if (name.ends_with(".yaml") || name.ends_with(".json"))
        by_target.merge(cdi_mounts(read_file(resolve(folder, name)).value_or("")));
    }
  }
  // A spec outlives the driver that it was made for.
  std::erase_if(by_target, [](const auto& entry) { return !exists(entry.second); });
  Strings libraries;
  for (const auto& [target, source] : by_target) {
    if (is_driver_library(base_name(source))) libraries.push_back(source);
  }
  if (libraries.empty()) {
    libraries = libraries_found_directly(library_folders);
    for (const std::string_view program :
         {"nvidia-smi", "nvidia-debugdump", "nvidia-cuda-mps-control", "nvidia-cuda-mps-server"}) {
      if (const Strings found = find_programs(program, path); !found.empty())
        by_target[resolve("/usr/bin", program)] = found.front();
    }
  }
  add_with_links(by_target, libraries);
  Mounts mounts;
  for (const auto& [target, source] : by_target)
    mounts.push_back({.source = source, .target = target, .flags = MS_RDONLY, .is_optional = true});
  return mounts;
}

}  // namespace stoker::container
