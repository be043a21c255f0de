// A job's share of the meters that cover a whole machine. The shares of all jobs add up to no more than it.
#pragma once

#include "base/fd.h"
#include "meter/probe.h"
#include "meter/sensors.h"

namespace stoker {

// What the other meters on this machine say that their jobs hold.
struct RivalClaims {
  std::vector<int> on_cpu;  // how many, by the kernel's number of the CPU
  MiB memory = 0;

  bool is_empty() const { return on_cpu.empty() && memory == 0; }
};

// Meters of any user and any engine learn of each other through locks on the folder of the counters, which
// need no privilege or set-up and vanish with their process. Each takes a random stretch of the lock space: a
// byte for each CPU, and further on a byte for each MiB of memory.
class MeterClaim {
 public:
  MeterClaim(const std::string& folder, std::span<const int> cpus);

  void claim_memory(MiB memory);
  RivalClaims rivals() const;

 private:
  void lock(int type, std::int64_t offset, std::int64_t length) const;

  Fd folder_;
  std::int64_t start_ = 0;
  MiB memory_ = 0;
};

// A CPU that several claim is split among them.
double cpus_held(std::span<const int> cpus, const RivalClaims& rivals);

// The CPUs' time over some interval.
struct CpuTimes {
  Elapsed all{0};  // the interval, times the machine's CPUs
  Elapsed idle{0};
  Elapsed job{0};
};

// The job's own CPU time, and the part of the idle time that goes with the fraction of the machine it holds.
double cpu_share(const CpuTimes& times, double held_fraction);

class HostShare {
 public:
  HostShare(const SensorPlan& plan, const std::string& meter_folder);

  // Notes how the machine is being used, for the readings that are taken now.
  void look(const ProcessSample& job);
  // A counter gives no samples until it has moved.
  void apportion(const HostReading& reading, std::vector<RecordingEntry>& entries);

 private:
  struct Moment {
    Steady::time_point at;
    Elapsed idle{0};
    Elapsed job_cpu{0};
    double cpu_fraction = 0;
    double memory_fraction = 0;
    bool has_machine = false;
  };

  struct Account {
    Moment since;
    Millis first_at{0};
    double meter_joules = 0;
    double joules = 0;
    Basis basis = Basis::Measured;  // since the latest sample
  };

  double share_since(const Moment& before, HostEnergySample::Part part) const;

  std::string stat_file_;
  int machine_cpus_ = 1;
  std::int64_t installed_bytes_ = 0;
  bool is_held_ = false;
  std::vector<int> cpus_;
  std::int64_t held_memory_bytes_ = 0;
  MeterClaim claim_;
  Moment now_;
  std::map<HostEnergySample::Part, Account> accounts_;
};

}  // namespace stoker
