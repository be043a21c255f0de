#include "meter/sysfs.h"

#include "base/files.h"
#include "slurm/hostlist.h"

namespace stoker {

std::string read_attribute(const std::string& path) {
  return std::string{trim(read_file(path).value_or(""))};
}

std::vector<int> read_cpu_list(const std::string& path) {
  std::vector<int> cpus;
  for (const std::string& number : expand_hostlist("[" + read_attribute(path) + "]").value_or(Strings{})) {
    if (const auto cpu = parse_number(number)) cpus.push_back(*cpu);
  }
  return cpus;
}

std::string_view labelled(std::string_view text, std::string_view label) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return trim(line.substr(label.size()));
  }
  return {};
}

std::vector<int> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<int> numbers;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_number(name.substr(prefix.size()))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace stoker
