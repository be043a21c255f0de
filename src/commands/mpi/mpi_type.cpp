#include "commands/mpi/mpi_type.h"

#include "commands/mpi/pmix_library.h"

namespace stoker {

Result<MpiType> parse_mpi_type(std::string_view name) {
  constexpr std::string_view kVersioned = "pmix_v";
  if (name.empty() || name == "none") return MpiType::None;
  if (name == "pmi2") return MpiType::Pmi2;
  if (name == "cray_shasta") return MpiType::CrayShasta;
  // Any version will do: a client and the library agree on one between themselves.
  if (name == "pmix" ||
      (name.starts_with(kVersioned) && parse_number<unsigned>(name.substr(kVersioned.size()))))
    return MpiType::Pmix;
  return fail("Invalid MPI type '{}', --mpi=list for acceptable types", name);
}

std::string describe_mpi_types() {
  std::string text = "MPI plugin types are...\n\tnone\n\tpmi2\n";
  if (const auto library = PmixLibrary::load())
    text +=
        fmt::format("\tpmix\nspecific pmix plugin versions available: pmix_v{}\n", library->major_version);
  return text;
}

}  // namespace stoker
