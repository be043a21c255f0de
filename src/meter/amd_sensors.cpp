#include "base/files.h"
#include "meter/amdgpu.h"
#include "meter/gpu_sensors.h"
#include "meter/sysfs.h"

namespace stoker {
namespace {

// A PCI device: a card, or a die of an MI250.
class AmdDevice {
 public:
  explicit AmdDevice(std::string folder) : folder_(std::move(folder)) {}

  void poll(const SensorClock& clock) {
    const auto busy = number(folder_ + "/gpu_busy_percent");
    const auto metrics = read_sensor_file(folder_ + "/gpu_metrics");
    fault_ = !metrics && exists(folder_ + "/gpu_metrics") ? metrics.error().message : kNoMeter;
    latest_ = parse_gpu_metrics(metrics.value_or(""));
    if (busy) latest_.busy_percent = busy;
    if (latest_.busy_percent) activity_ = static_cast<double>(*latest_.busy_percent);
    // No GPU draws nothing: 0 is how the second die of a module says that it has no meter.
    for (const char* file : {"/power1_input", "/power1_average"}) {
      if (latest_.watts.value_or(0) == 0)
        latest_.watts = static_cast<double>(number(hwmon() + file).value_or(0)) / 1e6;
    }
    if (latest_.watts == 0) latest_.watts.reset();
    at_ = clock.now();
    tally_.add(at_, latest_.joules, latest_.watts);
  }

  // All that is needed of a die without a meter. False where the driver lacks the file.
  bool poll_activity() {
    const auto busy = number(folder_ + "/gpu_busy_percent");
    if (busy) activity_ = static_cast<double>(*busy);
    return busy.has_value();
  }

  // One of `parts` equal parts, as of the last poll.
  GpuReading reading(int parts) {
    const double share = 1.0 / parts;
    const auto cap = scaled(number(hwmon() + "/power1_cap"), share / 1000);
    return {.sample = {.at = std::chrono::floor<Millis>(at_),
                       .utilization_percent = latest_.busy_percent,
                       .memory_bytes = scaled(number(folder_ + "/mem_info_vram_used"), share),
                       .milliwatts = scaled(tally_.watts(), 1000 * share),
                       .millijoules = scaled(tally_.joules(), 1000 * share),
                       .celsius = latest_.celsius ? latest_.celsius : hwmon_celsius(),
                       .guessed_milliseconds = tally_.guessed().count()},
            .total_memory_bytes = scaled(number(folder_ + "/mem_info_vram_total"), share),
            .power_limit_milliwatts = cap > 0 ? cap : std::nullopt};
  }

  const EnergyTally& tally() const { return tally_; }
  Elapsed at() const { return at_; }
  double activity() const { return activity_; }
  std::optional<std::string> fault() const { return tally_.joules() ? std::nullopt : std::optional{fault_}; }

 private:
  static std::optional<std::int64_t> number(const std::string& path) {
    const auto value = read_sensor_number(path);
    return value ? std::optional<std::int64_t>{*value} : std::nullopt;
  }

  const std::string& hwmon() {
    if (hwmon_.empty()) {
      const auto found = numbered_entries(folder_ + "/hwmon", "hwmon");
      hwmon_ = fmt::format("{}/hwmon/hwmon{}", folder_, found.empty() ? 0 : found.front());
    }
    return hwmon_;
  }

  std::optional<std::int64_t> hwmon_celsius() {
    int sensor = 1;
    for (const int other : {2, 3}) {
      if (read_attribute(fmt::format("{}/temp{}_label", hwmon(), other)) == "junction") sensor = other;
    }
    return scaled(number(fmt::format("{}/temp{}_input", hwmon(), sensor)), 1e-3);
  }

  std::string folder_;
  std::string hwmon_;
  AmdReading latest_;
  Elapsed at_{0};
  double activity_ = 0;  // the latest that could be read
  std::string fault_;
  EnergyTally tally_{EnergyTally::Counter::Doubted};
};

// A card, for itself or for those of its partitions that the job has.
class AmdCardSensor final : public Sensor {
 public:
  AmdCardSensor(const AmdGpu& card, std::vector<int> keys, int partitions, SensorClock clock)
      : name_(sensor_name(card.model, card.pci_address)),
        card_(card.folder),
        keys_(std::move(keys)),
        partitions_(partitions),
        clock_(clock) {}

  std::string name() const override { return name_; }
  std::string remedy() const override { return kAmdRemedy; }

  std::optional<std::string> read(Observations& out) override {
    poll();
    GpuReading reading = card_.reading(partitions_);
    for (const int key : keys_) {
      reading.key = key;
      out.emplace_back(reading);
    }
    return card_.fault();
  }

  std::optional<Millis> poll_after() const override {
    return card_.tally().is_integrating() ? std::optional{clock_.polling_gap()} : std::nullopt;
  }
  void poll() override { card_.poll(clock_); }

 private:
  std::string name_;
  AmdDevice card_;
  std::vector<int> keys_;
  int partitions_;
  SensorClock clock_;
};

// Two dies of an MI250 that are neighbours in PCI order. They are one module if only the first has a meter.
class Mi250Sensor final : public Sensor {
 public:
  using Keys = std::array<std::optional<int>, 2>;

  Mi250Sensor(const AmdGpu& first, const AmdGpu& second, Keys keys, SensorClock clock)
      : name_(sensor_name(first.model, first.pci_address)),
        dies_{AmdDevice{first.folder}, AmdDevice{second.folder}},
        keys_(keys),
        clock_(clock) {}

  static SensorRemark unpaired(const std::string& name) {
    return {
        name +
        " is unpaired: its module's other die is not next to it on the PCI bus. A die with a meter is given "
        "its whole module's energy and one without gets none, so ask for both dies."};
  }

  std::string name() const override { return name_; }
  std::string remedy() const override { return kAmdRemedy; }

  std::optional<std::string> read(Observations& out) override {
    dies_[1].poll(clock_);
    if (dies_[1].tally().joules()) is_paired_ = false;
    poll_module();
    for (const int die : {0, 1}) {
      const auto key = keys_[die];
      if (!key) continue;
      GpuReading reading = dies_[die].reading(1);
      reading.key = *key;
      if (is_paired_) {
        const EnergyTally& module = dies_[0].tally();
        if (module.joules()) reading.sample.millijoules = std::llround(split_.joules()[die] * 1000);
        if (const auto watts = module.watts())
          reading.sample.milliwatts = std::llround(split_.watts(*watts)[die] * 1000);
        reading.sample.guessed_milliseconds = module.guessed().count();
        reading.power_limit_milliwatts = dies_[0].reading(2).power_limit_milliwatts;
      }
      out.emplace_back(reading);
    }
    if (is_paired_) return dies_[0].fault();
    out.emplace_back(unpaired(name_));
    return std::nullopt;
  }

  // Even with a counter: the split follows activity.
  std::optional<Millis> poll_after() const override { return clock_.polling_gap(); }

  void poll() override {
    if (!is_paired_ || !dies_[1].poll_activity()) dies_[1].poll(clock_);
    poll_module();
  }

 private:
  void poll_module() {
    dies_[0].poll(clock_);
    if (const auto joules = dies_[0].tally().joules())
      split_.add(dies_[0].at(), *joules, {dies_[0].activity(), dies_[1].activity()});
  }

  std::string name_;
  std::array<AmdDevice, 2> dies_;
  Keys keys_;
  SensorClock clock_;
  ModuleSplit split_;
  bool is_paired_ = true;
};

SensorList find_amd_sensors(const SensorPlan& plan, Observations& out) {
  const std::vector<AmdGpu> gpus = find_amd_gpus(plan.roots.sys);
  const std::vector<AmdGpu> dies = find_mi250_dies(plan.roots.sys);
  const bool is_given = std::holds_alternative<std::vector<Gpu>>(plan.gpus);
  std::vector<NameableGpu> candidates;
  for (const AmdGpu& gpu : gpus)
    candidates.push_back(
        {static_cast<int>(candidates.size()), {gpu.uuid}, gpu.model, is_given || !is_integrated(gpu)});

  struct Card {
    const AmdGpu* gpu = nullptr;
    int partitions = 1;
    std::vector<int> keys;
  };
  std::map<std::string, Card> cards;
  std::map<std::size_t, Mi250Sensor::Keys> modules;  // by their first die
  for (const auto& [key, candidate] : choose(plan, Vendor::Amd, candidates, out)) {
    const AmdGpu& gpu = gpus[candidate];
    const std::size_t die = std::ranges::find(dies, gpu.folder, &AmdGpu::folder) - dies.begin();
    const bool is_die = die < dies.size();
    const bool has_neighbour = (die | 1) < dies.size();
    const AmdGpu& metered = has_neighbour ? dies[die - die % 2] : gpu;
    const int parts = is_die ? 2 : count_partitions(gpu, gpus);
    out.emplace_back(GpuFound{key, gpu.uuid, gpu.model, gpu.pci_address,
                              std::string{base_name(folder_of(metered.folder))}, parts, gpu.render_minor});
    if (has_neighbour) {
      modules[die - die % 2][die % 2] = key;
      continue;
    }
    if (is_die) out.emplace_back(Mi250Sensor::unpaired(sensor_name(gpu.model, gpu.pci_address)));
    cards.try_emplace(gpu.folder, Card{&gpu, is_die ? 1 : parts}).first->second.keys.push_back(key);
  }

  const SensorClock clock{plan.origin, plan.interval};
  SensorList sensors;
  for (const auto& [first, keys] : modules)
    sensors.push_back(std::make_unique<Mi250Sensor>(dies[first], dies[first + 1], keys, clock));
  for (const auto& [folder, card] : cards) {
    sensors.push_back(std::make_unique<AmdCardSensor>(*card.gpu, card.keys, card.partitions, clock));
    if (std::ssize(card.keys) < card.partitions) {
      remark_on(out,
                {fmt::format("{} is split into {} partitions but reports as one, so utilisation and memory "
                             "include other jobs' use of it.",
                             sensors.back()->name(), card.partitions)});
    }
  }
  return sensors;
}

}  // namespace

std::optional<SensorSearch> amd_search(const SensorPlan& plan) {
  if (!may_have(plan, Vendor::Amd)) return std::nullopt;
  if (std::holds_alternative<Environment>(plan.gpus) && !has_amd_gpus(plan.roots.sys)) return std::nullopt;
  return SensorSearch{"AMD's GPU driver", kAmdRemedy,
                      [&plan](Observations& out) { return find_amd_sensors(plan, out); }};
}

}  // namespace stoker
