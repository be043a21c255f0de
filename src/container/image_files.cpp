#include "container/image_files.h"

#include <array>

#include "container/settings.h"

namespace stoker::container {
namespace {

constexpr std::string_view kUsualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::string as_command(const Strings& parts) {
  std::string text;
  for (const std::string& part : parts) text += " " + shell_quote(part);
  return text;
}

void set_all(Environment& environment, const Environment& more, std::span<const std::string> except = {}) {
  for (const std::string& entry : more.entries) {
    const auto [name, value] = cut(entry, '=');
    if (!contains(except, name) || !environment.get(name)) environment.set(name, value.value_or(""));
  }
}

}  // namespace

std::string environment_file(const ImageConfig& config) {
  std::string text;
  for (const std::string& entry : config.variables) text += replace_all(entry, "\n", " ") + "\n";
  return text;
}

std::string rc_file(const ImageConfig& config, std::string_view origin) {
  const Strings usual =
      config.command.empty() && config.entrypoint.empty() ? Strings{"/bin/sh"} : config.command;
  return fmt::format(
      "# From {}\n\ncd {} || exit 1\nunset OLDPWD\n[ ! -s /etc/rc.local ] || . /etc/rc.local\n[ $# -gt 0 ] "
      "|| set --{}\nexec{} \"$@\"\n",
      printable(origin), shell_quote(config.workdir.empty() ? "/" : config.workdir), as_command(usual),
      as_command(config.entrypoint));
}

Environment read_environment_file(std::string_view text, const Environment& host) {
  Environment image;
  for (const std::string& line : meaningful_lines(text)) {
    const auto [name, value] = cut(line, '=');
    if (!value || name.empty()) continue;
    const std::string_view plain = unquoted(*value);
    image.set(name, plain.find("${") == std::string_view::npos ? std::string{plain}
                                                               : expand_variables(plain, host));
  }
  return image;
}

std::string workdir_in(std::string_view rc) {
  for (const std::string& line : meaningful_lines(rc)) {
    if (!line.starts_with("cd ")) continue;
    const std::string_view word = trim(
        std::string_view{line}.substr(3, std::min({line.find(" &&"), line.find(" ||"), line.size()}) - 3));
    return replace_all(unquoted(word), "'\\''", "'");
  }
  return "/";
}

Environment task_environment(Environment job, const Environment& image, std::span<const std::string> kept) {
  for (const char* name : {"LANG", "LANGUAGE", "LC_ALL"}) {
    if (!contains(kept, name)) job.unset(name);
  }
  set_all(job, image, kept);
  if (!job.get("PATH")) job.set("PATH", kUsualPath);
  // NVIDIA's PyTorch images count on these. A launcher of ours has set better ones.
  if (job.get("PYTORCH_VERSION") && !job.get("GROUP_RANK")) {
    for (const auto& [name, from] : {std::pair{"RANK", "SLURM_PROCID"}, {"LOCAL_RANK", "SLURM_LOCALID"}}) {
      if (const auto rank = job.get(from)) job.set(name, std::string{*rank});
    }
  }
  return job;
}

Environment start_environment(const Environment& host, const Environment& image) {
  constexpr std::array kPassed{"TERM=",
                               "SLURM_",
                               "SLURMD_",
                               "PMI_",
                               "PMIX_",
                               "STOKER_JOB=",
                               "CUDA_VISIBLE_DEVICES=",
                               "CUDA_DEVICE_ORDER=",
                               "ROCR_VISIBLE_DEVICES=",
                               "GPU_DEVICE_ORDINAL="};
  Environment environment{{fmt::format("PATH={}", kUsualPath)}};
  std::ranges::copy_if(host.entries, std::back_inserter(environment.entries), [&](const std::string& entry) {
    return std::ranges::any_of(kPassed, [&](std::string_view start) { return entry.starts_with(start); });
  });
  set_all(environment, image);
  return environment;
}

}  // namespace stoker::container
