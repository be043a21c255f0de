#include "site/azure/blueprint.h"

#include "base/files.h"
#include "slurm/config_values.h"
#include "slurm/quantities.h"
#include "slurm/settings.h"

namespace stoker::azure {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
// What the subnet has room for, and what an availability set has.
constexpr int kMostNodes = 4000;
constexpr int kMostMpiNodes = 200;
constexpr std::string_view kSystemUsers =
    "root daemon bin sys sync games man lp mail news uucp proxy www-data backup list irc nobody sshd syslog "
    "slurm munge stoker video render sudo users staff admin adm docker lxd netdev";

// Fit for a host's name, a resource's, and a shell's word.
Result<std::string> read_plain_name(const ConfigSetting& setting, std::size_t longest,
                                    std::string_view others) {
  const std::string& name = setting.value;
  if (is_made_of(name, others) && name == lower(name) && contains(kLetters, name.front()) &&
      !name.ends_with('-') && name.size() <= longest)
    return name;
  return setting.refuse("is not a name that will do")
      .advise("Use up to {} small letters, digits and any of \"{}\", with a letter first.", longest, others);
}

Result<std::string> read_size(const ConfigSetting& setting) {
  if (!is_made_of(setting.value, "_-"))
    return setting.refuse("is not a size").advise("Name one such as Standard_ND96isr_MI300X_v5.");
  return lower(setting.value).starts_with("standard_") ? setting.value : "Standard_" + setting.value;
}

Result<std::string> read_image(const ConfigSetting& setting) {
  const std::string& image = setting.value;
  const bool is_urn =
      split(image, ':').size() == 4 && words(image, ":").size() == 4 && is_made_of(image, ":._-");
  if (is_urn || (lower(image).starts_with("/subscriptions/") && is_made_of(image, "/._-()"))) return image;
  return setting.refuse("is not an image")
      .advise("Write PUBLISHER:OFFER:SKU:VERSION, or the id of an image of your own: /subscriptions/...");
}

// The four numbers of an address and the length of its prefix.
std::optional<std::vector<int>> parse_range(std::string_view text) {
  const auto [address, length] = cut(text, '/');
  std::vector<int> numbers;
  for (const std::string_view part : split(address, '.')) numbers.push_back(parse_number(part).value_or(-1));
  numbers.push_back(parse_number(length.value_or("32")).value_or(-1));
  const bool is_sound = numbers.size() == 5 && std::ranges::min(numbers) >= 0 &&
                        std::ranges::max(numbers) <= 255 && numbers.back() <= 32;
  if (!is_sound) return std::nullopt;
  std::uint64_t first = 0;
  for (const int number : std::span{numbers}.first(4)) first = first << 8 | number;
  return first % (1ULL << (32 - numbers.back())) == 0 ? std::optional{numbers} : std::nullopt;
}

Result<std::string> read_network(const ConfigSetting& setting) {
  const std::vector<int> range = parse_range(setting.value).value_or(std::vector<int>(5));
  const bool is_private = range[0] == 10 || (range[0] == 172 && range[1] > 16 && range[1] < 32) ||
                          (range[0] == 192 && range[1] == 168);
  if (is_private && range[2] == 0 && range[3] == 0 && range[4] == 16)
    return fmt::format("{}.{}", range[0], range[1]);
  return setting.refuse("must be a private /16")
      .advise("Write one such as 10.20.0.0/16. InfiniBand has 172.16.0.0/16.");
}

Result<std::string> read_url(const ConfigSetting& setting) {
  if (is_safe_for_secrets(setting.value)) return origin_of(setting.value);
  return setting.refuse("must begin with https://").advise("Only an address on loopback may do without.");
}

Result<> check_line(const ConfigLine& line, std::string_view known, std::string_view needed) {
  for (const ConfigSetting& setting : std::span{line}.subspan(1))
    TRY(check_own_key(setting, words(known), fmt::format("A {} may have", line.front().key)));
  for (const std::string& key : words(needed)) {
    if (find_setting(line, key) == nullptr)
      return line.front().refuse("lacks a key").advise("Add {}= to the line.", key);
  }
  return {};
}

std::string usual_image(const Pool& pool, const Blueprint& blueprint) {
  const std::string size = lower(pool.size);
  if (size.find("mi300") != std::string::npos) return "microsoft-dsvm:ubuntu-hpc:2404-rocm:latest";
  return size.starts_with("standard_n") || pool.is_mpi ? "microsoft-dsvm:ubuntu-hpc:2404:latest"
                                                       : blueprint.image;
}

Result<Pool> read_pool(const ConfigLine& line, const Blueprint& blueprint) {
  TRY(check_line(line, "Size MaxNodes Image Mpi Spot Default", "Size MaxNodes"));
  Pool pool;
  pool.name = TRY(read_plain_name(line.front(), 20, "-"));
  if (contains(blueprint.pools, pool.name, &Pool::name))
    return line.front().refuse("is there twice").advise("Give each partition one line.");
  for (const ConfigSetting& setting : line) {
    if (setting.is("Size")) pool.size = TRY(read_size(setting));
    if (setting.is("Image")) pool.image = TRY(read_image(setting));
    if (setting.is("Mpi")) pool.is_mpi = TRY(read_yes_or_no(setting));
    if (setting.is("Spot")) pool.is_spot = TRY(read_yes_or_no(setting));
    if (setting.is("Default")) pool.is_default = TRY(read_yes_or_no(setting));
  }
  int room = kMostNodes;
  for (const Pool& other : blueprint.pools) room -= other.max_nodes;
  pool.max_nodes = TRY(
      read_number(*find_setting(line, "MaxNodes"), 1, pool.is_mpi ? std::min(room, kMostMpiNodes) : room));
  if (pool.is_mpi && pool.is_spot) {
    return line.front()
        .refuse("cannot be both Mpi and Spot")
        .advise("InfiniBand needs an availability set, which takes no spot machines. Drop one of them.");
  }
  if (pool.is_default && contains(blueprint.pools, true, &Pool::is_default))
    return line.front().refuse("is a second default").advise("Give only one partition Default=yes.");
  if (pool.image.empty()) pool.image = usual_image(pool, blueprint);
  return pool;
}

Result<Member> read_member(const ConfigLine& line, const Blueprint& blueprint, const std::string& folder) {
  TRY(check_line(line, "Key Admin", "Key"));
  Member member{.place = line.front().place};
  member.name = TRY(read_plain_name(line.front(), 32, "_-"));
  if (contains(words(kSystemUsers), member.name) || contains(blueprint.members, member.name, &Member::name))
    return line.front().refuse("is taken").advise("The system has that name, or an earlier line has.");
  const std::string& key = find_setting(line, "Key")->value;
  member.key_file =
      key.starts_with("~/") ? variable("HOME").value_or("") + key.substr(1) : resolve(folder, key);
  if (const ConfigSetting* admin = find_setting(line, "Admin")) member.is_admin = TRY(read_yes_or_no(*admin));
  return member;
}

Result<> read_sign_in(const ConfigSetting& setting, SignIn& sign_in) {
  if (setting.is("AzureSubscription")) {
    sign_in.subscription = lower(setting.value);
    if (setting.value.size() != 36 || !is_made_of(setting.value, "-"))
      return setting.refuse("is not a subscription's id")
          .advise("`az account list --output table` shows them.");
  }
  if (setting.is("AzureIdentity")) {
    const std::string_view way = TRY(read_choice(setting, {"secret", "cli", "managed"}));
    sign_in.way = way == "secret" ? SignIn::Way::Secret
                  : way == "cli"  ? SignIn::Way::Cli
                                  : SignIn::Way::Managed;
  }
  if (setting.is("AzureManagementUrl")) sign_in.management_url = TRY(read_url(setting));
  if (setting.is("AzureLoginUrl")) sign_in.login_url = TRY(read_url(setting));
  if (setting.is("AzureMetadataUrl")) sign_in.metadata_url = TRY(read_url(setting));
  return {};
}

Result<> read_place(const ConfigSetting& setting, Blueprint& blueprint) {
  if (setting.is("CloudName")) blueprint.name = TRY(read_plain_name(setting, 30, "-"));
  if (setting.is("AzureRegion")) {
    blueprint.region = lower(join(words(setting.value), ""));
    if (!is_made_of(blueprint.region, ""))
      return setting.refuse("is not a region").advise("Name one such as westus3.");
  }
  if (setting.is("AzureResourceGroup")) {
    blueprint.group = setting.value;
    if (!is_made_of(setting.value, "._-()") || setting.value.ends_with('.'))
      return setting.refuse("is not a resource group's name").advise("Use letters, digits, - and _.");
  }
  if (setting.is("CloudNetwork")) blueprint.network = TRY(read_network(setting));
  if (setting.is("Bastion")) blueprint.has_bastion = TRY(read_yes_or_no(setting));
  if (setting.is("SshFrom")) {
    blueprint.ssh_from = setting.value;
    if (!parse_range(setting.value))
      return setting.refuse("is not a range of addresses")
          .advise("Write its first address and its prefix, as in 192.0.2.0/24.");
  }
  return {};
}

Result<> read_heads(const ConfigSetting& setting, Blueprint& blueprint) {
  if (setting.is("CloudImage")) blueprint.image = TRY(read_image(setting));
  if (setting.is("SchedulerSize")) blueprint.scheduler_size = TRY(read_size(setting));
  if (setting.is("LoginSize")) blueprint.login_size = TRY(read_size(setting));
  if (setting.is("HomeGiB")) blueprint.home_gib = TRY(read_number(setting, 64, 4095));
  if (setting.is("SuspendTime"))
    blueprint.suspend_seconds = is_unlimited(setting.value) ? -1 : TRY(read_number(setting, 1));
  if (setting.is("RetryTime")) blueprint.retry_time = Seconds{TRY(read_number(setting, 0))};
  if (setting.is("SlurmSetting")) {
    if (!is_made_of(cut(setting.value, '=').before, "") || !cut(setting.value, '=').after)
      return setting.refuse("is not a line for slurm.conf")
          .advise("Write it as in SlurmSetting=KillWait=60.");
    blueprint.slurm_settings.push_back(setting.value);
  }
  return {};
}

std::string line_text(const ConfigLine& line) {
  Strings settings;
  for (const ConfigSetting& setting : line) {
    settings.push_back(fmt::format("{0}={1}{2}{1}", setting.key, contains(setting.value, '"') ? '\'' : '"',
                                   replace_all(replace_all(setting.value, "\\", "\\\\"), "#", "\\#")));
  }
  return join(settings, " ") + "\n";
}

}  // namespace

std::string Blueprint::identity() const {
  return fmt::format("{},{},{},{},{}.0.0/16", name, sign_in.subscription, lower(group), region, network);
}

std::vector<Host> Blueprint::hosts() const {
  std::vector<Host> all{scheduler(), login()};
  for (const Pool& pool : pools) {
    for (int number = 1; number <= pool.max_nodes; ++number)
      all.push_back({fmt::format("{}-{}-{}", name, pool.name, number), pool.size, pool.image, &pool});
  }
  return all;
}

std::optional<Host> Blueprint::find_host(std::string_view host) const {
  const std::vector<Host> all = hosts();
  const auto found = std::ranges::find(all, host, &Host::name);
  return found == all.end() ? std::nullopt : std::optional{*found};
}

std::string Blueprint::hostlist_of(const Pool& pool) const {
  return fmt::format("{}-{}-{}", name, pool.name,
                     pool.max_nodes == 1 ? "1" : fmt::format("[1-{}]", pool.max_nodes));
}

Result<Blueprint> read_blueprint(const std::string& path, const FileReader& read) {
  const std::vector<ConfigSetting> settings = TRY(read_settings(path, read));
  for (const std::string& key : words("CloudName AzureSubscription AzureRegion CloudPartition CloudUser")) {
    if (find_setting(settings, key) == nullptr)
      return fail("{} has no {}", path, key).advise("`stoker cloud --help` shows a whole file.");
  }
  Blueprint blueprint;
  for (const ConfigSetting& setting : settings) {
    TRY(read_sign_in(setting, blueprint.sign_in));
    TRY(read_place(setting, blueprint));
    TRY(read_heads(setting, blueprint));
  }
  if (blueprint.group.empty()) blueprint.group = blueprint.name;
  for (const ConfigLine& line : TRY(read_config(path, read))) {
    if (line.front().is("CloudPartition")) blueprint.pools.push_back(TRY(read_pool(line, blueprint)));
    if (line.front().is("CloudUser"))
      blueprint.members.push_back(TRY(read_member(line, blueprint, folder_of(path))));
    blueprint.for_scheduler += line_text(line);
  }
  blueprint.for_scheduler += "AzureIdentity=managed\n";
  if (!contains(blueprint.pools, true, &Pool::is_default)) blueprint.pools.front().is_default = true;
  return blueprint;
}

}  // namespace stoker::azure
