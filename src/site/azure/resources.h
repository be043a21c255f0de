// A cluster as Azure's resources, with the bodies that make them. Pure.
#pragma once

#include "site/azure/roster.h"

namespace stoker::azure {

// With the cluster's name as its value, it marks all that we may change or delete.
inline constexpr std::string_view kOwnerTag = "stoker-cluster";

struct Kind {
  std::string_view noun;
  std::string_view type;
  std::string_view version;
};

inline constexpr Kind kGroup{"resource group", "Microsoft.Resources/resourceGroups", "2021-04-01"};
inline constexpr Kind kMachine{"machine", "Microsoft.Compute/virtualMachines", "2024-03-01"};
inline constexpr Kind kDisk{"disk", "Microsoft.Compute/disks", "2023-10-02"};
inline constexpr Kind kPlacement{"availability set", "Microsoft.Compute/availabilitySets", "2024-03-01"};
inline constexpr Kind kInterface{"network interface", "Microsoft.Network/networkInterfaces", "2023-11-01"};
inline constexpr Kind kBastion{"Bastion", "Microsoft.Network/bastionHosts", "2023-11-01"};
inline constexpr Kind kNetwork{"network", "Microsoft.Network/virtualNetworks", "2023-11-01"};
inline constexpr Kind kGateway{"NAT gateway", "Microsoft.Network/natGateways", "2023-11-01"};
inline constexpr Kind kAddress{"public address", "Microsoft.Network/publicIPAddresses", "2023-11-01"};
inline constexpr Kind kFirewall{"security group", "Microsoft.Network/networkSecurityGroups", "2023-11-01"};
inline constexpr Kind kRole{"role assignment", "Microsoft.Authorization/roleAssignments", "2022-04-01"};

// Those that carry the tag, each before any that it uses.
inline constexpr const Kind* kTaggedKinds[] = {&kMachine, &kBastion, &kDisk,    &kInterface, &kPlacement,
                                               &kNetwork, &kGateway, &kAddress, &kFirewall};

inline constexpr std::string_view kInterfaceSuffix = "-nic";
inline constexpr std::string_view kDiskSuffix = "-disk";
inline constexpr std::string_view kAddressSuffix = "-ip";

struct Resource {
  const Kind* kind = nullptr;
  std::string name;
  std::string body;
};

// Within the subscription. Without a name, that of the list.
std::string path_of(const Blueprint& blueprint, const Kind& kind, std::string_view name = {});
std::string id_of(const Blueprint& blueprint, const Kind& kind, std::string_view name);

inline std::string bastion_name(const Blueprint& blueprint) { return blueprint.name + "-bastion"; }

// All that the machines stand on, in the order in which it can be made.
std::vector<Resource> groundwork(const Blueprint& blueprint, const Roster& roster);

Resource interface_of(const Host& host, const Blueprint& blueprint, const Roster& roster);
Resource machine_of(const Host& host, const Blueprint& blueprint, const Roster& roster,
                    std::string_view public_key);

// A role assignment, which has no tag, and which may be outside the cluster's group.
struct Grant {
  std::string path;
  std::string body;
};
// They let that identity make and delete machines in the group, and read the partitions' own images.
std::vector<Grant> grants_for(std::string_view principal, const Blueprint& blueprint);

// Within the subscription. Nothing for one of the marketplace, or of another subscription.
std::optional<std::string> own_image_path(std::string_view image, const Blueprint& blueprint);

}  // namespace stoker::azure
