// A run in the layout of nccl-tests, piece by piece, so that what reads their output reads ours.
#pragma once

#include "site/fabric/run.h"
#include "site/fabric/settings.h"

namespace stoker::fabric {

inline constexpr std::string_view kTcpLabel = "TCP between hosts' memory, not a GPU figure";
inline constexpr std::string_view kTransportLine = "# stoker fabric: all-reduce over ";

std::string table_head(const Run& run, const Settings& settings, std::int64_t last_bytes);
std::string table_row(const Row& row);
std::string table_foot(const Run& run);

}  // namespace stoker::fabric
