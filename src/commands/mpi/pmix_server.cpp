#include "commands/mpi/pmix_server.h"

#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/files.h"

namespace stoker {
namespace {

using pmix::Info;
using pmix::Proc;
using pmix::Status;
using pmix::Type;

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
template <class T>
using Malloced = std::unique_ptr<T, Free>;

// The library's calls carry nothing of ours.
PmixServer::Listener the_listener = nullptr;

template <RankEvent::Kind Kind>
Status on_client(const Proc* client, void*, pmix::Callback, void*) {
  the_listener({Kind, static_cast<int>(client->rank)});
  return pmix::kDoneAtOnce;
}

// The caller gets no answer, and waits to be killed with the rest.
Status on_abort(const Proc* client, void*, int code, const char* message, Proc*, std::size_t, pmix::Callback,
                void*) {
  const std::string_view text = message != nullptr ? message : "";
  // Open MPI's word for no message.
  the_listener({RankEvent::Kind::Aborted, static_cast<int>(client->rank), code,
                std::string{text == "N/A" ? "" : text}});
  return pmix::kSuccess;
}

Info entry(std::string_view key, Type type) {
  Info info;
  key.copy(info.key.data(), info.key.size() - 1);
  info.value.type = type;
  return info;
}

// These two borrow their values.
Info text(std::string_view key, const char* value) {
  Info info = entry(key, Type::String);
  info.value.string = value;
  return info;
}

Info array(std::string_view key, const pmix::Array& value) {
  Info info = entry(key, Type::Array);
  info.value.array = &value;
  return info;
}

Info number(std::string_view key, std::size_t value, Type type = Type::Uint32) {
  Info info = entry(key, type);
  if (type == Type::Uint16) {
    info.value.uint16 = static_cast<std::uint16_t>(value);
  } else {
    info.value.uint32 = static_cast<std::uint32_t>(value);
  }
  return info;
}

}  // namespace

PmixServer::~PmixServer() {
  if (is_running_) library_.server_finalize();
}

Result<> PmixServer::start(Listener listener) {
  the_listener = listener;
  // The stores in shared memory give every client the server's own node.
  setenv("PMIX_MCA_gds", "hash", 1);
  // The library surveys the hardware, and must not wake the GPUs to do it.
  setenv("HWLOC_PLUGINS_PATH", folder_.c_str(), 1);
  pmix::Module module{.client_connected = on_client<RankEvent::Kind::Joined>,
                      .client_finalized = on_client<RankEvent::Kind::Finalized>,
                      .abort = on_abort};
  std::array settings{text(pmix::kServerFolder, folder_.c_str()), text(pmix::kSystemFolder, folder_.c_str())};
  TRY(check(library_.server_init(&module, settings.data(), settings.size()), "PMIx_server_init"));
  is_running_ = true;
  return describe_world();
}

Result<> PmixServer::describe_world() const {
  struct RankData {
    std::array<Info, 6> entries;
    pmix::Array array;
  };
  std::vector<RankData> ranks(world_.size());
  std::vector<std::vector<int>> ranks_on(world_.nodes.size());
  for (int rank = 0; rank < world_.size(); ++rank) {
    const int node = world_.node_of_rank[rank];
    RankData& data = ranks[rank];
    data.entries = {number(pmix::kRank, rank, Type::Rank),
                    number(pmix::kApplication, 0),
                    number(pmix::kLocalRank, ranks_on[node].size(), Type::Uint16),
                    number(pmix::kNodeRank, ranks_on[node].size(), Type::Uint16),
                    number(pmix::kNodeId, node),
                    text(pmix::kHostName, world_.nodes[node].c_str())};
    data.array = {Type::Info, data.entries.size(), data.entries.data()};
    ranks_on[node].push_back(rank);
  }
  Strings lists;
  for (const std::vector<int>& on_node : ranks_on) lists.push_back(join(on_node, ","));

  char* map = nullptr;
  TRY(check(library_.generate_regex(join(world_.nodes, ",").c_str(), &map), "PMIx_generate_regex"));
  const Malloced<char> node_map{map};
  TRY(check(library_.generate_ppn(join(lists, ";").c_str(), &map), "PMIx_generate_ppn"));
  const Malloced<char> process_map{map};

  std::vector<Info> job{
      text(pmix::kJobId, world_.name.c_str()),     number(pmix::kJobSize, ranks.size()),
      number(pmix::kUniverseSize, ranks.size()),   number(pmix::kMaxProcesses, ranks.size()),
      text(pmix::kSessionFolder, folder_.c_str()), text(pmix::kJobFolder, folder_.c_str()),
      text(pmix::kNodeMap, node_map.get()),        text(pmix::kProcessMap, process_map.get())};
  for (const RankData& data : ranks) job.push_back(array(pmix::kProcessData, data.array));
  return check(
      library_.register_nspace(world_.name.c_str(), world_.size(), job.data(), job.size(), nullptr, nullptr),
      "PMIx_server_register_nspace");
}

Result<Environment> PmixServer::admit(int rank) const {
  Proc client{.rank = static_cast<std::uint32_t>(rank)};
  world_.name.copy(client.nspace.data(), client.nspace.size() - 1);
  TRY(check(library_.register_client(&client, world_.ranks_are_root ? 0 : geteuid(),
                                     world_.ranks_are_root ? 0 : getegid(), nullptr, nullptr, nullptr),
            "PMIx_server_register_client"));
  char** entries = nullptr;
  TRY(check(library_.setup_fork(&client, &entries), "PMIx_server_setup_fork"));
  const Malloced<char*> list{entries};
  Environment variables;
  for (; *entries != nullptr; ++entries) variables.entries.emplace_back(Malloced<char>{*entries}.get());
  variables.set("PMIX_HOSTNAME", world_.nodes[world_.node_of_rank[rank]]);
  // Open MPI names its shared memory by host name, which virtual nodes may lack, and leaves it when killed.
  const std::string node_folder = fmt::format("{}/node{}", folder_, world_.node_of_rank[rank]);
  TRY(make_folders(node_folder));
  for (const char* component : {"btl_vader", "btl_sm", "osc_sm", "osc_rdma"})
    variables.set(fmt::format("OMPI_MCA_{}_backing_directory", component), node_folder);
  return variables;
}

Result<> PmixServer::check(Status status, std::string_view call) const {
  if (status == pmix::kSuccess || status == pmix::kDoneAtOnce) return {};
  return fail("{} gave {}", call, library_.error_string(status));
}

}  // namespace stoker
