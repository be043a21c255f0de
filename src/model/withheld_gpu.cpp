#include "model/withheld_gpu.h"

#include "base/identity.h"

namespace stoker {
namespace {

std::string describe_processes(std::span<const GpuUser> users) {
  Strings processes;
  for (const GpuUser& user : users) {
    processes.push_back(fmt::format("process {}{}{}", user.pid,
                                    user.program.empty() ? "" : " (" + printable(user.program) + ")",
                                    user.user.empty() ? "" : " of " + printable(user.user)));
  }
  return join(processes, ", ");
}

// The first user is the engine.
std::string describe_other_engine(std::span<const GpuUser> users) {
  const bool has_name = !users.empty() && !users.front().user.empty();
  return fmt::format("it is held by another stoker engine{}{}",
                     has_name ? ", of " + printable(users.front().user) : "",
                     users.size() > 1 ? ", and runs " + describe_processes(users.subspan(1)) : "");
}

std::string trouble_of(const WithheldGpu& gpu) {
  switch (gpu.cause) {
    case WithheldGpu::Cause::Outsiders:
      return "it is in use outside the queue, by " + describe_processes(gpu.users);
    case WithheldGpu::Cause::OtherEngine: return describe_other_engine(gpu.users);
    case WithheldGpu::Cause::Silent: return "it gets no answer from its driver";
    case WithheldGpu::Cause::Lost: break;
  }
  return gpu.fault;
}

}  // namespace

std::string describe_withheld(const WithheldGpu& gpu) {
  const std::string trouble = trouble_of(gpu);
  return trouble.starts_with("it ") ? fmt::format("GPU {}{}", gpu.position, trouble.substr(2)) : trouble;
}

std::string_view way_back(const WithheldGpu& gpu) {
  if (gpu.cause == WithheldGpu::Cause::Outsiders) return "It is handed out once that has ended.";
  if (gpu.cause == WithheldGpu::Cause::OtherEngine)
    return "It is handed out once that engine's job has ended.";
  if (!trouble_of(gpu).starts_with("it "))
    return "It is drained. Look for Xid in dmesg, reset the GPU or reboot, and run `scontrol reconfigure`.";
  return "It is drained until its driver answers for it. See what dmesg says, and reset the GPU or reboot.";
}

void name_gpu_users(std::vector<WithheldGpu>& gpus) {
  for (WithheldGpu& gpu : gpus) {
    for (GpuUser& user : gpu.users) {
      if (user.uid) user.user = user_name(*user.uid);
    }
  }
}

}  // namespace stoker
