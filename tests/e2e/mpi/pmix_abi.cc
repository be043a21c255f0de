// Compiles only if stoker's declarations agree with libpmix's headers.
#include <pmix_server.h>

#include <cstddef>

#include "commands/mpi/pmix_library.h"

using namespace stoker::pmix;

static_assert(sizeof(Status) == sizeof(pmix_status_t) && kSuccess == PMIX_SUCCESS);
static_assert(kDoneAtOnce == PMIX_OPERATION_SUCCEEDED);

static_assert(sizeof(Type) == sizeof(pmix_data_type_t));
static_assert(Type::String == Type{PMIX_STRING} && Type::Rank == Type{PMIX_PROC_RANK});
static_assert(Type::Uint16 == Type{PMIX_UINT16} && Type::Uint32 == Type{PMIX_UINT32});
static_assert(Type::Info == Type{PMIX_INFO} && Type::Array == Type{PMIX_DATA_ARRAY});

static_assert(kServerFolder == PMIX_SERVER_TMPDIR && kSystemFolder == PMIX_SYSTEM_TMPDIR);
static_assert(kSessionFolder == PMIX_TMPDIR && kJobFolder == PMIX_NSDIR && kJobId == PMIX_JOBID);
static_assert(kJobSize == PMIX_JOB_SIZE && kUniverseSize == PMIX_UNIV_SIZE &&
              kMaxProcesses == PMIX_MAX_PROCS);
static_assert(kNodeMap == PMIX_NODE_MAP && kProcessMap == PMIX_PROC_MAP && kProcessData == PMIX_PROC_DATA);
static_assert(kRank == PMIX_RANK && kLocalRank == PMIX_LOCAL_RANK && kNodeRank == PMIX_NODE_RANK);
static_assert(kApplication == PMIX_APPNUM && kNodeId == PMIX_NODEID && kHostName == PMIX_HOSTNAME);

static_assert(sizeof(Proc) == sizeof(pmix_proc_t) && offsetof(Proc, rank) == offsetof(pmix_proc_t, rank));
static_assert(sizeof(Array) == sizeof(pmix_data_array_t));
static_assert(offsetof(Array, size) == offsetof(pmix_data_array_t, size));
static_assert(offsetof(Array, items) == offsetof(pmix_data_array_t, array));
static_assert(sizeof(Value) == sizeof(pmix_value_t) &&
              offsetof(Value, string) == offsetof(pmix_value_t, data));
static_assert(sizeof(Info) == sizeof(pmix_info_t) && offsetof(Info, value) == offsetof(pmix_info_t, value));
static_assert(offsetof(Info, flags) == offsetof(pmix_info_t, flags));

static_assert(sizeof(Module) >= sizeof(pmix_server_module_t));
static_assert(offsetof(Module, client_connected) == offsetof(pmix_server_module_t, client_connected));
static_assert(offsetof(Module, client_finalized) == offsetof(pmix_server_module_t, client_finalized));
static_assert(offsetof(Module, abort) == offsetof(pmix_server_module_t, abort));
