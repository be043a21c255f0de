// What makes a virtual node more than a name: a host name of its own, names that resolve, and no
// way to the machine's real GPUs.
#pragma once

#include <cstdint>

#include "base/fd.h"
#include "base/text.h"

namespace stoker {

// The text of a hosts file that gives each name a loopback address, ahead of the machine's own entries.
std::string virtual_hosts(const Strings& names, std::string_view machine_hosts);

// The device files under `dev` through which CUDA or ROCm reach a GPU.
Strings gpu_device_files(const std::string& dev = "/dev");

// The GpuVariable bits of the vendors that those files belong to.
std::uint8_t variables_reaching(const Strings& device_files);

// Namespaces in which `hosts_file` is /etc/hosts and the `hidden` files are /dev/null: a user namespace,
// unless the caller is privileged enough without, then a mount namespace. One set serves all the
// nodes of a cluster. The error says why the system forbids them.
Result<std::vector<Fd>> make_namespaces(const std::string& hosts_file, const Strings& hidden);

// Runs `build` in a child, so that this process stays where it is.
Result<std::vector<Fd>> namespaces_from_child(const std::function<Result<std::vector<Fd>>()>& build);

// In a task, before it executes. Resets the working folder.
Result<> enter_node(std::span<const Fd> namespaces, const std::string& name);

}  // namespace stoker
