#include "meter/gpu_sensors.h"
#include "meter/nvml.h"

namespace stoker {
namespace {

std::optional<double> from_milli_if_sound(std::optional<std::int64_t> value) {
  return value && *value >= 0 ? std::optional{static_cast<double>(*value) / 1000} : std::nullopt;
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

  std::string name() const override { return sensor_name(card_.name, card_.pci_address); }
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
                                .throttles = card.throttles,
                                .guessed_milliseconds = tally_.guessed().count()},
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
    tally_.add(at, from_milli_if_sound(reading.millijoules), from_milli_if_sound(reading.milliwatts));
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
  const auto& all = card.instances;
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
    for (const Nvml::Instance& instance : card.instances) {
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

}  // namespace

std::optional<SensorSearch> nvidia_search(const SensorPlan& plan) {
  if (!may_have(plan, Vendor::Nvidia)) return std::nullopt;
  return SensorSearch{"NVIDIA's driver",
                      "See what nvidia-smi says. If it is slow to start, turn on persistence mode.",
                      [&plan](Observations& out) { return find_nvidia_sensors(plan, out); }};
}

}  // namespace stoker
