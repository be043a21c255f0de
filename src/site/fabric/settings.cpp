#include "site/fabric/settings.h"

#include <cmath>

namespace stoker::fabric {
namespace {

Failure bad_value(std::string_view flag, std::string_view wanted, std::string_view given) {
  return fail("--{} needs {}, not \"{}\"", flag, wanted, given).exit_code(kExitMisuse);
}

Result<int> whole_number(const CommandLine& line, std::string_view flag, int usual, int least, int most) {
  const auto text = line.value(flag);
  if (!text) return usual;
  const auto number = parse_number(*text);
  if (number && *number >= least && *number <= most) return *number;
  return bad_value(flag, fmt::format("a whole number from {} to {}", least, most), *text);
}

Result<std::int64_t> byte_count(const CommandLine& line, std::string_view flag, std::int64_t usual) {
  constexpr double kMostBytes = 1024.0 * kGibibyte;
  const auto text = line.value(flag);
  if (!text) return usual;
  std::string digits = upper(*text);
  const std::size_t unit = digits.empty() ? std::string::npos : std::string_view{"KMG"}.find(digits.back());
  if (unit != std::string::npos) digits.pop_back();
  const double bytes = parse_number<double>(digits).value_or(-1) * (1 << (10 * (unit + 1)));
  if (bytes >= 1 && bytes <= kMostBytes) return static_cast<std::int64_t>(bytes);
  return bad_value(flag, "a size from 1 to 1024G, such as 512K, 32M or 8G", *text);
}

}  // namespace

Result<Settings> settings_from(const CommandLine& line) {
  constexpr int kMany = 1'000'000;
  Settings settings;
  settings.first_bytes = TRY(byte_count(line, "minbytes", settings.first_bytes));
  settings.last_bytes =
      TRY(byte_count(line, "maxbytes", std::max(settings.last_bytes, settings.first_bytes)));
  if (settings.first_bytes > settings.last_bytes) {
    return fail("the first size, {} bytes, is above the last, {}", settings.first_bytes, settings.last_bytes)
        .advise("-b is the first and -e the last: -b 8 -e 8G.")
        .exit_code(kExitMisuse);
  }
  settings.factor = TRY(whole_number(line, "stepfactor", settings.factor, 2, kMany));
  settings.gpus = TRY(whole_number(line, "ngpus", settings.gpus, 1, 64));
  settings.iterations = TRY(whole_number(line, "iters", settings.iterations, 1, kMany));
  settings.warm_ups = TRY(whole_number(line, "warmup_iters", settings.warm_ups, 0, kMany));
  settings.out_of_place = TRY(whole_number(line, "out_of_place", 1, 0, 1)) == 1;
  const int patience = TRY(whole_number(line, "timeout", settings.patience.count(), 1, 86'400));
  settings.patience = Seconds{patience};
  if (const auto text = line.value("expect")) {
    settings.expected = parse_number<double>(*text);
    if (!(settings.expected > 0) || !std::isfinite(*settings.expected))
      return bad_value("expect", "a bus bandwidth in GB/s, such as 310", *text);
  }
  settings.tcp = line.has("tcp");
  settings.pairs = !line.has("no-pairs");
  settings.json = line.has("json");
  settings.png = line.value("png").value_or("");
  if (line.has("png") && settings.png.empty()) return bad_value("png", "a file's name", "");
  return settings;
}

std::vector<std::int64_t> sizes_of(const Settings& settings, std::int64_t most_bytes) {
  const std::int64_t last = std::clamp<std::int64_t>(most_bytes, 1, settings.last_bytes);
  std::vector<std::int64_t> sizes;
  for (std::int64_t bytes = std::min(settings.first_bytes, last); bytes <= last; bytes *= settings.factor)
    sizes.push_back(bytes - bytes % kElementBytes);
  return sizes;
}

}  // namespace stoker::fabric
