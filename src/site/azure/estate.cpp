#include "site/azure/estate.h"

#include <ctime>

#include "base/console.h"
#include "base/json.h"

namespace stoker::azure {
namespace {

constexpr std::pair<const Kind*, std::string_view> kPartsOfHost[] = {
    {&kMachine, ""}, {&kDisk, kDiskSuffix}, {&kInterface, kInterfaceSuffix}};

// Azure's times are in UTC.
std::optional<Time> parse_moment(const std::string& text) {
  std::tm fields{};
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields) == nullptr) return std::nullopt;
  return Time{Seconds{timegm(&fields)}};
}

Failure not_ours(const Holding& holding, const Blueprint& blueprint) {
  return fail("the group {} has a {} named {} that stoker did not make", blueprint.group, holding.kind->noun,
              holding.name)
      .advise("It stays as it is. Choose another CloudName or AzureResourceGroup.");
}

}  // namespace

std::string Holding::host() const {
  for (const auto& [part, suffix] : kPartsOfHost) {
    if (kind == part && name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return "";
}

Holding Estate::holding_in(const Json& document, const Kind& kind) const {
  const Json& keys = items_of(document, "properties.osProfile.linuxConfiguration.ssh.publicKeys");
  return {.kind = &kind,
          .name = text_of(document, "name"),
          .is_ours = text_of(document, fmt::format("tags.{}", kOwnerTag)) == blueprint_.name,
          .state = lower(text_of(document, "properties.provisioningState")),
          .size = text_of(document, "properties.hardwareProfile.vmSize"),
          .created = parse_moment(text_of(document, "properties.timeCreated")),
          .principal = text_of(document, "identity.principalId"),
          .public_key = keys.empty() ? "" : std::string{trim(text_of(keys.front(), "keyData"))},
          .address = text_of(document, "properties.ipAddress")};
}

Result<std::optional<Holding>> Estate::find(const Kind& kind, std::string_view name) {
  const Json found = TRY(azure_.find(path_of(blueprint_, kind, name)));
  return found.is_null() ? std::nullopt : std::optional{holding_in(found, kind)};
}

Result<std::vector<Holding>> Estate::list(std::span<const Kind* const> kinds) {
  std::vector<Holding> ours;
  for (const Kind* kind : kinds) {
    for (const Json& item : TRY(azure_.list(path_of(blueprint_, *kind)))) {
      if (Holding holding = holding_in(item, *kind); holding.is_ours) ours.push_back(std::move(holding));
    }
  }
  return ours;
}

Result<std::vector<Holding>> Estate::machinery(std::optional<std::string_view> host) {
  if (!host) return list(std::array{&kMachine, &kDisk, &kInterface});
  std::vector<Holding> ours;
  for (const auto& [kind, suffix] : kPartsOfHost) {
    auto found = TRY(find(*kind, fmt::format("{}{}", *host, suffix)));
    if (found && found->is_ours) ours.push_back(*std::move(found));
  }
  return ours;
}

Result<bool> Estate::is_running(std::string_view host) {
  const Json view = TRY(azure_.find(path_of(blueprint_, kMachine, fmt::format("{}/instanceView", host))));
  // In a restart it may have no power state at all.
  return !view.is_null() && std::ranges::none_of(items_of(view, "statuses"), [](const Json& status) {
    const std::string code = lower(text_of(status, "code"));
    return code.starts_with("powerstate/stop") || code.starts_with("powerstate/dealloc");
  });
}

Result<> Estate::make(const Resource& resource) {
  const auto found = TRY(find(*resource.kind, resource.name));
  if (found && resource.kind == &kGroup) return {};
  if (found && !found->is_ours) return not_ours(*found, blueprint_);
  // Nothing of a Bastion ever changes, and Azure takes minutes to see that.
  if (found && resource.kind == &kBastion && found->state == "succeeded") return {};
  auto made = azure_.put(path_of(blueprint_, *resource.kind, resource.name), resource.body);
  if (made) return {};
  return Failure{made.error()}.within(
      fmt::format("cannot make the {} {}", resource.kind->noun, resource.name));
}

Result<> Estate::remove(const Kind& kind, std::string_view name) {
  const auto found = TRY(find(kind, name));
  if (!found || !found->is_ours) return {};
  // A role outlives its identity, and nothing else remembers its name. But it does not bill, and the machine
  // does.
  if (name == blueprint_.scheduler().name && !found->principal.empty()) {
    for (const Grant& grant : grants_for(found->principal, blueprint_)) {
      if (const Result<> revoked = azure_.remove(grant.path); !revoked)
        remark("a role of the scheduler's stays, with nobody to use it: {}", revoked.error().message);
    }
  }
  auto removed = azure_.remove(path_of(blueprint_, kind, name));
  if (removed) return {};
  return Failure{removed.error()}.within(fmt::format("cannot delete the {} {}", kind.noun, name));
}

Result<bool> Estate::has_machine(std::string_view host) {
  const Json found = TRY(azure_.await_rest(path_of(blueprint_, kMachine, host)));
  if (found.is_null()) return false;
  const Holding machine = holding_in(found, kMachine);
  if (!machine.is_ours) return not_ours(machine, blueprint_);
  return machine.state == "succeeded" && TRY(is_running(host));
}

Result<> Estate::raze(std::string_view host) {
  for (const auto& [kind, suffix] : kPartsOfHost) TRY(remove(*kind, fmt::format("{}{}", host, suffix)));
  return {};
}

Result<Strings> Estate::raze_all(const std::function<void(const Holding&)>& announce) {
  // The scheduler goes first, or it would bring nodes back.
  const std::string scheduler = blueprint_.scheduler().name;
  // One that will not go must not keep the others billing.
  std::optional<Error> trouble;
  if (const auto found = TRY(find(kMachine, scheduler)); found && found->is_ours) {
    announce(*found);
    if (auto removed = remove(kMachine, scheduler); !removed) trouble = removed.error();
  }
  for (const Kind* kind : kTaggedKinds) {
    for (const Holding& holding : TRY(list(std::array{kind}))) {
      if (kind == &kMachine && holding.name == scheduler) continue;
      announce(holding);
      if (auto removed = remove(*kind, holding.name); !removed && !trouble) trouble = removed.error();
    }
  }
  if (trouble) return Failure{*trouble};

  Strings others;
  const std::string contents =
      fmt::format("/resourceGroups/{}/resources?api-version={}", blueprint_.group, kGroup.version);
  // This list lags behind, and may still name what is gone. A backup may have copied the tag from a disk.
  for (const Json& item : TRY(azure_.list(contents))) {
    const auto is_its_kind = [&](const Kind* kind) {
      return equal_ignoring_case(kind->type, text_of(item, "type"));
    };
    if (!holding_in(item, kGroup).is_ours || std::ranges::none_of(kTaggedKinds, is_its_kind))
      others.push_back(text_of(item, "name"));
  }
  if (others.empty()) TRY(remove(kGroup, blueprint_.group));
  return others;
}

}  // namespace stoker::azure
