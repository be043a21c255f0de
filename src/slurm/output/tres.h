// Slurm's spellings of resources: cpu=8,mem=32G,node=1 and gpu:a100:2(IDX:0-1).
#pragma once

#include "model/resources.h"
#include "slurm/output/style.h"

namespace stoker::output {

enum class Billing { Shown, Omitted };

// In the order of squeue and scontrol. What is zero is left out.
std::string format_tres(const Tres& tres, Billing billing);
// In the order of sacct, which is by name.
std::string format_accounted_tres(const Tres& tres, Billing billing, Units units = {});

// The parts of a request, as gres/gpu:a100:2; empty when not asked for.
std::string tres_per_job(const Resources& resources);
std::string tres_per_node(const Resources& resources);
std::string tres_per_socket(const Resources& resources);
std::string tres_per_task(const Resources& resources);
std::string tres_binding(const Resources& resources);
std::string per_gpu(std::optional<std::int64_t> amount);

// gpu:a100:4,gpu:t4:1.
std::string format_gpus(const Tres& tres);
// gpu:a100:2(IDX:0-1).
std::string format_held_gpus(const NodeShare& share);
// All that a node has, and the part of it in use. Empty when it has nothing.
std::string format_node_gres(const Node& node);
std::string format_used_gres(const Node& node, const NodeStatus& status);
std::string format_drained_gres(const Node& node, const NodeStatus& status);

Tres node_capacity(const Node& node);
Tres node_load(const Node& node, const NodeStatus& status);

}  // namespace stoker::output
