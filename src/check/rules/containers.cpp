// The options of pyxis.
#include "check/rules/rules.h"
#include "container/mount.h"
#include "container/request.h"

namespace stoker::checking {
namespace {

using WrittenOptions = std::vector<const WrittenOption*>;

bool is_plain_container_option(const WrittenOption& option) {
  return !option.fault && is_container_option(option.name) &&
         (!option.value || (option.value->is_known() && !find_placeholder(option.value->text())));
}

// Those of one command. With a name, the image may never be looked at.
void check_container_values(const WrittenOptions& options, bool may_have_name, Level most, Findings& found) {
  Settings sound;
  for (const WrittenOption* option : options) {
    const auto report = [&](Level level, const Error& error) {
      found.add(std::min(level, most), "bad-value", option->span, "{}", error.message)
          .advise("{}", error.advice);
    };
    sound.push_back(option->setting(Origin::CommandLine));
    if (const auto request = read_container_request(sound); !request) {
      report(Level::Error, request.error());
      sound.pop_back();
    } else if (option->name == "container-image") {
      if (const auto image = container::check_request({.image = request->image}); !image)
        report(may_have_name ? Level::Warning : Level::Error, image.error());
    } else if (option->name == "container-mounts") {
      // A real enroot knows more flags than we do.
      for (const std::string& text : words(option->value->text(), ",")) {
        if (const auto mount = container::parse_mount(text); !mount) report(Level::Warning, mount.error());
      }
    }
  }
}

// Not certain, since an image may have a Slurm of its own, or be given the site's.
void check_slurm_in_container(const Script& script, Findings& found) {
  const std::string_view option = script.job.has("container-image") ? "container-image" : "container-name";
  if (script.job.is_unknown || !contains(script.job.settings, option, &Setting::name)) return;
  const auto mounts_slurm = [](const std::string& mount) {
    return mount.find("slurm") != std::string::npos || mount.find("srun") != std::string::npos;
  };
  if (script.trace.steps.empty() || std::ranges::any_of(script.job.options.container.mounts, mounts_slurm))
    return;
  found
      .add(Level::Warning, "container-srun", script.trace.steps.front().span,
           "with sbatch's --{} the script itself runs in the container, which seldom has srun", option)
      .advise("Move --{} to the srun line.", option);
}

}  // namespace

void check_containers(const Script& script, Findings& found) {
  WrittenOptions header;
  for (const Directive& directive : script.directives.lines) {
    for (const WrittenOption& option : directive.options) {
      if (!directive.is_late && is_plain_container_option(option) && !find_expansion(option) &&
          !contains(script.subject.overrides, option.name, &Setting::name))
        header.push_back(&option);
    }
  }
  const bool job_has_name = script.job.has("container-name");
  check_container_values(header, job_has_name, Level::Error, found);

  for (const Step& step : script.trace.steps) {
    WrittenOptions own;
    for (const WrittenOption& option : step.written) {
      if (is_plain_container_option(option)) own.push_back(&option);
    }
    check_container_values(own, job_has_name || find_option(step.written, "container-name") != nullptr,
                           step.is_conditional || step.has_hidden_words ? Level::Warning : Level::Error,
                           found);
  }
  check_slurm_in_container(script, found);
}

}  // namespace stoker::checking
