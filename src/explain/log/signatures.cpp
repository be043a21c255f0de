#include "explain/log/signatures.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace stoker::explain {
namespace {

// clang-format off
constexpr auto kSignatures = std::to_array<Signature>({
  // Slurm ends the job.
  {.name = "host-memory", .kind = Kind::Proof,
   .phrases = "oom_kill event|oom-kill event|srun: error: *: Out Of Memory|Exceeded job memory limit|"
              "Exceeded step memory limit|exceeded memory limit|exceeded virtual memory limit|"
              "Memory cgroup out of memory",
   .cause = "{who} ran out of host memory (RAM, not the GPU's), and was killed at the job's memory limit.",
   .fix = "Ask for more with --mem or --mem-per-gpu, or use fewer data loader workers.",
   .rules = "unit", .traits = kLasts},
  {.name = "time-limit", .kind = Kind::Stop,
   .phrases = "DUE TO TIME LIMIT|has exceeded its time limit",
   .cause = "The job reached its time limit, and was cancelled.",
   .fix = "Ask for more with --time, or save checkpoints and resume; --signal=B:USR1@300 gives warning.",
   .rules = "unit no-time-limit signal", .folded = "the time limit, which ended what was left",
   .traits = kLasts},
  {.name = "preempted", .kind = Kind::Stop,
   .phrases = "DUE TO PREEMPTION",
   .cause = "The job was preempted: the scheduler stopped it to make room for one of higher priority.",
   .fix = "Save checkpoints and resume from them, with --requeue and --open-mode=append. Or use a partition "
          "or QOS without preemption.",
   .rules = "signal"},
  {.name = "requeued", .kind = Kind::Stop,
   .phrases = "DUE TO JOB REQUEUE",
   .cause = "The job was stopped from outside and requeued: by preemption, `scontrol requeue` or an "
            "administrator.",
   .fix = "Resume from a checkpoint when it runs again. --open-mode=append keeps the earlier log."},
  {.name = "node-failure", .kind = Kind::Proof,
   .phrases = "DUE TO NODE FAILURE|error: Node failure on",
   .cause = "One of the job's nodes failed, so Slurm cancelled it (node failure). The program is not at "
            "fault.",
   .fix = "Submit it again and resume from a checkpoint; --requeue does that unasked. If it recurs, "
          "--exclude the node and tell the administrators."},
  {.name = "cancelled", .kind = Kind::Stop,
   .phrases = "JOB * CANCELLED AT |Job allocation * has been revoked",
   .cause = "The job was cancelled from outside, with scancel: by you, a tool of yours or an administrator.",
   .fix = "`sacct -X -o state%30 -j JOB` says by whom. Submit it again, and resume from a checkpoint.",
   .unless = "TASK FAILURE|STEP ", .folded = "the job's cancellation", .traits = kLasts},

  // Containers. What enroot says is nested in what pyxis says.
  {.name = "container-registry", .kind = Kind::Cause,
   .phrases = "[ERROR] URL https://registry-1.docker.io/v2/*.*/manifests/*returned error code",
   .cause = "The container image could not be imported, since its name was sent to the default registry, "
            "Docker Hub, and not to its own: {said}",
   .fix = "Write the image as REGISTRY#IMAGE:TAG, with \\# in an #SBATCH line. If the registry is private, "
          "put credentials in ~/.config/enroot/.credentials.",
   .rules = "shell-in-directive"},
  {.name = "container-denied", .kind = Kind::Cause,
   .phrases = "[ERROR] URL *returned error code: 401|[ERROR] URL *returned error code: 403|"
              "FATAL:*unauthorized|FATAL:*requested access to the resource is denied",
   .cause = "The container image could not be imported, since the registry refused access: {said}",
   .fix = "Put credentials for the registry in ~/.config/enroot/.credentials, and check the image's name "
          "(REGISTRY#IMAGE:TAG). Import it once to a .sqsh file, and use that.",
   .rules = "shell-in-directive"},
  {.name = "container", .kind = Kind::Cause,
   .phrases = "error: pyxis:    |[ERROR] URL *returned error code|pyxis: error: |enroot-mount: failed|"
              "enroot-switchroot: failed|nvidia-container-cli: *error|container creation failed|"
              "could not open image",
   .cause = "The container image could not be imported or started: {said}",
   .fix = "Check the image's name and tag (REGISTRY#IMAGE:TAG) or its path, and the mounts. Import it once "
          "on a login node, with `enroot import`, and use the .sqsh file.",
   .unless = "[INFO]|[WARN]|%", .rules = "shell-in-directive"},
  {.name = "container-unsaid", .kind = Kind::Symptom,
   .phrases = "pyxis: failed to import docker image|pyxis: couldn't start container|"
              "pyxis: container start failed|pyxis: child * failed|pyxis: failed to create container",
   .cause = "The container image could not be imported or started, and pyxis does not say why.",
   .fix = "Run `enroot import` on the image to see the error. A .sqsh file's path must begin with / or ./",
   .folded = "Slurm giving up on the container"},

  // Containers of our own runtime, whose errors have a remedy on the next line.
  {.name = "image-disk", .kind = Kind::Cause,
   .phrases = "failed: the disk or the quota of * is full|error: *no place to keep containers",
   .cause = "There was nowhere to write the container's files: {said}",
   .fix = "Free some space (`stoker image prune` empties the cache), or set ENROOT_DATA_PATH and "
          "ENROOT_CACHE_PATH to a larger disk that you may write on."},
  {.name = "image-missing", .kind = Kind::Cause,
   .phrases = "error: cannot read the image:|is not a squashfs image|would be looked for in a registry|"
              " failed: unsquashfs:| failed: skopeo:| failed: umoci:|is no valid image name|"
              "error: there is no password for|which skopeo cannot take",
   .cause = "The container image could not be fetched or unpacked: {said}",
   .fix = "Do as the log's next line says. A .sqsh file's path must begin with / or ./, and `stoker image "
          "import` makes one.",
   .rules = "bad-value shell-in-directive"},
  {.name = "image-name", .kind = Kind::Cause,
   .phrases = "error: there is no container |error: container * is not running on|"
              "error: File already exists: */pyxis_|has no --container-image to make",
   .cause = "The container's name could not be used as asked: {said}",
   .fix = "`stoker image list -f` shows the containers, and which are running. --container-name=N means "
          "pyxis_N, and with --container-image it is made if need be."},
  {.name = "image-setup", .kind = Kind::Cause,
   .phrases = "error: cannot mount .|error: cannot mount /|error: cannot mount a file system|"
              "error: the mount of * has an unknown flag|error: --container-|error: the image's entrypoint|"
              "error: the image's own command|error: cannot join the container| failed: mksquashfs:",
   .cause = "The container could not be set up, or saved, as its options ask: {said}",
   .fix = "Do as the log's next line says, and try it with `srun --container-image=... true`.",
   .rules = "bad-value"},
  {.name = "image-machine", .kind = Kind::Cause,
   .phrases = "error: cannot make a user namespace|error: cannot mount in a user namespace|"
              "error: cannot * /proc/self/*id_map|error: cannot * /proc/self/setgroups|"
              "error: * needs *, which is not on PATH",
   .cause = "This machine lacks something that containers need: {said}",
   .fix = "Install squashfs-tools, skopeo and umoci, and have user namespaces allowed. The log's next lines "
          "say which, and how."},

  // GPUs.
  {.name = "gpu-fault", .kind = Kind::Cause,
   .phrases = "uncorrectable ECC error|ECC_UNCORRECTABLE|ECCUncorrectable|ECCNotCorrectable|"
              "uncorrectable NVLink error|has fallen off the bus|GPU is lost|double bit ECC",
   .cause = "{who} has a faulty GPU. This is a hardware fault, and will recur on that node: {said}",
   .fix = "Submit again with --exclude={node}, and tell the administrators."},
  {.name = "gpu-memory", .kind = Kind::Cause,
   .phrases = "CUDA out of memory|CUDA error: out of memory|HIP out of memory|HIP error: out of memory|"
              "XPU out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory|"
              "Cuda failure*out of memory|CUBLAS_STATUS_ALLOC_FAILED|CUDNN_STATUS_ALLOC_FAILED|"
              "RESOURCE_EXHAUSTED: Out of memory|OOM when allocating tensor|torch.OutOfMemoryError|"
              "cuda.OutOfMemoryError|cuda.memory.OutOfMemoryError|[CUDA]: out of memory",
   .cause = "{who} ran out of GPU memory: {said}",
   .fix = "Use a smaller batch size, mixed precision, activation checkpointing or sharding, or a GPU with "
          "more memory. Asking Slurm for more does not help.",
   .rules = "launcher-per-task visible-devices"},
  {.name = "duplicate-gpu", .kind = Kind::Cause,
   .phrases = "Duplicate GPU detected|Multiple Ranks are using the same GPU",
   .cause = "Two ranks use the same GPU: {said}",
   .fix = "Start one launcher on each node (--ntasks-per-node=1) with no more processes than GPUs, and have "
          "each select its device by local rank: torch.cuda.set_device(LOCAL_RANK).",
   .rules = "launcher-per-task launcher-count gpu-binding visible-devices"},
  {.name = "device-ordinal", .kind = Kind::Cause,
   .phrases = "invalid device ordinal|CUDA_ERROR_INVALID_DEVICE:|hipErrorInvalidDevice\n|Invalid device id|"
              "device >= 0 && device < num_gpus|You requested gpu: *But your machine only has",
   .cause = "{who} asked for a GPU that it cannot see (invalid device ordinal): there are more processes on "
            "the node than visible GPUs.",
   .fix = "Make --nproc_per_node match the GPUs on each node ($SLURM_GPUS_ON_NODE). Use --gpus-per-node: "
          "with --gpus-per-task or --gpu-bind, each task sees only device 0 whatever its local rank.",
   .rules = "launcher-count gpu-binding visible-devices"},
  {.name = "no-amd-gpu", .kind = Kind::Cause,
   .phrases = "No HIP GPUs are available|no ROCm-capable device|hipErrorNoDevice|Unable to open /dev/kfd",
   .cause = "{who} found no GPU: {said}",
   .fix = "Request GPUs with --gpus-per-node or --gres=gpu:N. Leave ROCR_VISIBLE_DEVICES as Slurm sets it, "
          "with no HIP_VISIBLE_DEVICES on top. You must be in the groups video and render.",
   .rules = "no-gpu visible-devices gpu-groups", .traits = kOnlyIfRaised},
  {.name = "no-gpu", .kind = Kind::Cause,
   .phrases = "No CUDA GPUs are available|Found no NVIDIA driver|no CUDA-capable device|CUDA_ERROR_NO_DEVICE|"
              "cudaErrorNoDevice|no GPUs found|No supported gpu backend found|"
              "torch.cuda.is_available() is False|libcuda.so*cannot open shared object",
   .cause = "{who} found no GPU: {said}",
   .fix = "Request GPUs with --gpus-per-node or --gres=gpu:N; a GPU partition alone grants none. Give "
          "apptainer or singularity --nv, and leave CUDA_VISIBLE_DEVICES as Slurm sets it.",
   .rules = "no-gpu visible-devices container-gpus", .traits = kOnlyIfRaised},
  {.name = "no-gpu-listed", .kind = Kind::Waste,
   .phrases = "NVIDIA-SMI has failed|No devices were found",
   .cause = "{who} found no GPU, so a program fails or runs slowly on the CPU: {said}",
   .fix = "Request GPUs with --gpus-per-node or --gres=gpu:N; a GPU partition alone grants none. Give "
          "apptainer or singularity --nv, and leave CUDA_VISIBLE_DEVICES as Slurm sets it.",
   .explains = "exception task-failed error", .rules = "no-gpu visible-devices container-gpus",
   .traits = kLasts},
  {.name = "gpu-generation", .kind = Kind::Cause,
   .phrases = "no kernel image is available|NO_BINARY_FOR_GPU|hipErrorNoBinaryForGpu|invalid device function|"
              "is not compatible with the current PyTorch installation|"
              "compiled with an unsupported toolchain",
   .cause = "The program was built for another GPU generation (architecture, compute capability) than the "
            "job's: {said}",
   .fix = "Request a GPU type that the build supports (--gres=gpu:TYPE:N or --constraint), or install or "
          "rebuild a version for this one."},
  {.name = "gpu-library-version", .kind = Kind::Cause,
   .phrases = "libamd_smi*undefined symbol|librocm*undefined symbol|libamdhip*undefined symbol|"
              "undefined symbol: amdsmi|undefined symbol: rsmi|undefined symbol: hip|undefined symbol: nccl|"
              "undefined symbol: cuda|undefined symbol: __nvJitLink|driver version is insufficient|"
              "NVIDIA driver on your system is too old|Driver/library version mismatch",
   .cause = "The program was built for another ROCm or CUDA version than the one that is loaded, a version "
            "mismatch: {said}",
   .fix = "Load the ROCm or CUDA module that the package was built for, or install the package's version "
          "that matches.",
   .rules = "version-mismatch"},
  {.name = "miopen-cache", .kind = Kind::Cause,
   .phrases = "Internal error while accessing SQLite database|miopenStatusInternalError|"
              "MIOpen*unable to open database|MIOpen*database is locked",
   .cause = "MIOpen could not use its kernel cache, an SQLite database that breaks when it is shared over a "
            "network file system: {said}",
   .fix = "In each task, point MIOPEN_USER_DB_PATH and MIOPEN_CUSTOM_CACHE_DIR at a node-local folder, such "
          "as /tmp/miopen-$SLURM_JOB_ID."},

  // The network.
  {.name = "locked-memory", .kind = Kind::Cause,
   .phrases = "ibv_reg_mr*Cannot allocate memory|ibv_create_*Cannot allocate memory|ibv_reg_mr*failed\n|"
              "ibv_reg_dmabuf_mr*Cannot allocate memory|set max locked memory|RLIMIT_MEMLOCK is",
   .cause = "{who} could not register memory for RDMA, since the locked-memory limit (memlock) is too low: "
            "{said}",
   .fix = "`ulimit -l unlimited` must hold inside the tasks: see `srun bash -c 'ulimit -l'`. Try "
          "--propagate=NONE, or ask the administrators to raise it."},
  {.name = "interface", .kind = Kind::Cause,
   .phrases = "no socket interface found|NET/Socket : no interface found|Unable to find address for:",
   .cause = "NCCL or Gloo found no network interface to use. NCCL_SOCKET_IFNAME or GLOO_SOCKET_IFNAME names "
            "one that this node lacks: {said}",
   .fix = "Unset the variable, or set it to an interface that `srun ip -br address` shows."},
  {.name = "port-in-use", .kind = Kind::Cause,
   .phrases = "server socket has failed to listen|EADDRINUSE|Address already in use",
   .cause = "{who} could not listen, since its port is already in use (address already in use): by another "
            "launcher of this job on the same node, or by another job.",
   .fix = "Start one launcher on each node (--ntasks-per-node=1). Take the port from the job's id, as in "
          "MASTER_PORT=$((10000 + SLURM_JOB_ID % 20000)), or let `stoker launch` choose it.",
   .explains = "rendezvous store-lost", .rules = "launcher-per-task port", .traits = kOnlyIfRaised},
  {.name = "rank-variables", .kind = Kind::Cause,
   .phrases = "environment variable * expected, but not set|KeyError: 'LOCAL_RANK'|KeyError: 'RANK'|"
              "KeyError: 'WORLD_SIZE'|KeyError: 'MASTER_ADDR'",
   .cause = "The ranks could not meet for the rendezvous, since a variable that a launcher sets is missing: "
            "{said}",
   .fix = "Start the program with torchrun or `stoker launch`. Or export MASTER_ADDR and MASTER_PORT, and "
          "set RANK, LOCAL_RANK and WORLD_SIZE in each task.",
   .rules = "rendezvous idle-nodes", .traits = kOftenHandled},
  {.name = "host-name", .kind = Kind::Suspect,
   .phrases = "cannot be retrieved (gai error",
   .cause = "The ranks could not meet for the rendezvous, since its host's name does not resolve: {said}",
   .fix = "MASTER_ADDR must be one node's name, not a list, and every node must resolve it: MASTER_ADDR="
          "$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | head -n1). Try `srun getent hosts NAME`.",
   .explains = "rendezvous store-lost time-limit", .rules = "rendezvous", .traits = kOnlyRepeated},
  {.name = "rendezvous", .kind = Kind::Symptom,
   .phrases = "client socket has timed out|waiting for clients|RendezvousTimeoutError|"
              "Timed out initializing process group|DistStoreError: *timeout|RuntimeError: Socket Timeout|"
              "client socket has failed to connect to any network address|connect() timed out|"
              "Gloo connectFullMesh failed|store->get(*timeout",
   .cause = "The ranks never all met: the rendezvous timed out, since some did not start or could not "
            "connect. {said}",
   .fix = "Start the launcher on every node with srun, each with its own node rank, and with --nnodes as "
          "allocated. MASTER_ADDR must be the first node, under a name that every node resolves.",
   .rules = "idle-nodes early-rank rendezvous launcher-count launcher-per-task endless-wait",
   .folded = "ranks waiting in vain to meet"},
  {.name = "rendezvous-wait", .kind = Kind::Stall,
   .phrases = "Initializing distributed: *MEMBER: |initializing ddp: *MEMBER: |"
              "Waiting in store based barrier",
   .cause = "The ranks never all met: the rendezvous still waited for some that did not start or join. "
            "{said}",
   .fix = "Start the program with srun, with --ntasks-per-node equal to Lightning's devices and --nodes to "
          "its num_nodes, or to the world size that the program expects.",
   .cleared_by = "All distributed processes registered|All DDP processes registered|"
                 "Completed store-based barrier", .rules = "idle-nodes early-rank rendezvous launcher-count",
   .traits = kLastCounts},
  {.name = "fabric-flush", .kind = Kind::Aftermath,
   .phrases = "Got completion*status=5|Got completion*with error 5|Got completion*WR_FLUSH_ERR",
   .cause = "An InfiniBand or RoCE (RDMA) connection had already failed: {said}",
   .fix = "Look for an earlier failure on the peer, with NCCL_DEBUG=WARN.",
   .folded = "RDMA requests being dropped"},
  {.name = "fabric", .kind = Kind::Symptom,
   .phrases = "NET/IB*Got completion|IBV_WC_RETRY_EXC_ERR|Transport retry count exceeded|"
              "ibv_modify_qp failed*timed out",
   .cause = "{who} lost its InfiniBand or RoCE (RDMA) connection, a fault in the network fabric: {said}",
   .fix = "If it fails at the start, check NCCL_IB_GID_INDEX and NCCL_IB_HCA. If it had been running, a link "
          "is bad or the peer died: test the pair of nodes, --exclude them and tell the administrators.",
   .unless_after = "task-failed", .explains = "collective-timeout",
   .folded = "RDMA connections to a dead peer"},
  {.name = "collective-timeout", .kind = Kind::Symptom,
   .phrases = "Watchdog caught collective operation timeout|Timed out waiting *ms for * operation|"
              "failed to pass monitoredBarrier|watchdog got stuck",
   .cause = "A collective operation timed out with no earlier error: a rank is stuck, slow, or in another "
            "collective.",
   .fix = "Find the rank that does not report, and what it was doing (`py-spy dump`): often it evaluates, "
          "saves or loads data alone. Raise the timeout only for work that is known to be slow.",
   .folded = "collectives timing out"},
  {.name = "sockets", .kind = Kind::Waste,
   .phrases = "NET/IB : No device found|NET/IB: No device found|Failed to open libibverbs",
   .cause = "NCCL found no InfiniBand (RDMA) device and fell back to TCP sockets between the nodes, which is "
            "slow.",
   .fix = "If the cluster has RDMA, give the container /dev/infiniband and the rdma-core libraries, and "
          "check NCCL_IB_DISABLE and NCCL_IB_HCA.",
   .cleared_by = "Using network AWS|Using network Libfabric|Using network OFI|Using network UCX",
   .traits = kLasts | kOnlyAcrossNodes},
  {.name = "node-count", .kind = Kind::Fact, .phrases = " nNodes |via NET/Socket"},
  {.name = "local-server", .kind = Kind::Cause,
   .phrases = "host='localhost'*refused|host='127.0.0.1'*refused|host='0.0.0.0'*refused|"
              "Cannot connect to host localhost|Cannot connect to host 127.0.0.1|"
              "connecting to localhost*refused|connecting to 127.0.0.1*refused",
   .cause = "{who} was refused by a server on its own node (localhost), which is not ready yet, has died, or "
            "runs on another node: {said}",
   .fix = "Wait until the server's port answers before the client starts, and read the server's own log. "
          "From other nodes, use the name of the server's node.",
   .unless = "[c10d]", .traits = kOnlyIfRaised},
  {.name = "offline-wait", .kind = Kind::Stall,
   .phrases = "Network error (*entering retry loop|Retrying (Retry(*Network is unreachable",
   .cause = "{who} kept trying to reach the internet, but compute nodes are often offline: {said}",
   .fix = "Download and install on a login node first, and set WANDB_MODE=offline and HF_HUB_OFFLINE=1."},
  {.name = "offline", .kind = Kind::Cause,
   .phrases = "[Errno 101] Network is unreachable|We couldn't connect to|Max retries exceeded with url|"
              "Temporary failure in name resolution|Could not resolve host|urlopen error|"
              "Couldn't reach * on the Hub|Failed to connect to * port 443|LocalEntryNotFoundError|"
              "Run initialization has timed out",
   .cause = "{who} could not reach the internet; compute nodes are often offline: {said}",
   .fix = "Download models and data first, on a login node. Then set HF_HUB_OFFLINE=1 and "
          "WANDB_MODE=offline, or use the site's proxy.",
   .unless = "localhost|127.0.0.1|[c10d]", .explains = "model-files time-limit", .traits = kOnlyIfRaised},
  {.name = "model-files", .kind = Kind::Cause,
   .phrases = "Can't load * If you were trying to load it from|"
              "is not a local folder and is not a valid model",
   .cause = "{who} could not find a model's files, here or on the Hub: {said}",
   .fix = "Check its name or path, and your token. Compute nodes are often offline, so download it first."},
  {.name = "mpi-wire-up", .kind = Kind::Cause,
   .phrases = "OMPI was not built with SLURM|PMI2_Init failed|OPAL ERROR: * in file *pmix|"
              "OPAL ERROR: * in file ext|No PMIx server was reachable|PMIx_Init failed|PMI_Init failed|"
              "PMI server not found|Couldn't find the specified plugin name for mpi/",
   .cause = "MPI could not start, since srun and the MPI library have no PMI in common: {said}",
   .fix = "Use `srun --mpi=pmix` (`srun --mpi=list` shows what there is), or start the program with mpirun.",
   .explains = "mpi-singletons"},
  {.name = "mpi-singletons", .kind = Kind::Waste,
   .phrases = "rank 0 of 1|rank 0 out of 1|process 0 of 1|rank 0/1|rank=0 size=1|rank 0, size 1",
   .cause = "Every task runs alone as rank 0 of 1, since srun and the MPI library have no PMI in common.",
   .fix = "Use `srun --mpi=pmix` (`srun --mpi=list` shows what there is), or start the program with mpirun.",
   .unless = "step|loss|epoch|iter", .traits = kLasts | kOnlyRepeated},

  // Storage and host memory.
  {.name = "nccl-shared-memory", .kind = Kind::Cause,
   .phrases = "Error while creating shared memory segment|failed to extend /dev/shm|"
              "/dev/shm/nccl*No space left on device|NCCL WARN*posix_fallocate failed",
   .cause = "NCCL could not get the shared memory (/dev/shm) through which a node's ranks talk: {said}",
   .fix = "Enlarge /dev/shm (in a container, mount the host's), and look for what else fills it. "
          "NCCL_SHM_DISABLE=1 does without it, more slowly."},
  {.name = "shared-memory", .kind = Kind::Cause,
   .phrases = "Unexpected bus error encountered in worker|is killed by signal: Bus error|"
              "unable to write to file </torch_|/dev/shm*No space left on device|"
              "unable to allocate shared memory",
   .cause = "Shared memory (/dev/shm) is full: {said}",
   .fix = "Enlarge /dev/shm (in a container, mount the host's). If a data loader fills it, use fewer workers "
          "(num_workers) and less prefetch."},
  {.name = "quota", .kind = Kind::Cause,
   .phrases = "Disk quota exceeded|Disc quota exceeded",
   .cause = "{who} could not write, since a disk quota is used up, of bytes or of files: {said}",
   .fix = "Free some space, and move checkpoints and caches (HF_HOME, TORCH_HOME) from the home folder to "
          "scratch."},
  {.name = "disk-full", .kind = Kind::Cause,
   .phrases = "No space left on device|Not enough free disk space",
   .cause = "{who} could not write, since the disk is full or over its quota: {said}",
   .fix = "Free some space, and move checkpoints, TMPDIR and caches (HF_HOME) to scratch."},
  {.name = "checkpoint-write", .kind = Kind::Crash,
   .phrases = "PytorchStreamWriter failed writing|inline_container.cc*unexpected pos",
   .cause = "{who} could not write a checkpoint, most likely since the disk is full or over its quota: "
            "{said}",
   .fix = "Check the free space and your quota there, and save to scratch."},
  {.name = "allocation", .kind = Kind::Cause,
   .phrases = "MemoryError\n|MemoryError: |DefaultCPUAllocator: *memory|std::bad_alloc|"
              "[Errno 12] Cannot allocate memory",
   .cause = "{who} ran out of host memory (RAM, not the GPU's): {said}",
   .fix = "Ask for more with --mem, check `ulimit -v`, or hold less data at once.",
   .rules = "unit"},

  // The environment.
  {.name = "conda", .kind = Kind::Suspect,
   .phrases = "Run 'conda init' before|shell has not been properly configured|conda: command not found|"
              "conda: not found|activate: No such file or directory|EnvironmentNameNotFound|"
              "Could not find conda environment|Shell not initialized",
   .cause = "The conda or virtual environment was not activated, since a job does not start as your login "
            "shell does: {said}",
   .fix = "In the script, before `conda activate`, add: source \"$(conda info "
          "--base)/etc/profile.d/conda.sh\". Check the environment's name and path.",
   .explains = "python-module python-import command library program", .rules = "conda-hook"},
  {.name = "site-module", .kind = Kind::Suspect,
   .phrases = "The following module(s) are unknown|exist but cannot be loaded as requested|"
              "Unable to locate a modulefile|module: command not found|module: not found",
   .cause = "`module load` failed, so the job's environment lacks that software: {said}",
   .fix = "Find the module's name, and what must be loaded before it, with `module spider NAME`. Where "
          "`module` itself is missing, begin the script with #!/bin/bash -l",
   .explains = "python-module python-import command library program"},
  {.name = "python-module", .kind = Kind::Cause,
   .phrases = "ModuleNotFoundError|No module named",
   .cause = "{who} lacks a Python module. The job's environment is not the one that has it installed: {said}",
   .fix = "Activate the environment (conda, venv or `module load`) in the script itself, or install the "
          "package there.",
   .rules = "conda-hook script-folder", .traits = kOnlyIfRaised | kOftenHandled},
  {.name = "library", .kind = Kind::Cause,
   .phrases = "error while loading shared libraries|Error: *cannot open shared object file|"
              "version `GLIBC*not found",
   .cause = "{who} lacks a shared library in the job's environment: {said}",
   .fix = "In the script, load the modules or activate the environment that the program was built with.",
   .traits = kOftenHandled},
  {.name = "python-import", .kind = Kind::Cause,
   .phrases = "ImportError: ",
   .cause = "{who} could not import from a Python package. The job's environment may have another version of "
            "it: {said}",
   .fix = "Activate the environment (conda, venv or `module load`) in the script itself, and compare its "
          "packages' versions with those that the program needs.",
   .rules = "conda-hook", .traits = kOnlyIfRaised | kOftenHandled},
  {.name = "launcher-option", .kind = Kind::Cause,
   .phrases = "Unsupported nproc_per_node value|error: argument --nproc|error: argument --nnodes|"
              "error: argument --num_processes|invalid arithmetic operator",
   .cause = "A count in the script is empty or no number, as SLURM_GPUS_PER_NODE is not with a type in it: "
            "{said}",
   .fix = "Take counts from $SLURM_GPUS_ON_NODE and $SLURM_NNODES.",
   .rules = "not-a-number"},
  {.name = "continuation", .kind = Kind::Suspect,
   .phrases = ": line *: --*: command not found|: line *:  : command not found",
   .cause = "A continued line in the script is broken, so the command ran with half its arguments: {said}",
   .fix = "End the line before it with a backslash, with no blank or comment after that.",
   .explains = "exception", .rules = "continuation"},
  {.name = "assignment", .kind = Kind::Suspect,
   .phrases = ": `=*: not a valid identifier",
   .cause = "A variable was not set, since the shell allows no spaces round the = of an assignment: {said}",
   .fix = "Write NAME=value, and put a value that has spaces in quotes.",
   .rules = "spaced-assignment"},
  {.name = "script-file", .kind = Kind::Cause,
   .phrases = "can't open file *[Errno 2]",
   .cause = "Python started, but the file that it was told to run is not there: {said}",
   .fix = "Check the file's name and its folder. A job starts in the folder that it was submitted from, "
          "wherever its script is, and a container sees only the folders that are mounted.",
   .rules = "script-folder node-local-copy"},
  {.name = "not-executable", .kind = Kind::Cause,
   .phrases = "execve(): *Permission denied",
   .cause = "The program is there, but may not be run: {said}",
   .fix = "Make it executable with chmod +x, or put its interpreter before it, as in `srun bash FILE`."},
  {.name = "program", .kind = Kind::Cause,
   .phrases = "execve(): |there is no program * to run on|bad interpreter",
   .cause = "The program was not found, or cannot be run, in the job's environment: {said}",
   .fix = "Activate its environment or load its module in the script, so that it is on PATH, or give its "
          "full path. The script runs from a copy, so find files through $SLURM_SUBMIT_DIR.",
   .rules = "conda-hook script-folder"},
  {.name = "command", .kind = Kind::Suspect,
   .phrases = ": command not found|: not found\n|: line *: No such file or directory",
   .cause = "A command or file was not found in the job's environment, which is not your login shell's: "
            "{said}",
   .fix = "Load its module or activate its environment in the script, so that it is on PATH. The script runs "
          "from a copy, so find files through $SLURM_SUBMIT_DIR.",
   .rules = "container-srun conda-hook continuation script-folder line-ends node-local-copy"},
  {.name = "step-wait", .kind = Kind::Stall,
   .phrases = "creation temporarily disabled|creation still disabled",
   .cause = "An srun step waited to start, since an earlier step holds the job's resources (step creation "
            "temporarily disabled).",
   .fix = "Give each step its size (--ntasks, --cpus-per-task, --mem, --gpus) with --exact, or add --overlap "
          "to let steps share.",
   .cleared_by = "Step created for", .traits = kLasts},
  {.name = "step-refused", .kind = Kind::Cause,
   .phrases = "Unable to create step for job|Only allocated * nodes asked for|srun: fatal: ",
   .cause = "srun could not start a step: {said}",
   .fix = "A step can have no more tasks, nodes, CPUs, memory or GPUs than the job. Compare srun's options "
          "with the #SBATCH lines.",
   .unless = "already completing", .rules = "step-size conflict late-directive"},
  {.name = "launch-per-task", .kind = Kind::Cause,
   .phrases = "srun has started launch once for each task",
   .cause = "srun started `stoker launch` once for each task. It refused, since each copy would start every "
            "rank.",
   .fix = "Leave srun out; launch calls it.",
   .rules = "launcher-per-task"},

  // Deaths.
  {.name = "killed", .kind = Kind::Crash,
   .phrases = "exitcode: -9|exitcode  : -9|Signal 9 (SIGKILL)|killed by signal: Killed|Killed\n| Killed  |"
              "exit code 137|return code = -9|<Signals.SIGKILL|with signal SIGKILL|ended by signal 9|"
              "exited on signal 9",
   .cause = "{who} was killed (SIGKILL), most likely for running out of host memory (RAM) at the job's "
            "memory limit.",
   .fix = "Compare the peak in `stoker report` with the request. Ask for more with --mem, or use fewer data "
          "loader workers.",
   .unless_after = "teardown", .rules = "unit", .folded = "processes being killed"},
  {.name = "segfault", .kind = Kind::Crash,
   .phrases = "Segmentation fault|exitcode: -11|Signal 11 (SIGSEGV)|with signal SIGSEGV|Illegal instruction|"
              "exitcode: -4|exit code 139",
   .cause = "{who} crashed in native code (segmentation fault or illegal instruction): {said}",
   .fix = "Check that the program was built for these nodes and with the libraries that are loaded.",
   .unless_after = "teardown", .folded = "processes crashing"},
  {.name = "worker-exception", .kind = Kind::Crash,
   .phrases = "Caught * in DataLoader worker|Caught * in replica",
   .cause = "{who} raised {said}",
   .fix = "This is the program's own error. With num_workers=0 its traceback shows.",
   .folded = "a worker's exception being passed on"},
  {.name = "restart", .kind = Kind::Restart,
   .phrases = "attempts left; will restart|stoker: restart * of "},
  {.name = "teardown", .kind = Kind::Aftermath,
   .phrases = "Job step aborted|Terminating StepId|Terminating job step|Force Terminated|"
              "STEP * CANCELLED AT |DUE TO TASK FAILURE|forcefully exiting via|Killing subprocess",
   .cause = "A step was cancelled: from outside with scancel, or since one of its tasks failed. {said}",
   .fix = "If nobody cancelled it, look in the tasks' own logs.",
   .folded = "the step being ended"},
  {.name = "terminated", .kind = Kind::Aftermath,
   .phrases = "closing signal SIG|exitcode: -15|exitcode  : -15|Signal 15 (SIGTERM)|SignalException|"
              "death signal|srun: error: *: Terminated|killed by signal: Terminated|exit code 143|"
              "ended by signal 15",
   .cause = "The processes were told to stop (SIGTERM), by Slurm or their launcher, and the log does not say "
            "why.",
   .fix = "`stoker why JOB` also weighs the job's state: a time limit, preemption or scancel.",
   .folded = "other processes being told to stop"},
  {.name = "exit-127", .kind = Kind::Exit,
   .phrases = "exit code 127|exitcode: 127",
   .cause = "A command was not found in the job's environment, which is not your login shell's: {said}",
   .fix = "Load its module or activate its environment in the script, so that it is on PATH.",
   .rules = "conda-hook continuation script-folder spaced-assignment",
   .folded = "reports of tasks' exits"},
  {.name = "task-failed", .kind = Kind::Exit,
   .phrases = "Exited with exit code|failed (exitcode: |srun: error: *: Aborted|exits with return code|"
              "stoker: * on * exited with status|stoker: * on * was ended by signal|Aborted  |"
              "Aborted (core dumped)|srun: error: *: Bus error|returned a non-zero exit code",
   .unless_after = "peer-lost store-lost teardown", .folded = "reports of tasks' exits"},
  {.name = "peer-lost", .kind = Kind::Aftermath,
   .phrases = "ncclRemoteError|remote process exited|Connection closed by remote peer|"
              "Connection closed by peer|Connection reset by peer|NCCL communicator was aborted|"
              "gloo*Broken pipe|gloo*Read error|gloo*Socket closed",
   .cause = "A peer died or could not be reached, and this log does not say why.",
   .fix = "Look at what that rank, or the host in this line, wrote last. Also look for an out-of-memory kill "
          "or a node failure there.",
   .folded = "ranks losing their peer"},
  {.name = "store-lost", .kind = Kind::Aftermath,
   .phrases = "Failed to recv, got 0 bytes|RendezvousConnectionError|RendezvousClosedError|DistNetworkError|"
              "recvValue failed|sendBytes failed|TCPStore server has shut down",
   .cause = "The node that hosts the rendezvous store exited, or could not be reached: {said}",
   .fix = "Look at the first node's log, and check that MASTER_ADDR names it.",
   .rules = "rendezvous", .folded = "ranks losing the rendezvous store"},
  {.name = "worker-lost", .kind = Kind::Aftermath,
   .phrases = "DataLoader worker *exited unexpectedly|_queue.Empty|BrokenProcessPool|"
              "Pin memory thread exited",
   .cause = "A data loader worker died, most often for lack of host memory or of shared memory (/dev/shm).",
   .fix = "Ask for more with --mem, or use fewer workers. With num_workers=0 the real error shows.",
   .folded = "data loaders losing a worker"},
  {.name = "nccl-category", .kind = Kind::Aftermath,
   .phrases = "ncclInvalidUsage|ncclSystemError|ncclInternalError|ncclUnhandledCudaError|DistBackendError|"
              "NCCL error|detected by watchdog|NCCL operations have failed|taking the entire process down",
   .cause = "NCCL failed, and names only the category: {said}",
   .fix = "Run again with NCCL_DEBUG=WARN. The cause follows `NCCL WARN` or `Last error:`.",
   .folded = "NCCL's general errors"},
  {.name = "launcher-report", .kind = Kind::Aftermath,
   .phrases = "ChildFailedError|Root Cause (first observed|time      : |host      : |rank      : |"
              "exitcode  : |ProcessRaisedException|ProcessExitedException|CalledProcessError*torchrun|"
              "CalledProcessError*python|spank: required plugin|Failed to invoke spank|pyxis: printing|"
              "error: pyxis: |error occurred in MPI_Init",
   .cause = "The launcher reports that a process failed, but that process's own error is not in this log.",
   .fix = "Look in the job's other log, or the ranks' own. With torchrun, put @record on the main function.",
   .folded = "the launcher's summary"},

  // Anything else.
  {.name = "missing-file", .kind = Kind::Cause,
   .phrases = "FileNotFoundError: ",
   .cause = "{who} raised {said}",
   .fix = "Check the path as that node sees it. A job starts in the folder that it was submitted from, and "
          "what the script copies to a node's own disk is on the first node only.",
   .rules = "node-local-copy script-folder missing-folder", .folded = "later exceptions",
   .traits = kOnlyIfRaised | kOftenHandled},
  {.name = "exception", .kind = Kind::Cause,
   .phrases = "Traceback (most recent call last)|what():  |Exception: |Exception ignored|Exception in thread|"
              "During handling of the above",
   .cause = "{who} raised {said}",
   .fix = "This is the program's own error: correct the code or its input. Other errors follow from it.",
   .folded = "later exceptions", .traits = kOftenHandled},
  {.name = "error", .kind = Kind::Error,
   .phrases = "error: |[ERROR]| ERROR |fatal: |fatal error|panicked at|Assertion *failed|NCCL WARN|"
              "No such file or directory|Permission denied|Is a directory|"
              "unbound variable|syntax error|MPI_ABORT was invoked",
   .folded = "other errors"},
});
// clang-format on

}  // namespace

std::span<const Signature> signatures() { return kSignatures; }

const Signature& signature_named(std::string_view name) {
  const auto* found = std::ranges::find(kSignatures, name, &Signature::name);
  assert(found != kSignatures.end());
  return *found;
}

std::string_view noise_phrases() {
  return "NET/Plugin|TUNER/Plugin|PROFILER/Plugin|Unable to find hostfile|Address family not supported|"
         "Unable to register cu|Could not load dynamic library|pip's dependency resolver|no version "
         "information|"
         "Error while loading conda entry point|df: *.triton|from LD_PRELOAD cannot be preloaded|"
         "_is_a_lwp|_get_pss: ";
}

std::string_view warning_phrases() {
  return "warning|[warn] |retrying|will retry|trying again|falling back|fall "
         "back|skipping|ignoring|continuing|"
         "reducing|recovering";
}

}  // namespace stoker::explain
