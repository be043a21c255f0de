#include "site/setup/infiniband.h"

#include "base/files.h"
#include "meter/sysfs.h"

namespace stoker {

std::vector<InfinibandPort> read_infiniband_ports(const std::string& sys) {
  std::vector<InfinibandPort> ports;
  for (const std::string& adapter : list_folder(sys + "/class/infiniband")) {
    const std::string folder = fmt::format("{}/class/infiniband/{}/ports", sys, adapter);
    for (const int number : numbered_entries(folder, "")) {
      const auto attribute = [&](std::string_view name) {
        return read_attribute(fmt::format("{}/{}/{}", folder, number, name));
      };
      if (attribute("link_layer") != "InfiniBand") continue;
      // "4: ACTIVE" and "400 Gb/sec (4X NDR)"
      ports.push_back({fmt::format("{}:{}", adapter, number),
                       std::string{trim(cut(attribute("state"), ':').after.value_or("unknown"))},
                       parse_number<double>(cut(attribute("rate"), ' ').before).value_or(0)});
    }
  }
  return ports;
}

int count_active(std::span<const InfinibandPort> ports) {
  return static_cast<int>(std::ranges::count_if(ports, &InfinibandPort::is_active));
}

}  // namespace stoker
