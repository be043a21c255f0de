// The values of --mpi and MpiDefault.
#pragma once

#include "base/result.h"

namespace stoker {

enum class MpiType { None, Pmi2, Pmix, CrayShasta };

Result<MpiType> parse_mpi_type(std::string_view name);

// The answer to --mpi=list.
std::string describe_mpi_types();

}  // namespace stoker
