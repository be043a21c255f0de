// The forms of `stoker gpus`.
#pragma once

#include "view/gpu_census.h"

namespace stoker {

struct GpuListing {
  const GpuCensus& census;
  Time now;
  std::optional<int> wanted;  // else vacancies are given for one GPU, and for a whole node's
};

std::string gpus_as_text(const GpuListing& listing);
std::string gpus_as_json(const GpuListing& listing);

}  // namespace stoker
