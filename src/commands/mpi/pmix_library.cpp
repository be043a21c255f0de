#include "commands/mpi/pmix_library.h"

#include <dlfcn.h>

namespace stoker {
namespace {

template <class Function>
Result<> find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) return fail("libpmix.so.2 has no {}", name);
  return {};
}

// From "OpenPMIx 4.2.2 (PMIx Standard: ...)" or "3.2.3".
int major_of(std::string_view version) {
  const Strings parts = words(version.substr(std::min(version.find_first_of(kDigits), version.size())), ".");
  return parts.empty() ? 0 : parse_number(parts.front()).value_or(0);
}

}  // namespace

Result<PmixLibrary> PmixLibrary::load() {
  // Global, for the sake of its plug-ins.
  void* handle = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL);
  if (handle == nullptr) {
    return fail("{}", dlerror()).advise("Install libpmix2 (pmix on Fedora and its relatives).");
  }
  PmixLibrary library;
  const char* (*version)() = nullptr;
  TRY(find(handle, "PMIx_Get_version", version));
  TRY(find(handle, "PMIx_Error_string", library.error_string));
  TRY(find(handle, "PMIx_server_init", library.server_init));
  TRY(find(handle, "PMIx_server_finalize", library.server_finalize));
  TRY(find(handle, "PMIx_generate_regex", library.generate_regex));
  TRY(find(handle, "PMIx_generate_ppn", library.generate_ppn));
  TRY(find(handle, "PMIx_server_register_nspace", library.register_nspace));
  TRY(find(handle, "PMIx_server_register_client", library.register_client));
  TRY(find(handle, "PMIx_server_setup_fork", library.setup_fork));
  library.major_version = major_of(version());
  return library;
}

}  // namespace stoker
