#include "slurm/declared_node.h"

#include <set>

namespace stoker {
namespace {

// Derives the first of sockets, cores and threads that is unsaid from CPUs. The others default to 1.
Result<> lay_out_cpus(const NodeDeclaration& declared, Node& node) {
  std::int64_t sockets = std::int64_t{declared.boards} * declared.sockets_per_board.value_or(1);
  std::int64_t cores = declared.cores_per_socket.value_or(1);
  std::int64_t threads = declared.threads_per_core.value_or(1);
  if (sockets > kMaxCpusPerNode || sockets * cores * threads > kMaxCpusPerNode) {
    return fail("{}: a node may have at most {} CPUs", declared.place, kMaxCpusPerNode)
        .advise("Lower Boards, Sockets, CoresPerSocket or ThreadsPerCore.");
  }
  const std::int64_t product = sockets * cores * threads;
  const std::int64_t cpus = declared.cpus.value_or(product);
  if (cpus % product == 0 && !declared.sockets_per_board) {
    sockets *= cpus / product;
  } else if (cpus % product == 0 && !declared.cores_per_socket) {
    cores = cpus / product;
  } else if (cpus % product == 0 && !declared.threads_per_core) {
    threads = cpus / product;
  } else if (cpus == sockets * cores) {
    threads = 1;  // the site counts a whole core as one CPU
  } else if (cpus == sockets) {
    cores = threads = 1;
  } else if (cpus != product) {
    return fail("{}: CPUs={} does not fit {} x {} x {}", declared.place, cpus, counted(sockets, "socket"),
                counted(cores, "core"), counted(threads, "thread"))
        .advise("Write CPUs={}, or correct Sockets, CoresPerSocket and ThreadsPerCore.", product);
  }
  node.cpus = static_cast<int>(cpus);
  node.sockets = static_cast<int>(sockets);
  node.cores_per_socket = static_cast<int>(cores);
  node.threads_per_core = static_cast<int>(threads);
  return {};
}

// Takes off the cores of CpuSpecList, or the last CoreSpecCount.
Result<> reserve_cores(const NodeDeclaration& declared, Node& node) {
  const int cores = node.cpus / node.threads_per_core;
  std::set<int> reserved;
  for (const int cpu : declared.reserved_cpus) reserved.insert(cpu / node.threads_per_core);
  for (int i = 1; i <= declared.reserved_core_count; ++i) reserved.insert(cores - i);
  if (reserved.empty()) return {};
  const int left = cores - static_cast<int>(reserved.size());
  if (left < 1 || *reserved.rbegin() >= cores) {
    return fail("{}: {} has too few cores ({}) for those that are reserved", declared.place, node.name, cores)
        .advise("Lower CoreSpecCount, or shorten CpuSpecList.");
  }
  std::vector<int> kept;
  for (int cpu = 0; cpu < std::ssize(node.kernel_cpus); ++cpu) {
    if (!reserved.contains(cpu / node.threads_per_core)) kept.push_back(node.kernel_cpus[cpu]);
  }
  node.kernel_cpus = std::move(kept);
  node.cpus = left * node.threads_per_core;
  if (left % node.sockets != 0) node.sockets = 1;
  node.cores_per_socket = left / node.sockets;
  return {};
}

std::string down_reason(const NodeDeclaration& declared) {
  if (declared.state == "UNKNOWN" || declared.state == "IDLE" || declared.state == "CLOUD") return {};
  return declared.reason.empty() ? fmt::format("State={} in slurm.conf", declared.state) : declared.reason;
}

// All but the GPUs and the reserved cores.
Result<Node> bare_node(const NodeDeclaration& declared) {
  Node node{.name = declared.name,
            .memory = declared.memory.value_or(1) - declared.reserved_memory,
            .tmp_disk = declared.tmp_disk.value_or(0),
            .weight = declared.weight,
            .features = declared.features.value_or(Strings{}),
            .other_gres = declared.gres.others,
            .down_reason = down_reason(declared)};
  if (node.memory < 1) {
    return fail("{}: {} has no memory left for jobs", declared.place, node.name)
        .advise("Give a RealMemory above {}.", declared.reserved_memory > 0 ? "its MemSpecLimit" : "0");
  }
  TRY(lay_out_cpus(declared, node));
  return node;
}

Gpu virtual_gpu(const DeclaredGpu& declared, int visible_index) {
  return {.type = declared.type,
          .variables = declared.variables.value_or(kEveryGpuVariable),
          .visible_index = visible_index,
          .shards = declared.shards};
}

// Fills in as much of the machine's layout as agrees with what is said.
void borrow_cpu_layout(NodeDeclaration& declared, const Node& machine) {
  if (!declared.cpus) {
    const int machine_cores = machine.sockets * machine.cores_per_socket;
    if (!declared.sockets_per_board)
      declared.sockets_per_board = std::max(1, machine.sockets / declared.boards);
    if (!declared.cores_per_socket) {
      declared.cores_per_socket = std::max(1, machine_cores / declared.boards / *declared.sockets_per_board);
    }
    if (!declared.threads_per_core) declared.threads_per_core = machine.threads_per_core;
    return;
  }
  const std::int64_t said_cores = std::int64_t{declared.boards} * declared.sockets_per_board.value_or(1) *
                                  declared.cores_per_socket.value_or(1);
  const bool cores_are_said = declared.sockets_per_board && declared.cores_per_socket;
  if (!declared.threads_per_core && !cores_are_said &&
      *declared.cpus % (said_cores * machine.threads_per_core) == 0) {
    declared.threads_per_core = machine.threads_per_core;
  }
  if (declared.sockets_per_board || declared.cores_per_socket) return;
  const int cores_per_board = *declared.cpus / declared.threads_per_core.value_or(1) / declared.boards;
  const bool fills_sockets = cores_per_board % machine.cores_per_socket == 0;
  declared.sockets_per_board = fills_sockets ? std::max(1, cores_per_board / machine.cores_per_socket) : 1;
}

// A node with fewer threads per core than the machine gets separate cores while they last. One with more
// CPUs than the machine goes round them again.
std::vector<int> choose_kernel_cpus(const Node& node, const Node& machine) {
  const int available = static_cast<int>(machine.kernel_cpus.size());
  const int threads = machine.threads_per_core;
  std::vector<int> chosen;
  for (int cpu = 0; cpu < node.cpus && available >= threads; ++cpu) {
    int position = cpu % available;
    if (node.threads_per_core < threads) {
      const int core = cpu / node.threads_per_core;
      const int round = core / (available / threads);
      const int thread = round * node.threads_per_core + cpu % node.threads_per_core;
      position = core % (available / threads) * threads + thread % threads;
    }
    chosen.push_back(machine.kernel_cpus[position]);
  }
  return chosen;
}

bool is_gpu_device(std::string_view file) {
  const std::string_view stem = file.substr(0, file.find_last_not_of(kDigits) + 1);
  return stem == "/dev/nvidia" || stem == "/dev/dri/renderD";
}

// Pairs by device file, then by type, then in order. A GPU whose device file this machine lacks takes no
// other's place: the one that the configuration leaves out may be driving the screen.
std::vector<Gpu> match_gpus(std::span<const DeclaredGpu> declared, std::span<const Gpu> detected,
                            std::span<const std::string> files) {
  std::vector<const Gpu*> partners(declared.size());
  bool needs_type = false;
  const auto pair_where = [&](const auto& suits) {
    for (std::size_t i = 0; i < declared.size(); ++i) {
      for (std::size_t j = 0; j < detected.size() && partners[i] == nullptr; ++j) {
        const bool can_compare_files =
            j < files.size() && !files[j].empty() && is_gpu_device(declared[i].file);
        const bool fits = can_compare_files ? files[j] == declared[i].file : suits(declared[i], detected[j]);
        if (needs_type && !equal_ignoring_case(declared[i].type, detected[j].type)) continue;
        if (fits && !contains(partners, &detected[j])) partners[i] = &detected[j];
      }
    }
  };
  // The MIG instances of a card have its file.
  needs_type = true;
  pair_where([](auto&, auto&) { return false; });
  needs_type = false;
  pair_where([](auto&, auto&) { return false; });
  pair_where([](auto& wanted, auto& found) { return equal_ignoring_case(wanted.type, found.type); });
  pair_where([](auto&, auto&) { return true; });

  // A virtual GPU's number must not lead a job to a real one.
  int spare_index = 0;
  for (const Gpu& gpu : detected) spare_index = std::max(spare_index, gpu.visible_index + 1);
  std::vector<Gpu> gpus;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    Gpu& gpu =
        gpus.emplace_back(partners[i] != nullptr ? *partners[i] : virtual_gpu(declared[i], spare_index++));
    if (!declared[i].type.empty()) gpu.type = declared[i].type;
    gpu.shards = declared[i].shards;
    gpu.variables = declared[i].variables.value_or(gpu.variables);
    if (!declared[i].file.empty() && (gpu.is_virtual || !is_gpu_device(declared[i].file)))
      gpu.file = declared[i].file;
  }
  return gpus;
}

}  // namespace

Result<Node> virtual_node(const NodeDeclaration& declared) {
  Node node = TRY(bare_node(declared));
  TRY(reserve_cores(declared, node));
  // As in Slurm, gres.conf alone gives a node no GPU.
  if (declared.gres.gpus.empty()) return node;
  for (const DeclaredGpu& gpu : declared.gpus) {
    node.gpus.push_back(virtual_gpu(gpu, static_cast<int>(node.gpus.size())));
  }
  return node;
}

Result<Node> real_node(NodeDeclaration declared, const Node& machine,
                       std::span<const std::string> gpu_files) {
  if (!declared.memory) declared.memory = machine.memory;
  if (!declared.tmp_disk) declared.tmp_disk = machine.tmp_disk;
  if (!declared.features) declared.features = machine.features;
  borrow_cpu_layout(declared, machine);
  Node node = TRY(bare_node(declared));
  node.is_virtual = false;
  node.kernel_cpus = choose_kernel_cpus(node, machine);
  TRY(reserve_cores(declared, node));
  const bool says_gpus = !declared.gres.gpus.empty() || !declared.gpus.empty();
  node.gpus = says_gpus ? match_gpus(declared.gpus, machine.gpus, gpu_files) : machine.gpus;
  node.lost_gpus = machine.lost_gpus;
  if (!says_gpus) {
    std::vector<DeclaredGpu> found;
    for (const Gpu& gpu : node.gpus) found.push_back({gpu.type});
    for (const Gres& typed : declared.gres.shards)
      deal_evenly(static_cast<int>(typed.count), typed.name, found);
    for (std::size_t i = 0; i < found.size(); ++i) node.gpus[i].shards = found[i].shards;
  }
  std::set<std::pair<std::string_view, int>> kinds;
  for (const Gpu& gpu : node.gpus) kinds.emplace(gpu.type, gpu.shards);
  if (kinds.size() > kMaxGpuTypesPerNode) {
    return fail("{}: a node may have at most {} kinds of GPU, by type and number of shards", declared.place,
                kMaxGpuTypesPerNode)
        .advise("Give every GPU the same number.");
  }
  return node;
}

}  // namespace stoker
