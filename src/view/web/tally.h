// What jobs used, by period and by whom. Pure.
#pragma once

#include <map>

#include "view/web/run.h"

namespace stoker::web {

struct Used {
  int jobs = 0;
  int unmetered = 0;     // of them: their energy is not known, or not yet
  double gpu_hours = 0;  // of real GPUs
  double cpu_hours = 0;  // that were held
  Energy energy;
  std::optional<double> grams;

  void add(const Run& run, double share);
  Used& operator+=(const Used& other);
};

enum class Period { Hour, Day, Month };

// The bounds of so many periods of local time, the last of which holds `now`.
std::vector<Time> period_bounds(Period period, int count, Time now);

struct Share {
  Used in_all;
  std::vector<Used> by_period;
};

struct Tally {
  std::vector<Time> bounds;
  std::string Run::*whose = &Run::user;
  std::map<std::string, Share> shares;
  bool has_virtual_gpus = false;
  bool has_shards = false;

  // What it used is spread evenly over its time, and what lies outside the bounds is left out.
  void add(const Run& run);
};

}  // namespace stoker::web
