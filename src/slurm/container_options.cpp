#include "slurm/container_options.h"

#include <array>

namespace stoker {
namespace {

using Request = ContainerRequest;

constexpr std::string_view kHandedOn = "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_";
constexpr std::string_view kFallback = "PYXIS_";
// What Slurm hands on for an option without a value.
constexpr std::string_view kNoValue = "(null)";

struct Toggle {
  std::string_view on;
  std::string_view off;
  std::optional<bool> Request::*field;
};

constexpr auto kToggles = std::to_array<Toggle>({
    {"container-mount-home", "no-container-mount-home", &Request::mounts_home},
    {"container-remap-root", "no-container-remap-root", &Request::is_root},
    {"container-writable", "container-readonly", &Request::is_writable},
    {"container-entrypoint", "no-container-entrypoint", &Request::runs_entrypoint},
});

constexpr auto kSingles = std::to_array<std::pair<std::string_view, std::string Request::*>>({
    {"container-image", &Request::image},
    {"container-name", &Request::name},
    {"container-workdir", &Request::workdir},
    {"container-save", &Request::save},
});

constexpr auto kLists = std::to_array<std::pair<std::string_view, Strings Request::*>>({
    {"container-mounts", &Request::mounts},
    {"container-env", &Request::kept_variables},
    {"container-unshare", &Request::unshared},
});

constexpr std::string_view kLogsEntrypoint = "container-entrypoint-log";

const Toggle* toggle_of(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kToggles, [&](const Toggle& one) { return one.on == name || one.off == name; });
  return found != kToggles.end() ? found : nullptr;
}

bool takes_value(std::string_view name) { return toggle_of(name) == nullptr && name != kLogsEntrypoint; }

// An option and its opposite are one.
std::string_view subject_of(const Setting& setting) {
  const Toggle* toggle = toggle_of(setting.name);
  return toggle != nullptr ? toggle->on : setting.name;
}

// A fallback counts only where nothing else speaks, and a later source replaces an earlier one's value.
Settings in_force(const Settings& settings) {
  Settings own;
  std::ranges::copy_if(settings, std::back_inserter(own),
                       [](const Setting& one) { return is_container_option(one.name); });
  const auto strength = [](const Setting& one) {
    return one.place.starts_with(kFallback) ? -1 : static_cast<int>(one.origin);
  };
  Settings kept;
  for (const Setting& setting : own) {
    const bool adds_up =
        contains(kLists, setting.name, &decltype(kLists)::value_type::first) && strength(setting) >= 0;
    const auto overrules = [&](const Setting& other) {
      return subject_of(other) == subject_of(setting) && strength(other) > strength(setting);
    };
    if (adds_up || std::ranges::none_of(own, overrules)) kept.push_back(setting);
  }
  return kept;
}

Result<> check_mount(std::string_view mount) {
  const std::vector<std::string_view> parts = split(mount, ':');
  const auto is_path = [](std::string_view text) { return text.starts_with('/') || text.starts_with('.'); };
  const bool is_special = parts[0] == "tmpfs" || parts[0] == "umount";
  if (parts.size() <= 3 && (is_path(parts[0]) || is_special) &&
      is_path(parts.size() > 1 && !parts[1].empty() ? parts[1] : parts[0]))
    return {};
  return fail("--container-mounts: \"{}\" is no valid mount", mount)
      .advise(
          "Write SRC[:DST[:FLAGS]], where both paths begin with / or a dot, and flags are joined by +, as in "
          "/data:/data:ro.");
}

Result<> read_name(Request& request) {
  constexpr std::array<std::string_view, 4> kModes{"auto", "create", "exec", "no_exec"};
  const std::string written = request.name;
  const auto [name, mode] = cut(written, ':');
  const auto* known = std::ranges::find(kModes, mode.value_or("auto"));
  if (known == kModes.end() || contains(name, '/') || (name.empty() && mode)) {
    return fail("--container-name: \"{}\" is no valid name", written)
        .advise("Write NAME or NAME:MODE, without a slash. The modes are {}.", join(kModes, ", "));
  }
  request.name = name;
  request.mode = static_cast<Request::Mode>(known - kModes.begin());
  return {};
}

Result<> take(const Setting& setting, Request& request) {
  const std::string value = setting.value.value_or("");
  if (takes_value(setting.name) && value.empty())
    return fail("--{}: argument required", setting.name)
        .advise("If it comes from a variable, that is empty.");
  if (const Toggle* toggle = toggle_of(setting.name)) {
    if (request.*toggle->field == (setting.name == toggle->off))
      return fail("both --{} and --{} were given", toggle->on, toggle->off).advise("Keep one of them.");
    request.*toggle->field = setting.name == toggle->on;
  }
  for (const auto& [name, field] : kSingles) {
    if (name != setting.name) continue;
    if (!(request.*field).empty() && request.*field != value)
      return fail("--{} was given twice, as {} and {}", name, request.*field, value)
          .advise("Keep one of them.");
    request.*field = value;
  }
  for (const auto& [name, field] : kLists) {
    for (const std::string& item : name == setting.name ? words(value, ",") : Strings{}) {
      if (!contains(request.*field, item)) (request.*field).push_back(item);
    }
  }
  request.logs_entrypoint |= setting.name == kLogsEntrypoint;
  return {};
}

}  // namespace

bool is_container_option(std::string_view name) {
  const auto names = [&](const auto& entry) { return entry.first == name; };
  return !takes_value(name) || std::ranges::any_of(kSingles, names) || std::ranges::any_of(kLists, names);
}

Settings container_settings_from(const Environment& environment, bool inherits) {
  Settings settings;
  for (const std::string& entry : environment.entries) {
    const bool is_fallback = entry.starts_with(kFallback);
    if (!is_fallback && !(inherits && entry.starts_with(kHandedOn))) continue;
    const auto [variable, text] = cut(entry, '=');
    std::string name =
        replace_all(lower(variable.substr((is_fallback ? kFallback : kHandedOn).size())), "_", "-");
    const std::string value{text.value_or("")};
    if (!is_container_option(name) || (value.empty() && (is_fallback || takes_value(name)))) continue;
    if (is_fallback && !takes_value(name) && contains(words("0 n no false off"), lower(value))) {
      const Toggle* toggle = toggle_of(name);
      if (toggle == nullptr) continue;
      name = name == toggle->on ? toggle->off : toggle->on;
    }
    settings.push_back({name, takes_value(name) ? std::optional{value} : std::nullopt, Origin::Variable,
                        std::string{variable}});
  }
  return settings;
}

Result<ContainerRequest> read_container_request(const Settings& settings) {
  Request request{.given = in_force(settings)};
  for (const Setting& setting : request.given) TRY(take(setting, request));
  TRY(read_name(request));
  for (const std::string& mount : request.mounts) TRY(check_mount(mount));
  for (const std::string& kind : request.unshared) {
    if (kind != "net" && kind != "ipc" && kind != "uts")
      return fail("--container-unshare: there is no namespace \"{}\"", kind)
          .advise("Give any of net, ipc and uts.");
  }
  if (request.save.ends_with('/'))
    return fail("--container-save: {} is a folder", request.save)
        .advise("Name the file, as in {}image.sqsh.", request.save);
  return request;
}

void hand_on(const ContainerRequest& request, Environment& environment) {
  for (const Setting& setting : request.given) {
    std::string value = setting.value.value_or(std::string{kNoValue});
    for (const auto& [name, field] : kLists) {
      if (name == setting.name) value = join(request.*field, ",");
    }
    environment.set(fmt::format("{}{}", kHandedOn, replace_all(setting.name, "-", "_")), value);
  }
}

void forget_container(Environment& environment) {
  std::erase_if(environment.entries, [](std::string_view entry) {
    return entry.starts_with(kHandedOn) || entry.starts_with(kFallback);
  });
}

Strings container_flags(const ContainerRequest& request) {
  Strings flags;
  for (const Setting& setting : request.given)
    flags.push_back("--" + setting.name + (setting.value ? "=" + *setting.value : ""));
  return flags;
}

Settings container_settings_from(std::span<const std::string> flags) {
  Settings settings;
  for (const std::string_view flag : flags) {
    const auto [name, value] = cut(flag.substr(std::min<std::size_t>(2, flag.size())), '=');
    settings.push_back({std::string{name}, value ? std::optional<std::string>{*value} : std::nullopt});
  }
  return settings;
}

}  // namespace stoker
