// A job's GPUs and CPUs over time. Pure.
#pragma once

#include "view/top/line.h"
#include "view/top/picture.h"

namespace stoker::top {

// The latest readings at the right, each a column between nothing and `full`. The top row comes first.
Strings graph(std::span<const std::optional<double>> readings, double full, int columns, int rows,
              const Look& look);

// Where the graphs of a page lie, so that those of GPUs and of CPUs line up.
struct GraphPlan {
  int name_cells = 0;
  int cells = 0;   // of one graph
  int height = 1;  // of one GPU: a line with its figures in it, or more with the figures on top
  bool by_node = false;
};

// The GPUs are as tall as fits in `rows`. With `by_node`, each node's CPUs have a line.
GraphPlan plan_graphs(const CloseUp& job, int columns, int rows, bool by_node);

// A line of headings, then each GPU's use, memory and power.
Lines gpu_graphs(const CloseUp& job, const GraphPlan& plan, const Look& look);

// Nothing once the job has ended.
Lines cpu_graphs(const CloseUp& job, const GraphPlan& plan, const Look& look);

}  // namespace stoker::top
