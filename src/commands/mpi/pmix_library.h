// The few pieces of libpmix's ABI that a server needs, so that building takes none of its headers.
// tests/e2e/mpi/pmix_abi.cc holds them against the real ones.
#pragma once

#include <sys/types.h>

#include <array>

#include "base/result.h"
#include "base/text.h"

namespace stoker {
namespace pmix {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kDoneAtOnce = -157;  // a success for which no callback follows

enum class Type : std::uint16_t { String = 3, Uint16 = 13, Uint32 = 14, Info = 24, Array = 39, Rank = 40 };

inline constexpr std::string_view kServerFolder = "pmix.srvr.tmpdir";
inline constexpr std::string_view kSystemFolder = "pmix.sys.tmpdir";
inline constexpr std::string_view kSessionFolder = "pmix.tmpdir";
inline constexpr std::string_view kJobFolder = "pmix.nsdir";
inline constexpr std::string_view kJobId = "pmix.jobid";
inline constexpr std::string_view kJobSize = "pmix.job.size";
inline constexpr std::string_view kUniverseSize = "pmix.univ.size";
inline constexpr std::string_view kMaxProcesses = "pmix.max.size";
inline constexpr std::string_view kNodeMap = "pmix.nmap";
inline constexpr std::string_view kProcessMap = "pmix.pmap";
inline constexpr std::string_view kProcessData = "pmix.pdata";
inline constexpr std::string_view kRank = "pmix.rank";
inline constexpr std::string_view kApplication = "pmix.appnum";
inline constexpr std::string_view kLocalRank = "pmix.lrank";
inline constexpr std::string_view kNodeRank = "pmix.nrank";
inline constexpr std::string_view kNodeId = "pmix.nodeid";
inline constexpr std::string_view kHostName = "pmix.hname";

struct Proc {
  std::array<char, 256> nspace{};
  std::uint32_t rank = 0;
};

struct Array {
  Type type{};
  std::size_t size = 0;
  const void* items = nullptr;
};

struct Value {
  Type type{};
  union {
    std::array<void*, 3> largest{};
    const char* string;
    std::uint16_t uint16;
    std::uint32_t uint32;
    std::uint64_t uint64;
    const Array* array;
  };
};

struct Info {
  std::array<char, 512> key{};
  std::uint32_t flags = 0;
  Value value;
};

using Callback = void (*)(Status, void* data);

// What the library asks of its host, from a thread of its own. A null entry is a service not offered.
struct Module {
  Status (*client_connected)(const Proc*, void*, Callback, void*) = nullptr;
  Status (*client_finalized)(const Proc*, void*, Callback, void*) = nullptr;
  Status (*abort)(const Proc*, void*, int status, const char* message, Proc*, std::size_t, Callback,
                  void*) = nullptr;
  std::array<void*, 61> others{};  // with room for versions to come
};

}  // namespace pmix

// It stays loaded: its threads and exit handlers make unloading unsafe.
struct PmixLibrary {
  static Result<PmixLibrary> load();

  int major_version = 0;
  const char* (*error_string)(pmix::Status) = nullptr;
  pmix::Status (*server_init)(pmix::Module*, pmix::Info*, std::size_t) = nullptr;
  pmix::Status (*server_finalize)() = nullptr;
  pmix::Status (*generate_regex)(const char* nodes, char** map) = nullptr;
  pmix::Status (*generate_ppn)(const char* ranks, char** map) = nullptr;
  // Without a callback, these two block.
  pmix::Status (*register_nspace)(const char*, int clients, pmix::Info*, std::size_t, pmix::Callback,
                                  void*) = nullptr;
  pmix::Status (*register_client)(const pmix::Proc*, uid_t, gid_t, void*, pmix::Callback, void*) = nullptr;
  pmix::Status (*setup_fork)(const pmix::Proc*, char*** environment) = nullptr;
};

}  // namespace stoker
