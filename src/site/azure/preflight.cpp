#include "site/azure/preflight.h"

#include <fnmatch.h>

#include <set>

#include "base/encoding.h"
#include "base/files.h"
#include "base/json.h"
#include "site/azure/parcel.h"
#include "slurm/slurm_keys.h"

namespace stoker::azure {
namespace {

using Level = Assurance::Level;

// Their archives have Slurm 21.08 or older.
constexpr std::string_view kOldSystems = "1804 18_04 18.04 2004 20_04 2204 22_04";

std::string terms_path(const Purchase& purchase) {
  return fmt::format(
      "/providers/Microsoft.MarketplaceOrdering/offerTypes/virtualmachine/publishers/{}/offers/{}/plans/{}"
      "/agreements/current?api-version=2021-01-01",
      url_encoded(purchase.publisher), url_encoded(purchase.product), url_encoded(purchase.plan));
}

std::string capability(const Json& sku, std::string_view name) {
  for (const Json& one : items_of(sku, "capabilities")) {
    if (text_of(one, "name") == name) return lower(text_of(one, "value"));
  }
  return "";
}

// Quotas and sizes spell a family with and without spaces.
std::string quota_key(std::string_view name) { return lower(join(words(name), "")); }

CloudSize size_in(const Json& sku) {
  const std::string name = text_of(sku, "name");
  if (auto known = find_cloud_size(name)) return *std::move(known);
  const auto number = [&](std::string_view key) { return parse_number(capability(sku, key)); };
  const int gpus = number("GPUs").value_or(0);
  return {name,
          number("vCPUsAvailable").value_or(number("vCPUs").value_or(1)),
          number("vCPUsPerCore").value_or(1),
          parse_number<double>(capability(sku, "MemoryGB")).value_or(1),
          {"", gpus > 1 ? fmt::format("/dev/nvidia[0-{}]", gpus - 1) : "/dev/nvidia0", gpus},
          capability(sku, "RdmaEnabled") == "true"};
}

bool permits(const Json& permissions, const std::string& action) {
  const auto matches = [&](const Json& pattern) {
    return fnmatch(text_of(pattern, "").c_str(), action.c_str(), FNM_CASEFOLD) == 0;
  };
  return std::ranges::any_of(permissions, [&](const Json& role) {
    return std::ranges::any_of(items_of(role, "actions"), matches) &&
           std::ranges::none_of(items_of(role, "notActions"), matches);
  });
}

class Inspector {
 public:
  Inspector(Cloud& cloud, Terms terms) : cloud_(cloud), blueprint_(cloud.blueprint), terms_(terms) {}

  Result<Preflight> inspect() {
    found_.has_group = TRY(cloud_.estate.find(kGroup, blueprint_.group)).has_value();
    found_.holdings = TRY(cloud_.estate.list(kTaggedKinds));
    check_keys();
    check_slurm_settings();
    check_machines();
    TRY(check_sizes());
    TRY(check_quotas());
    std::set<std::string> images{blueprint_.image};
    for (const Pool& pool : blueprint_.pools) images.insert(pool.image);
    for (const std::string& image : images) TRY(check_image(image));
    TRY(check_permissions());
    return std::move(found_);
  }

 private:
  struct Billing {
    std::string family;
    int cpus = 0;
  };

  void say(Level level, std::string subject, std::string finding, std::string fix = {}) {
    found_.assurances.push_back(
        {level, std::move(subject), std::move(finding), level == Level::Ok ? "" : std::move(fix)});
  }

  void check_keys() {
    const auto files =
        parcel_files(blueprint_, cloud_.roster, "", [](const std::string& path) { return read_file(path); });
    if (!files) say(Level::Error, "users", files.error().message, files.error().advice);
  }

  // Slurm does not start with a key that it does not know.
  void check_slurm_settings() {
    for (const std::string& setting : blueprint_.slurm_settings) {
      const auto strange = check_slurm_keys(setting, "SlurmSetting");
      if (!strange) say(Level::Error, "settings", strange.error().message, strange.error().advice);
      for (const std::string& key : strange.value_or(Strings{})) {
        say(Level::Warning, "settings", fmt::format("SlurmSetting: stoker knows of no {} in slurm.conf", key),
            "Look for it in `man slurm.conf` of the image's release.");
      }
    }
  }

  void check_machines() {
    for (const Holding& machine : found_.holdings) {
      if (machine.kind != &kMachine) continue;
      const std::optional<Host> host = blueprint_.find_host(machine.name);
      if (host && equal_ignoring_case(host->size, machine.size)) continue;
      if (blueprint_.is_head(machine.name)) {
        say(Level::Warning, "machines", fmt::format("{} stays a {}", machine.name, machine.size),
            "Resize it in Azure's portal.");
      } else if (contains(cloud_.roster.hosts, machine.name)) {
        say(Level::Error, "machines",
            fmt::format("{} is up, and stoker.conf no longer has it as a {}", machine.name, machine.size),
            "First: stoker cloud suspend --node-list " + machine.name);
      }
    }
  }

  void check_size(const Json& sku) {
    const CloudSize size = size_in(sku);
    const std::string key = lower(size.name);
    for (const Json& restriction : items_of(sku, "restrictions")) {
      if (text_of(restriction, "type") != "Location") continue;
      return say(Level::Error, "size",
                 fmt::format("{} is closed to this subscription in {} ({})", size.name, blueprint_.region,
                             text_of(restriction, "reasonCode")),
                 "Ask Azure's support for it, or choose another region.");
    }
    found_.sizes[key] = size;
    billing_[key] = {quota_key(text_of(sku, "family")),
                     parse_number(capability(sku, "vCPUs")).value_or(size.cpus)};
    if (capability(sku, "AcceleratedNetworkingEnabled") == "true") found_.accelerated_sizes.push_back(key);
    say(Level::Ok, "size",
        fmt::format("{}: {} vCPUs, {:.0f} GiB, {}{}", size.name, size.cpus, size.memory_gib,
                    counted(size.gpus.count, "GPU"), size.has_infiniband ? ", InfiniBand" : ""));
    if (size.gpus.count > 0 && size.gpus.type.empty()) {
      say(Level::Warning, "size", fmt::format("stoker takes the GPUs of {} to be NVIDIA's", size.name),
          "If they are not, mend gres.conf and run `stoker cloud scale`.");
    }
    for (const Pool& pool : blueprint_.pools) {
      if (lower(pool.size) == key && pool.is_mpi && !size.has_infiniband) {
        say(Level::Error, "size",
            fmt::format("the partition {} is for MPI, and {} has no InfiniBand", pool.name, size.name),
            "Choose a size with an r in its name, or drop Mpi=yes.");
      }
    }
  }

  Result<> check_sizes() {
    const Json skus =
        TRY(cloud_.azure.list("/providers/Microsoft.Compute/skus?api-version=2021-07-01&$filter=" +
                              url_encoded(fmt::format("location eq '{}'", blueprint_.region))));
    Strings offered;
    std::map<std::string, const Json*> by_name;
    for (const Json& sku : skus) {
      if (text_of(sku, "resourceType") == "virtualMachines")
        by_name[lower(offered.emplace_back(text_of(sku, "name")))] = &sku;
    }
    if (offered.empty()) {
      return fail("Azure offers no machines in \"{}\"", blueprint_.region)
          .advise("Check AzureRegion: `az account list-locations --output table` has the names.");
    }
    std::set<std::string> seen;
    for (const Host& host : blueprint_.hosts()) {
      if (!seen.insert(lower(host.size)).second) continue;
      if (const auto sku = by_name.find(lower(host.size)); sku != by_name.end()) {
        check_size(*sku->second);
        continue;
      }
      const auto meant = find_cloud_size(host.size) ? std::nullopt : nearest(host.size, offered);
      say(Level::Error, "size", fmt::format("{} has no {}", blueprint_.region, host.size),
          meant ? fmt::format("Did you mean {}?", *meant) : "Choose another size or region.");
    }
    return {};
  }

  Result<> check_quotas() {
    // In vCPUs: for the two heads, for the first node of the largest partition, and for everything.
    struct Need {
      int heads = 0;
      int first_node = 0;
      int all = 0;
    };
    std::map<std::string, Need> needs;
    for (const Host& host : blueprint_.hosts()) {
      const auto billing = billing_.find(lower(host.size));
      if (billing == billing_.end() || found_.has(kMachine, host.name)) continue;
      const auto& [family, cpus] = billing->second;
      const bool is_spot = host.pool != nullptr && host.pool->is_spot;
      for (const std::string& quota : is_spot ? Strings{"lowprioritycores"} : Strings{family, "cores"}) {
        Need& need = needs[quota];
        need.all += cpus;
        if (host.pool == nullptr) need.heads += cpus;
        // Running nodes may have the quota for now, and that must not stop a `scale`.
        if (host.pool != nullptr && !cloud_.roster.was_ready)
          need.first_node = std::max(need.first_node, cpus);
      }
    }
    const Json usages =
        TRY(cloud_.azure.list(fmt::format("/providers/Microsoft.Compute/locations/{}/usages?api-version={}",
                                          blueprint_.region, kMachine.version)));
    for (const auto& [quota, need] : needs) {
      std::string name = quota;
      int free = 0;
      for (const Json& usage : usages) {
        if (quota_key(text_of(usage, "name.value")) != quota) continue;
        name = text_of(usage, "name.localizedValue");
        free = parse_number(text_of(usage, "limit")).value_or(0) -
               parse_number(text_of(usage, "currentValue")).value_or(0);
      }
      say(free < need.heads + need.first_node ? Level::Error
          : free < need.all                   ? Level::Warning
                                              : Level::Ok,
          "quota", fmt::format("{}: {} free, and the whole cluster takes {} more", name, free, need.all),
          fmt::format("Ask for {} more in {}, under Quotas in Azure's portal.", need.all - free,
                      blueprint_.region));
    }
    return {};
  }

  Result<> check_own_image(const std::string& image) {
    constexpr std::string_view kGalleryVersion = "2023-07-03";
    const bool is_in_gallery = lower(image).find("/galleries/") != std::string::npos;
    const auto path = own_image_path(image, blueprint_);
    const std::string query =
        fmt::format("?api-version={}", is_in_gallery ? kGalleryVersion : kMachine.version);
    const bool is_there = path && !TRY(cloud_.azure.find(*path + query)).is_null();
    say(is_there ? Level::Ok : Level::Error, "image",
        is_there ? image + " is your own, and is checked when it boots" : "this subscription has no " + image,
        "Check the id. An image of another subscription must be copied into this one.");
    return {};
  }

  Result<> check_image(const std::string& image) {
    if (image.starts_with('/')) return check_own_image(image);
    const Strings urn = words(image, ":");
    const auto is_in_sku = [&](const std::string& system) {
      return urn[2].find(system) != std::string::npos;
    };
    if (std::ranges::any_of(words(kOldSystems), is_in_sku)) {
      say(Level::Error, "image", image + " installs a Slurm older than 22.05",
          "Use its release for Ubuntu 24.04, such as microsoft-dsvm:ubuntu-hpc:2404-rocm:latest.");
      return {};
    }
    const std::string versions = fmt::format(
        "/providers/Microsoft.Compute/locations/{}/publishers/{}/artifacttypes/vmimage/offers/{}/skus/{}/"
        "versions",
        blueprint_.region, urn[0], urn[1], urn[2]);
    std::string version = urn[3];
    if (equal_ignoring_case(version, "latest")) {
      const Json newest = TRY(cloud_.azure.find(
          fmt::format("{}?api-version={}&$top=1&$orderby=name%20desc", versions, kMachine.version)));
      if (!items_of(newest, "").empty()) version = url_encoded(text_of(newest.front(), "name"));
    }
    const Json details =
        TRY(cloud_.azure.find(fmt::format("{}/{}?api-version={}", versions, version, kMachine.version)));
    say(details.is_null() ? Level::Error : Level::Ok, "image",
        details.is_null() ? fmt::format("{} has no image {}", blueprint_.region, image) : image,
        fmt::format("`az vm image list --all --publisher {} --output table` lists those that there are.",
                    urn[0]));
    const Json& plan = part_of(details, "properties.plan");
    if (plan.is_null()) return {};

    const Purchase& purchase = found_.purchases.emplace_back(
        Purchase{image, text_of(plan, "publisher"), text_of(plan, "product"), text_of(plan, "name")});
    const Json terms = TRY(cloud_.azure.find(terms_path(purchase)));
    const bool is_accepted = text_of(terms, "properties.accepted") == "true";
    if (!is_accepted) found_.unaccepted.push_back(purchase);
    say(is_accepted || terms_ == Terms::WillBeAccepted ? Level::Ok : Level::Error, "terms",
        fmt::format("those of {} are {}accepted", image, is_accepted ? "" : "not yet "),
        fmt::format("Read {}, then: stoker cloud up --accept-terms",
                    text_of(terms, "properties.licenseTextLink")));
    return {};
  }

  Result<> check_permissions() {
    const std::string scope = found_.has_group ? "/resourceGroups/" + blueprint_.group : "";
    const Json permissions = TRY(cloud_.azure.list(fmt::format(
        "{}/providers/Microsoft.Authorization/permissions?api-version={}", scope, kRole.version)));
    Strings needed{fmt::format("{}/write", kRole.type)};
    if (!found_.has_group) needed.emplace_back("Microsoft.Resources/subscriptions/resourceGroups/write");
    for (const Kind* kind : kTaggedKinds) {
      if (kind != &kBastion || blueprint_.has_bastion) needed.push_back(fmt::format("{}/write", kind->type));
    }
    std::erase_if(needed, [&](const std::string& action) { return permits(permissions, action); });
    say(needed.empty() ? Level::Ok : Level::Error, "permissions",
        needed.empty() ? "you may make all of it" : "you lack " + join(needed, ", "),
        fmt::format(
            "Ask to be Owner of the {}. A Contributor cannot give the scheduler its role.",
            found_.has_group ? "resource group" : "subscription, or of a resource group made for you"));
    return {};
  }

  Cloud& cloud_;
  const Blueprint& blueprint_;
  Terms terms_;
  Preflight found_;
  std::map<std::string, Billing> billing_;
};

}  // namespace

bool Preflight::has(const Kind& kind, std::string_view name) const {
  return std::ranges::any_of(holdings,
                             [&](const Holding& one) { return one.kind == &kind && one.name == name; });
}

Result<Preflight> preflight(Cloud& cloud, Terms terms) { return Inspector{cloud, terms}.inspect(); }

Result<> accept_terms(ResourceManager& azure, const Purchase& purchase) {
  Json terms = TRY(azure.find(terms_path(purchase)));
  if (!part_of(terms, "properties").is_object()) return fail("Azure has no terms for {}", purchase.image);
  terms["properties"]["accepted"] = true;
  return azure.put(terms_path(purchase), json_text(terms));
}

}  // namespace stoker::azure
