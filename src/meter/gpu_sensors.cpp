#include "meter/gpu_sensors.h"

#include <cmath>

#include "base/files.h"
#include "meter/amdgpu.h"
#include "meter/nvml.h"
#include "meter/sysfs.h"
#include "meter/visible_gpus.h"

namespace stoker {
namespace {

constexpr const char* kNvidiaRemedy = "See what nvidia-smi says, and look for Xid in dmesg.";
constexpr const char* kAmdRemedy = "See what amd-smi says, and look for amdgpu in dmesg.";
constexpr const char* kNoMeter = "it reports neither energy nor power";

template <class T>
std::optional<std::int64_t> scaled(std::optional<T> value, double factor) {
  return value ? std::optional<std::int64_t>{std::llround(static_cast<double>(*value) * factor)}
               : std::nullopt;
}

std::optional<double> from_milli(std::optional<std::int64_t> value) {
  return value && *value >= 0 ? std::optional{static_cast<double>(*value) / 1000} : std::nullopt;
}

std::string name_of(std::string_view model, std::string_view pci_address) {
  return fmt::format("The {}{}{}", model.empty() ? "GPU" : model, pci_address.empty() ? "" : " at ",
                     pci_address);
}

void remark_on(Observations& out, const Strings& notes) {
  for (const std::string& note : notes) out.emplace_back(SensorRemark{note});
}

// Which of a vendor's GPUs the job has, and under which key.
struct HeldSensor {
  int key = 0;
  std::size_t candidate = 0;
};

enum class Vendor { Nvidia, Amd };

bool is_made_by(const Gpu& gpu, Vendor vendor) {
  // gres.conf can change the variables. NVIDIA's UUIDs have five groups, and AMD's one.
  const bool is_amd = gpu.uuid.empty()
                          ? gpu.variables == kRocrVariable || gpu.model.starts_with("AMD")
                          : std::ranges::count(gpu.uuid, '-') == 1 && gpu.variables != kCudaVariable;
  return !gpu.is_virtual && is_amd == (vendor == Vendor::Amd);
}

bool may_have(const SensorPlan& plan, Vendor vendor) {
  if (const auto* environment = std::get_if<Environment>(&plan.gpus))
    return vendor == Vendor::Amd ? may_see_amd(*environment) : may_see_nvidia(*environment);
  return std::ranges::any_of(std::get<std::vector<Gpu>>(plan.gpus),
                             [&](const Gpu& gpu) { return is_made_by(gpu, vendor); });
}

// The UUID decides. The index only tells apart partitions, which share one, and GPUs that have none.
std::optional<std::size_t> find_given(const Gpu& gpu, std::span<const NameableGpu> candidates) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const bool has_uuid = contains(candidates[i].ids, gpu.uuid);
    if (has_uuid && candidates[i].index == gpu.visible_index) return i;
    if (has_uuid && !gpu.uuid.empty() && !found) found = i;
  }
  return found;
}

std::vector<HeldSensor> choose(const SensorPlan& plan, Vendor vendor, std::span<const NameableGpu> candidates,
                               Observations& out) {
  std::vector<HeldSensor> held;
  if (const auto* environment = std::get_if<Environment>(&plan.gpus)) {
    const bool is_amd = vendor == Vendor::Amd;
    const VisibleGpus visible = (is_amd ? visible_to_rocm : visible_to_cuda)(*environment, candidates);
    for (const std::size_t candidate : visible.chosen)
      held.push_back({static_cast<int>(held.size()) + (is_amd ? kMaxGpusPerNode : 0), candidate});
    remark_on(out, visible.notes);
    return held;
  }
  const auto& given = std::get<std::vector<Gpu>>(plan.gpus);
  for (int key = 0; key < std::ssize(given); ++key) {
    if (!is_made_by(given[key], vendor)) continue;
    if (const auto candidate = find_given(given[key], candidates)) {
      held.push_back({key, *candidate});
    } else {
      remark_on(out,
                {fmt::format("GPU {} ({}) is no longer listed by its driver, so it has no readings. {}", key,
                             given[key].model, vendor == Vendor::Amd ? kAmdRemedy : kNvidiaRemedy)});
    }
  }
  return held;
}

// A card, for itself or for those of its MIG instances that the job has.
class NvidiaSensor final : public Sensor {
 public:
  struct Part {
    int key = 0;
    void* instance = nullptr;
    double share = 1;
  };

  NvidiaSensor(std::shared_ptr<const Nvml> nvml, const Nvml::Device& card, std::vector<Part> parts,
               SensorClock clock)
      : nvml_(std::move(nvml)), card_(card), parts_(std::move(parts)), clock_(clock) {}

  std::string name() const override { return name_of(card_.name, card_.pci_address); }
  std::string remedy() const override { return kNvidiaRemedy; }

  std::optional<std::string> read(Observations& out) override {
    const Nvml::Reading card = nvml_->read(card_);
    const Millis at = count(card);
    for (const Part& part : parts_) {
      const bool is_whole = part.instance == nullptr;
      const auto memory = is_whole ? card.memory : nvml_->memory(part.instance);
      out.emplace_back(
          GpuReading{.key = part.key,
                     .sample = {.at = at,
                                .utilization_percent = is_whole ? card.utilization_percent : std::nullopt,
                                .memory_bytes = memory ? std::optional{memory->used} : std::nullopt,
                                .milliwatts = scaled(tally_.watts(), 1000 * part.share),
                                .millijoules = scaled(tally_.joules(), 1000 * part.share),
                                .celsius = card.celsius,
                                .throttles = card.throttles},
                     .total_memory_bytes = memory ? std::optional{memory->total} : std::nullopt,
                     .power_limit_milliwatts = scaled(card.limit_milliwatts, part.share)});
    }
    return card.fault || tally_.joules() || card.millijoules ? card.fault : kNoMeter;
  }

  std::optional<Millis> poll_after() const override {
    return tally_.is_integrating() ? std::optional{clock_.polling_gap()} : std::nullopt;
  }
  void poll() override { count(nvml_->read_meter(card_)); }

 private:
  Millis count(const Nvml::Reading& reading) {
    const Elapsed at = clock_.now();
    tally_.add(at, from_milli(reading.millijoules), from_milli(reading.milliwatts));
    return std::chrono::floor<Millis>(at);
  }

  std::shared_ptr<const Nvml> nvml_;
  const Nvml::Device& card_;
  std::vector<Part> parts_;
  SensorClock clock_;
  EnergyTally tally_{EnergyTally::Counter::Trusted};
};

struct MigShare {
  double share = 0;
  int parts = 0;
};

// By memory. Instances that a device cgroup hides, or that were never made, count as one more part.
MigShare share_of(const Nvml& nvml, const Nvml::Device& card, const Nvml::Instance& instance) {
  const auto all = nvml.instances(card);
  const int count = std::max(1, static_cast<int>(all.size()));
  double seen = 0;
  for (const Nvml::Instance& one : all) seen += static_cast<double>(one.memory_bytes.value_or(0));
  if (!instance.memory_bytes || seen <= 0) return {1.0 / count, std::max(count, 2)};

  // Only root may ask a split card for its memory, but most have it in their name.
  double whole = static_cast<double>(nvml.memory(card.handle).value_or(Nvml::Memory{}).total);
  for (const std::string& word : words(card.name, " -")) {
    if (whole == 0 && word.ends_with("GB")) whole = parse_number(cut(word, 'G').before).value_or(0) * 0x1p30;
  }
  // Seven instances, which is all there can be, have a little over four fifths of the memory.
  const bool is_all = seen > 0.8 * whole;
  return {static_cast<double>(*instance.memory_bytes) / (is_all ? seen : whole),
          is_all && whole > 0 ? count : count + 1};
}

SensorList find_nvidia_sensors(const SensorPlan& plan, Observations& out) {
  const auto nvml = std::make_shared<const Nvml>();
  const bool is_given = std::holds_alternative<std::vector<Gpu>>(plan.gpus);
  std::vector<NameableGpu> candidates;
  std::vector<std::pair<const Nvml::Device*, std::optional<Nvml::Instance>>> targets;
  for (const Nvml::Device& card : nvml->devices()) {
    candidates.push_back({is_given ? card.index : card.cuda_index, {card.uuid}, card.name});
    targets.emplace_back(&card, std::nullopt);
    for (const Nvml::Instance& instance : nvml->instances(card)) {
      candidates.push_back({.ids = {instance.uuid, instance.old_id}, .is_default = false});
      targets.emplace_back(&card, instance);
    }
  }

  const std::vector<HeldSensor> held = choose(plan, Vendor::Nvidia, candidates, out);
  // A broken GPU is the job's business only if it may be one of its own.
  const auto* environment = std::get_if<Environment>(&plan.gpus);
  if (held.empty() || !out.empty() || (environment != nullptr && !environment->get("CUDA_VISIBLE_DEVICES")))
    remark_on(out, nvml->warnings());

  std::map<const Nvml::Device*, std::vector<NvidiaSensor::Part>> parts;
  for (const auto& [key, candidate] : held) {
    const auto& [card, instance] = targets[candidate];
    GpuFound found{key, card->uuid, card->name, card->pci_address, card->uuid};
    NvidiaSensor::Part part{key};
    if (instance) {
      const MigShare mig = share_of(*nvml, *card, *instance);
      found.uuid = instance->uuid;
      if (!instance->name.empty()) found.model = instance->name;
      found.meter_parts = mig.parts;
      part = {key, instance->handle, mig.share};
    }
    out.emplace_back(found);
    parts[card].push_back(part);
  }
  SensorList sensors;
  for (auto& [card, own] : parts) {
    sensors.push_back(
        std::make_unique<NvidiaSensor>(nvml, *card, std::move(own), SensorClock{plan.origin, plan.interval}));
  }
  return sensors;
}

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
                       .celsius = latest_.celsius ? latest_.celsius : hwmon_celsius()},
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
      : name_(name_of(card.model, card.pci_address)),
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
      : name_(name_of(first.model, first.pci_address)),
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
                              std::string{base_name(folder_of(metered.folder))}, parts});
    if (has_neighbour) {
      modules[die - die % 2][die % 2] = key;
      continue;
    }
    if (is_die) out.emplace_back(Mi250Sensor::unpaired(name_of(gpu.model, gpu.pci_address)));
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

std::optional<SensorSearch> nvidia_search(const SensorPlan& plan) {
  if (!may_have(plan, Vendor::Nvidia)) return std::nullopt;
  return SensorSearch{"NVIDIA's driver",
                      "See what nvidia-smi says. If it is slow to start, turn on persistence mode.",
                      [&plan](Observations& out) { return find_nvidia_sensors(plan, out); }};
}

std::optional<SensorSearch> amd_search(const SensorPlan& plan) {
  if (!may_have(plan, Vendor::Amd)) return std::nullopt;
  if (std::holds_alternative<Environment>(plan.gpus) && !has_amd_gpus(plan.roots.sys)) return std::nullopt;
  return SensorSearch{"AMD's GPU driver", kAmdRemedy,
                      [&plan](Observations& out) { return find_amd_sensors(plan, out); }};
}

}  // namespace stoker
