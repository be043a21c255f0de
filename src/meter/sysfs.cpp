#include "meter/sysfs.h"

#include <array>

#include "base/files.h"
#include "slurm/hostlist.h"

namespace stoker {

std::string read_attribute(const std::string& path) {
  return std::string{trim(read_file(path).value_or(""))};
}

Result<std::string> read_sensor_file(const std::string& path) {
  std::array<char, 4096> page;
  // A file that a program keeps up to date is empty for a moment while it is rewritten.
  for (int attempt = 0; attempt < 5; ++attempt) {
    if (attempt > 0) usleep(2000);
    const Fd file = TRY(open_file(path, O_RDONLY));
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), page.data(), page.size()));
    if (count < 0) return fail_errno("cannot read {}", path);
    if (count > 0) return std::string{page.data(), static_cast<std::size_t>(count)};
  }
  return fail("{} is empty", path);
}

Result<std::uint64_t> read_sensor_number(const std::string& path) {
  const std::string content = TRY(read_sensor_file(path));
  const std::string_view text = trim(content);
  if (const auto number = parse_number<std::uint64_t>(text.substr(0, text.find_first_of(kBlanks))))
    return *number;
  return fail("{} holds no number", path);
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
