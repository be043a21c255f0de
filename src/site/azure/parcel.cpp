#include "site/azure/parcel.h"

#include "base/json.h"
#include "slurm/settings.h"
#include "slurm/site_config.h"

namespace stoker::embedded {
extern const std::string_view cloud_node_sh;
}

namespace stoker::azure {
namespace {

std::string user_table(const Blueprint& blueprint, const Roster& roster) {
  std::string table;
  for (const Member& member : blueprint.members)
    table +=
        fmt::format("{} {} {}\n", member.name, roster.uid_of(member.name), member.is_admin ? "yes" : "no");
  return table;
}

Result<std::string> public_keys_of(const Member& member, const FileReader& read) {
  auto text = read(member.key_file);
  if (!text)
    return Failure{text.error()}
        .within(member.place)
        .advise("Key= names a file such as ~/.ssh/id_ed25519.pub.");
  std::string keys;
  for (const std::string& line : words(replace_all(*text, kByteOrderMark, ""), "\r\n")) {
    const std::string_view key = trim(line);
    if (key.empty() || key.starts_with('#')) continue;
    const bool is_key = key.starts_with("ssh-") || key.starts_with("ecdsa-") || key.starts_with("sk-");
    if (!is_key) {
      keys.clear();
      break;
    }
    keys += fmt::format("{}\n", key);
  }
  if (!keys.empty()) return keys;
  return fail("{}: {} is not a public key in OpenSSH's form", member.place, member.key_file)
      .advise(
          "Name the file that ends in .pub, and never the private key. `ssh-keygen -i -f FILE` converts "
          "PuTTY's.");
}

}  // namespace

// JSON is YAML, and needs no care with quoting.
std::string cloud_config(const Blueprint& blueprint, const Roster& roster) {
  constexpr std::string_view kScript = "/usr/local/sbin/stoker-node";
  Json config;
  const auto write = [&](std::string_view path, std::string_view mode, std::string_view content) {
    Json& file = config["write_files"].emplace_back();
    file["path"] = path;
    file["permissions"] = mode;
    file["content"] = content;
  };
  write(kScript, "0755", embedded::cloud_node_sh);
  write("/etc/stoker-cloud/cluster", "0644",
        fmt::format("{} {} {}.0.0/20\n", blueprint.scheduler().name, blueprint.login().name,
                    blueprint.network));
  write("/etc/stoker-cloud/users", "0644", user_table(blueprint, roster));
  config["runcmd"].push_back(fmt::format("{} prepare", kScript));
  return "#cloud-config\n" + json_text(config);
}

Result<ConfigFiles> parcel_files(const Blueprint& blueprint, const Roster& roster,
                                 std::string_view public_key, const FileReader& read) {
  ConfigFiles files;
  files["stoker-node"] = embedded::cloud_node_sh;
  files["users"] = user_table(blueprint, roster);
  for (const Host& host : blueprint.hosts())
    files["hosts"] += fmt::format("{} {}\n", roster.address_of(host.name, blueprint), host.name);
  for (const Member& member : blueprint.members)
    files["keys/" + member.name] = fmt::format("{}{}\n", TRY(public_keys_of(member, read)), public_key);
  return files;
}

// Every user can read them, so no file that may hold a secret is among them.
Strings files_for_slurm(Strings names, std::string_view slurm_conf) {
  constexpr std::string_view kFolder = "/etc/slurm/";
  std::erase_if(names, [](const std::string& name) {
    return (!name.ends_with(".conf") && !name.ends_with(".lua")) || name == kSettingsFile ||
           name == kKeepAliveFile || name == "slurmdbd.conf";
  });
  for (const std::string_view line : split(slurm_conf, '\n')) {
    for (const std::string& setting : words(replace_all(cut(line, '#').before, "\"", ""))) {
      const auto [key, path] = cut(setting, '=');
      const auto is_in_key = [said = lower(key)](const std::string& part) {
        return said.find(part) != std::string::npos;
      };
      if (path && path->starts_with(kFolder) && std::ranges::any_of(words("prolog epilog prog"), is_in_key) &&
          path->find_first_of("/*", kFolder.size()) == std::string_view::npos)
        names.emplace_back(path->substr(kFolder.size()));
    }
  }
  return names;
}

std::string as_unix_text(std::string_view bytes) {
  if (contains(bytes, '\0')) return std::string{bytes};
  return replace_all(bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), "\r\n",
                     "\n");
}

SitePlan site_plan(const Blueprint& blueprint, const std::map<std::string, CloudSize>& sizes,
                   SlurmRelease release) {
  SitePlan plan{.name = blueprint.name, .controller = blueprint.scheduler().name, .release = release};
  for (const Pool& pool : blueprint.pools) {
    plan.groups.push_back(nodes_of_size(sizes.at(lower(pool.size)), blueprint.hostlist_of(pool)));
    plan.groups.back().is_elastic = true;
    plan.partitions.push_back({pool.name, blueprint.hostlist_of(pool), pool.is_default});
  }
  // With SuspendTime=-1 and no partition that has one, Slurm would start no nodes either.
  plan.partitions.push_back(
      {"keeps_power_saving_on", "\"\"", false, "Hidden=YES State=INACTIVE SuspendTime=600"});

  Strings& settings = plan.more_settings;
  settings = words(
      "ResumeProgram=/usr/local/sbin/stoker-power SuspendProgram=/usr/local/sbin/stoker-power "
      "ResumeFailProgram=/usr/local/sbin/stoker-power ResumeTimeout=1800 SuspendTimeout=300 "
      "SlurmctldParameters=cloud_dns,idle_on_node_suspend TreeWidth=65533 DebugFlags=NO_CONF_HASH");
  settings.push_back(fmt::format("SuspendTime={}", blueprint.suspend_seconds));
  if (release < SlurmRelease{23, 2})
    settings.emplace_back("PrivateData=cloud");  // or sinfo hides what is off
  Strings added;
  for (const std::string& theirs : blueprint.slurm_settings) {
    const auto key_of = [](const std::string& setting) { return lower(cut(setting, '=').before); };
    const auto ours = std::ranges::find(settings, key_of(theirs), key_of);
    if (ours == settings.end()) {
      added.push_back(theirs);
    } else if (contains(words("slurmctldparameters debugflags privatedata"), key_of(theirs))) {
      *ours += fmt::format(",{}", cut(theirs, '=').after.value_or(""));
    } else {
      *ours = theirs;
    }
    if (equal_ignoring_case(theirs, "ProctrackType=proctrack/linuxproc")) plan.has_cgroups = false;
  }
  settings.insert(settings.end(), added.begin(), added.end());
  settings.push_back(fmt::format("Include {}", kKeepAliveFile));
  return plan;
}

Result<std::string> slurm_version_in(std::string_view outcome, const Host& host,
                                     std::string_view of_scheduler) {
  const Strings said = words(outcome);
  const auto release =
      said.size() == 2 && said.front() != "failed:" ? parse_release(said.back()) : std::nullopt;
  if (!release) {
    return fail("the first boot of {} {}", host.name, trim(outcome))
        .advise("The image must be Debian or Ubuntu, and reach its package mirror.");
  }
  if (*release < kOldestSlurm) {
    return fail("the image {} has Slurm {}, and the oldest that will do is 22.05", host.image, said.back())
        .advise("Use one of Ubuntu 24.04 or Debian 12, or later.");
  }
  if (const auto newest = parse_release(of_scheduler); newest && *release > *newest) {
    return fail("the image {} has Slurm {}, and the scheduler only {}", host.image, said.back(), of_scheduler)
        .advise("No machine's Slurm may be newer than the scheduler's. Use images of one release.");
  }
  return said.back();
}

}  // namespace stoker::azure
