// A job's GPUs and CPUs over time. Pure.
#pragma once

#include "view/top/line.h"
#include "view/top/picture.h"

namespace stoker::top {

// The latest readings at the right, each a column between nothing and `full`. The top row comes first.
Strings graph(std::span<const std::optional<double>> readings, double full, int columns, int rows,
              const Look& look);

// A line of headings, then each GPU's use, memory and power, `height` lines tall.
Lines gpu_graphs(std::span<const GpuPulse> gpus, int columns, int height, const Look& look);

// A line for each node, or one for all of them. Nothing once the job has ended.
Lines cpu_graphs(const CloseUp& job, int columns, bool by_node, const Look& look);

}  // namespace stoker::top
