#include "site/azure/resources.h"

#include "base/encoding.h"
#include "base/fingerprint.h"
#include "base/json.h"
#include "site/azure/parcel.h"

namespace stoker::azure {
namespace {

constexpr std::string_view kMachineContributor = "9980e02c-c2be-4d73-94e8-173b1dc7cf3c";
constexpr std::string_view kReader = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
constexpr std::string_view kSubnet = "cluster";
constexpr std::string_view kBastionSubnet = "AzureBastionSubnet";

// A JSON object that is filled in by paths, as in set("sku.name", "Standard"). A number in a path is an
// index.
class Body {
 public:
  Body() = default;
  explicit Body(const Blueprint& blueprint) {
    set("location", blueprint.region).set(fmt::format("tags.{}", kOwnerTag), blueprint.name);
  }

  Body& set(std::string_view path, Json value) {
    json_[Json::json_pointer{"/" + replace_all(path, ".", "/")}] = std::move(value);
    return *this;
  }
  Body& property(std::string_view path, Json value) {
    return set(fmt::format("properties.{}", path), std::move(value));
  }

  const Json& json() const { return json_; }
  Resource as(const Kind& kind, std::string name) const { return {&kind, std::move(name), json_text(json_)}; }

 private:
  Json json_;
};

std::string subnet_id(const Blueprint& blueprint, std::string_view subnet) {
  return fmt::format("{}/subnets/{}", id_of(blueprint, kNetwork, blueprint.name), subnet);
}

std::string address_name(std::string_view user) { return fmt::format("{}{}", user, kAddressSuffix); }

Resource address_for(std::string_view user, const Blueprint& blueprint) {
  return Body{blueprint}
      .set("sku.name", "Standard")
      .property("publicIPAllocationMethod", "Static")
      .as(kAddress, address_name(user));
}

// Azure's own rules let the network talk to itself, and nothing else in.
Resource firewall(const Blueprint& blueprint, const Roster& roster) {
  Body ssh;
  ssh.set("name", "ssh-to-login")
      .property("priority", 100)
      .property("direction", "Inbound")
      .property("access", "Allow")
      .property("protocol", "Tcp")
      .property("sourceAddressPrefix", blueprint.ssh_from)
      .property("sourcePortRange", "*")
      .property("destinationAddressPrefix", roster.address_of(blueprint.login().name, blueprint))
      .property("destinationPortRange", "22");
  Body body{blueprint};
  body.property("securityRules", Json::array());
  if (!blueprint.has_bastion) body.property("securityRules.0", ssh.json());
  return body.as(kFirewall, blueprint.name);
}

// The Bastion's subnet is always there: it costs nothing, and one in use cannot be taken away.
Resource network(const Blueprint& blueprint, const std::string& gateway) {
  return Body{blueprint}
      .property("addressSpace.addressPrefixes.0", blueprint.network + ".0.0/16")
      .property("subnets.0.name", kSubnet)
      .property("subnets.0.properties.addressPrefix", blueprint.network + ".0.0/20")
      .property("subnets.0.properties.networkSecurityGroup.id", id_of(blueprint, kFirewall, blueprint.name))
      .property("subnets.0.properties.natGateway.id", id_of(blueprint, kGateway, gateway))
      .property("subnets.1.name", kBastionSubnet)
      .property("subnets.1.properties.addressPrefix", blueprint.network + ".16.0/26")
      .as(kNetwork, blueprint.name);
}

Resource bastion(const Blueprint& blueprint, const std::string& name) {
  return Body{blueprint}
      .set("sku.name", "Standard")
      .property("enableTunneling", true)
      .property("ipConfigurations.0.name", "address")
      .property("ipConfigurations.0.properties.subnet.id", subnet_id(blueprint, kBastionSubnet))
      .property("ipConfigurations.0.properties.publicIPAddress.id",
                id_of(blueprint, kAddress, address_name(name)))
      .as(kBastion, name);
}

std::string placement_name(const Pool& pool, const Blueprint& blueprint) {
  return blueprint.name + "-" + pool.name;
}

Json image_reference(const std::string& image) {
  Body reference;
  if (image.starts_with('/')) return reference.set("id", image).json();
  const Strings urn = words(image, ":");
  return reference.set("publisher", urn[0])
      .set("offer", urn[1])
      .set("sku", urn[2])
      .set("version", urn[3])
      .json();
}

}  // namespace

std::string path_of(const Blueprint& blueprint, const Kind& kind, std::string_view name) {
  const std::string within =
      &kind == &kGroup ? "" : fmt::format("/providers/{}{}{}", kind.type, name.empty() ? "" : "/", name);
  return fmt::format("/resourceGroups/{}{}?api-version={}", blueprint.group, within, kind.version);
}

std::string id_of(const Blueprint& blueprint, const Kind& kind, std::string_view name) {
  return fmt::format("/subscriptions/{}{}", blueprint.sign_in.subscription,
                     cut(path_of(blueprint, kind, name), '?').before);
}

std::vector<Resource> groundwork(const Blueprint& blueprint, const Roster& roster) {
  // A new network has no way out of its own, and the machines must fetch packages.
  const std::string gateway = blueprint.name + "-gateway";
  std::vector<Resource> all{Body{blueprint}.as(kGroup, blueprint.group), firewall(blueprint, roster),
                            address_for(gateway, blueprint)};
  all.push_back(Body{blueprint}
                    .set("sku.name", "Standard")
                    .property("publicIpAddresses.0.id", id_of(blueprint, kAddress, address_name(gateway)))
                    .as(kGateway, gateway));
  all.push_back(network(blueprint, gateway));
  const std::string door = blueprint.has_bastion ? bastion_name(blueprint) : blueprint.login().name;
  all.push_back(address_for(door, blueprint));
  if (blueprint.has_bastion) all.push_back(bastion(blueprint, door));
  for (const Pool& pool : blueprint.pools) {
    if (!pool.is_mpi) continue;
    all.push_back(Body{blueprint}
                      .set("sku.name", "Aligned")
                      .property("platformFaultDomainCount", 1)
                      .property("platformUpdateDomainCount", 1)
                      .as(kPlacement, placement_name(pool, blueprint)));
  }
  return all;
}

Resource interface_of(const Host& host, const Blueprint& blueprint, const Roster& roster) {
  Body address;
  address.set("name", "address")
      .property("subnet.id", subnet_id(blueprint, kSubnet))
      .property("privateIPAllocationMethod", "Static")
      .property("privateIPAddress", roster.address_of(host.name, blueprint));
  if (host.name == blueprint.login().name && !blueprint.has_bastion)
    address.property("publicIPAddress.id", id_of(blueprint, kAddress, address_name(host.name)));
  return Body{blueprint}
      .property("enableAcceleratedNetworking", contains(roster.accelerated_sizes, lower(host.size)))
      .property("ipConfigurations.0", address.json())
      .as(kInterface, fmt::format("{}{}", host.name, kInterfaceSuffix));
}

Resource machine_of(const Host& host, const Blueprint& blueprint, const Roster& roster,
                    std::string_view public_key) {
  Body body{blueprint};
  body.property("hardwareProfile.vmSize", host.size)
      .property("storageProfile.imageReference", image_reference(host.image))
      .property("storageProfile.osDisk.name", fmt::format("{}{}", host.name, kDiskSuffix))
      .property("storageProfile.osDisk.createOption", "FromImage")
      .property("storageProfile.osDisk.deleteOption", "Delete")
      .property("storageProfile.osDisk.managedDisk.storageAccountType", "StandardSSD_LRS")
      .property("osProfile.computerName", host.name)
      .property("osProfile.adminUsername", kCaretaker)
      .property("osProfile.customData", base64(cloud_config(blueprint, roster)))
      .property("osProfile.linuxConfiguration.disablePasswordAuthentication", true)
      .property("osProfile.linuxConfiguration.ssh.publicKeys.0.path",
                fmt::format("/home/{}/.ssh/authorized_keys", kCaretaker))
      .property("osProfile.linuxConfiguration.ssh.publicKeys.0.keyData", public_key)
      .property("networkProfile.networkInterfaces.0.id",
                id_of(blueprint, kInterface, fmt::format("{}{}", host.name, kInterfaceSuffix)))
      .property("networkProfile.networkInterfaces.0.properties.deleteOption", "Delete");
  if (host.name == blueprint.scheduler().name)
    body.set("identity.type", "SystemAssigned")
        .property("storageProfile.osDisk.diskSizeGB", blueprint.home_gib);
  if (host.pool != nullptr && host.pool->is_mpi)
    body.property("availabilitySet.id", id_of(blueprint, kPlacement, placement_name(*host.pool, blueprint)));
  // The default, to deallocate, would go on billing for the disk and using up the quota.
  if (host.pool != nullptr && host.pool->is_spot)
    body.property("priority", "Spot")
        .property("evictionPolicy", "Delete")
        .property("billingProfile.maxPrice", -1);
  if (const auto bought = std::ranges::find(roster.purchases, host.image, &Purchase::image);
      bought != roster.purchases.end())
    body.set("plan.name", bought->plan)
        .set("plan.product", bought->product)
        .set("plan.publisher", bought->publisher);
  return body.as(kMachine, host.name);
}

std::optional<std::string> own_image_path(std::string_view image, const Blueprint& blueprint) {
  const std::string subscription = "/subscriptions/" + blueprint.sign_in.subscription;
  if (!lower(image).starts_with(subscription + "/")) return std::nullopt;
  return std::string{image.substr(subscription.size())};
}

std::vector<Grant> grants_for(std::string_view principal, const Blueprint& blueprint) {
  std::vector<Grant> grants;
  const auto grant = [&](std::string_view role, const std::string& scope) {
    Body body;
    body.property("roleDefinitionId",
                  fmt::format("/subscriptions/{}/providers/Microsoft.Authorization/roleDefinitions/{}",
                              blueprint.sign_in.subscription, role))
        .property("principalId", principal)
        .property("principalType", "ServicePrincipal");
    // Its name must be a UUID, and the same each time so that making it can be repeated.
    const std::string high = fingerprint(principal);
    const std::string low = fingerprint(lower(scope));
    grants.push_back(
        {fmt::format("{}/providers/{}/{}-{}-{}-{}-{}?api-version={}", scope, kRole.type, high.substr(0, 8),
                     high.substr(8, 4), high.substr(12), low.substr(0, 4), low.substr(4), kRole.version),
         json_text(body.json())});
  };
  grant(kMachineContributor, "/resourceGroups/" + blueprint.group);
  for (const Pool& pool : blueprint.pools) {
    if (const auto image = own_image_path(pool.image, blueprint)) grant(kReader, *image);
  }
  return grants;
}

}  // namespace stoker::azure
