#include "site/azure/roster.h"

#include "base/files.h"

namespace stoker::azure {
namespace {

// Azure keeps a subnet's first four addresses and its last.
constexpr int kFirstAddress = 4;
constexpr std::size_t kAddresses = 4096 - 5;
// Above the accounts of any image.
constexpr int kFirstUid = 20001;

}  // namespace

Result<> Roster::enrol(const Blueprint& blueprint) {
  for (const Host& host : blueprint.hosts()) {
    if (!contains(hosts, host.name)) hosts.push_back(host.name);
  }
  for (const Member& member : blueprint.members) {
    if (!contains(users, member.name)) users.push_back(member.name);
  }
  if (hosts.size() <= kAddresses) return {};
  return fail("the subnet has {} addresses, and the hosts of today and of earlier take {}", kAddresses,
              hosts.size())
      .advise("Lower MaxNodes, or use the name of a partition that there was before.");
}

std::string Roster::address_of(std::string_view host, const Blueprint& blueprint) const {
  const auto number = kFirstAddress + (std::ranges::find(hosts, host) - hosts.begin());
  return fmt::format("{}.{}.{}", blueprint.network, number / 256, number % 256);
}

int Roster::uid_of(std::string_view user) const {
  return kFirstUid + static_cast<int>(std::ranges::find(users, user) - users.begin());
}

std::string Roster::text() const {
  std::string text =
      fmt::format("# Written by stoker cloud. The order matters.\nFormat=1\nCluster={}\nReady={}\n", identity,
                  was_ready ? "yes" : "no");
  text += fmt::format("Address={}\nSlurm={}\n", public_address, slurm_version);
  for (const std::string& host : hosts) text += fmt::format("Host={}\n", host);
  for (const std::string& user : users) text += fmt::format("User={}\n", user);
  for (const std::string& size : accelerated_sizes) text += fmt::format("Accelerated={}\n", size);
  for (const Purchase& purchase : purchases) {
    text += fmt::format("Image={} Publisher={} Product={} Plan={}\n", purchase.image, purchase.publisher,
                        purchase.product, purchase.plan);
  }
  return text;
}

Result<Roster> read_roster(const std::string& path) {
  Roster roster;
  if (!exists(path)) return roster;
  for (const ConfigLine& line :
       TRY(read_config(path, [](const std::string& file) { return read_file(file); }))) {
    const ConfigSetting& first = line.front();
    if (first.is("Format") && first.value != "1")
      return first.refuse("was written by a later stoker").advise("Use that one.");
    if (first.is("Cluster")) roster.identity = first.value;
    if (first.is("Ready")) roster.was_ready = first.value != "no";
    if (first.is("Address")) roster.public_address = first.value;
    if (first.is("Slurm")) roster.slurm_version = first.value;
    if (first.is("Host")) roster.hosts.push_back(first.value);
    if (first.is("User")) roster.users.push_back(first.value);
    if (first.is("Accelerated")) roster.accelerated_sizes.push_back(first.value);
    if (first.is("Image") && line.size() >= 4)
      roster.purchases.push_back({first.value, line[1].value, line[2].value, line[3].value});
  }
  return roster;
}

}  // namespace stoker::azure
