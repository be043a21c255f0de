#include "meter/host_sensors.h"

#include <set>

#include "base/files.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

using Part = HostEnergySample::Part;

constexpr auto kLongestGap = 30s;
// More than any package draws.
constexpr double kMostWatts = 2000;

std::string powercap_of(const std::string& sys) { return sys + "/class/powercap"; }
std::string cray_of(const std::string& sys) { return sys + "/cray/pm_counters"; }

std::string cray_counter(const std::string& sys, Part part) {
  return cray_of(sys) + (part == Part::Cpu ? "/cpu_energy" : "/memory_energy");
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

// intel-rapl:P and intel-rapl:P:S, which AMD's CPUs use too. intel-rapl-mmio:P repeats a package.
Strings every_zone(const std::string& sys) {
  Strings zones;
  const auto zones_in = [](const std::string& folder) {
    Strings names = list_folder(folder);
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("intel-rapl:"); });
    return names;
  };
  const Strings listed = zones_in(powercap_of(sys));
  for (const std::string& name : listed) {
    zones.push_back(resolve(powercap_of(sys), name));
    // A package's parts are inside it, and usually linked beside it as well.
    for (const std::string& inner : zones_in(zones.back())) {
      if (!contains(listed, inner)) zones.push_back(fmt::format("{}/{}/{}", powercap_of(sys), name, inner));
    }
  }
  return zones;
}

// Those that cover the part once and no more.
Strings rapl_zones(const std::string& sys, Part part) {
  Strings chosen;
  std::set<std::string> packages;
  for (const std::string& zone : every_zone(sys)) {
    // psys contains the packages, and core and uncore are inside them.
    const std::string name = read_attribute(zone + "/name");
    if (part == Part::Memory ? name != "dram" : !name.starts_with("package-")) continue;
    // The dies of an AMD package, package-N-die-M, all show the package's counter.
    if (part == Part::Cpu && !packages.insert(name.substr(0, name.find("-die-"))).second) continue;
    chosen.push_back(zone);
  }
  return chosen;
}

// The sum of some counters.
class HostSensor final : public Sensor {
 public:
  struct Source {
    std::string file;
    double joules_each = 1;
    std::optional<double> range_joules;
    WrappingCounter counter;
  };

  HostSensor(std::string_view kind, Part part, std::vector<Source> sources, SensorClock clock)
      : name_(fmt::format("The {} energy counter ({})", part == Part::Cpu ? "CPU" : "memory", kind)),
        part_(part),
        sources_(std::move(sources)),
        clock_(clock) {}

  std::string name() const override { return name_; }
  std::string remedy() const override { return "If it happens again, tell the machine's administrator."; }

  std::optional<std::string> read(Observations& out) override {
    if (const auto counted = count(); !counted) return counted.error().message;
    // As in many virtual machines. Nothing is better than a measured 0.
    if (at_ - moved_at_ > 5s) return "it stands still";
    const bool has_gap = std::exchange(has_gap_, false);
    out.emplace_back(HostReading{part_, std::chrono::floor<Millis>(at_), joules_.value_or(0), has_gap});
    if (has_gap) return "it started again from 0, and the energy of that moment is left out";
    return std::nullopt;
  }

  // Often enough that no counter comes full circle unseen.
  std::optional<Millis> poll_after() const override {
    Elapsed gap = kLongestGap;
    for (const Source& source : sources_) {
      if (source.range_joules) gap = std::min(gap, Elapsed{*source.range_joules / kMostWatts});
    }
    return std::max<Millis>(std::chrono::floor<Millis>(gap), 20ms);
  }
  void poll() override { std::ignore = count(); }

 private:
  // All or none, or the sum would cover different times.
  Result<> count() {
    std::vector<double> values;
    for (const Source& source : sources_) {
      const std::uint64_t value = TRY(read_sensor_number(source.file));
      values.push_back(static_cast<double>(value) * source.joules_each);
    }
    at_ = clock_.now();
    double joules = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (!sources_[i].counter.add(at_, values[i], sources_[i].range_joules)) has_gap_ = true;
      joules += sources_[i].counter.joules();
    }
    if (std::exchange(joules_, joules) != joules) moved_at_ = at_;
    return {};
  }

  std::string name_;
  Part part_;
  std::vector<Source> sources_;
  SensorClock clock_;
  std::optional<double> joules_;
  Elapsed at_{0};
  Elapsed moved_at_{0};
  bool has_gap_ = false;
};

SensorList find_host_sensors(const SensorPlan& plan) {
  const SensorClock clock{plan.origin, plan.interval};
  SensorList sensors;
  for (const Part part : {Part::Cpu, Part::Memory}) {
    if (const std::string file = cray_counter(plan.roots.sys, part); is_readable(file)) {
      sensors.push_back(
          std::make_unique<HostSensor>("Cray", part, std::vector{HostSensor::Source{file}}, clock));
      continue;
    }
    std::vector<HostSensor::Source> sources;
    for (const std::string& zone : rapl_zones(plan.roots.sys, part)) {
      const auto range = static_cast<double>(read_sensor_number(zone + "/max_energy_range_uj").value_or(0));
      sources.push_back({zone + "/energy_uj", 1e-6, range > 0 ? std::optional{range / 1e6} : std::nullopt});
    }
    if (std::ranges::any_of(sources, is_readable, &HostSensor::Source::file))
      sensors.push_back(std::make_unique<HostSensor>("RAPL", part, std::move(sources), clock));
  }
  return sensors;
}

}  // namespace

HostMeters find_host_meters(const SensorPlan& plan) {
  const std::string& sys = plan.roots.sys;
  const Strings zones = every_zone(sys);
  HostMeters meters;
  if (is_readable(cray_counter(sys, Part::Cpu)) || is_readable(cray_counter(sys, Part::Memory))) {
    meters.folder = cray_of(sys);
  } else if (std::ranges::any_of(zones,
                                 [](const std::string& zone) { return is_readable(zone + "/energy_uj"); })) {
    meters.folder = powercap_of(sys);
  } else {
    if (!zones.empty() && exists(zones.front() + "/energy_uj")) {
      meters.note =
          "Only root may read this machine's CPU energy counters (RAPL), as is usual. For a measurement, ask "
          "its administrator for read access to /sys/class/powercap/intel-rapl:*/energy_uj.";
    }
    return meters;
  }
  meters.search = {"The machine's energy meter", "If it happens again, tell the machine's administrator.",
                   [&plan](Observations&) { return find_host_sensors(plan); }};
  return meters;
}

}  // namespace stoker
