#include "container/step_containers.h"

#include "base/process.h"
#include "base/socket.h"
#include "container/mount.h"

namespace stoker::container {
namespace {

constexpr std::size_t kSeatWords = 5;

// As the store takes it. For pyxis, only what begins like a path is a file.
Result<std::string> locate_image(const std::string& image) {
  if (image.starts_with('/') || image.starts_with('.') || has_scheme(image)) return image;
  if (image.ends_with(".sqsh") || image.ends_with(".squashfs") || image.starts_with('~')) {
    return fail(
               "--container-image={} would be looked for in a registry, since it does not begin with / or a "
               "dot",
               image)
        .advise("For the file, write {}.", image.starts_with('~') ? "$HOME" + image.substr(1) : "./" + image);
  }
  return "docker://" + image;
}

Result<std::string> named_rootfs(const ContainerRequest& request, const ImageStore& store) {
  using Mode = ContainerRequest::Mode;
  const std::string name = "pyxis_" + request.name;
  if (!request.image.empty() && request.mode != Mode::Exec &&
      (!store.has(name) || request.mode == Mode::Create))
    TRY(store.create(name, TRY(locate_image(request.image)),
                     request.mode == Mode::Create ? IfTaken::Refuse : IfTaken::Keep));
  if (store.has(name)) return store.rootfs(name);
  Failure failure = fail("there is no container {} in {}, and no --container-image to make it from", name,
                         store.settings().data);
  if (request.name.starts_with("pyxis_") && store.has(request.name))
    return std::move(failure).advise("pyxis_ is put before the name: write --container-name={}.",
                                     request.name.substr(6));
  return std::move(failure).advise(
      "{}Add --container-image, or run `stoker image create -n {} IMAGE.sqsh`.",
      store.has(request.name)
          ? fmt::format("{} lacks the pyxis_ that a job needs before its name. ", request.name)
          : "",
      shell_quote(name));
}

}  // namespace

Result<StepContainers> StepContainers::prepare(ContainerRequest request) {
  const ImageStore store{EnrootSettings::current()};
  for (const std::string& mount : request.mounts) TRY(parse_mount(mount));
  if (!request.save.empty() &&
      (access(folder_of(request.save).c_str(), W_OK) != 0 || is_folder(request.save)))
    return fail("--container-save: cannot write {}", request.save)
        .advise("Name a file in a folder that exists, and that you may write in.");
  std::string rootfs = TRY(request.name.empty() ? store.unpacked(TRY(locate_image(request.image)))
                                                : named_rootfs(request, store));
  const bool needs_scratch =
      !request.save.empty() ||
      (request.name.empty() && request.is_writable.value_or(store.settings().is_writable));
  request.is_root = request.is_root.value_or(store.settings().is_root);
  StepContainers containers{std::move(request), std::move(rootfs)};
  if (needs_scratch) containers.workshop_.emplace(TRY(Workshop::make_in(store.settings().cache)));
  return containers;
}

Seat StepContainers::seat_on(int node) const {
  return {rootfs_, workshop_ ? workshop_->path(std::to_string(node)) : ""};
}

Result<Strings> StepContainers::wrap(const Strings& command, int node, int local_id, int local_tasks,
                                     std::vector<Fd>& fds) {
  const Seat seat = seat_on(node);
  Strings argv{own_executable(),
               "image",
               "enter",
               seat.rootfs,
               seat.scratch,
               local_id == 0 ? "first" : "other",
               std::to_string(local_tasks - 1),
               std::to_string(fds.size())};
  if (local_id == 0) {
    auto [first, others] = TRY(make_socket_pair());
    fds.push_back(std::move(first));
    sockets_[node] = std::move(others);
  } else {
    fds.push_back(TRY(duplicate(sockets_[node].get())));
  }
  if (local_id == local_tasks - 1) sockets_.erase(node);
  std::ranges::move(container_flags(request_), std::back_inserter(argv));
  argv.emplace_back("--");
  argv.insert(argv.end(), command.begin(), command.end());
  return argv;
}

Result<> StepContainers::finish() const {
  if (request_.save.empty()) return {};
  // The first node that got so far.
  for (const std::string& node : list_folder(workshop_->path(""))) {
    if (!exists(workshop_->path(node + "/started"))) continue;
    const std::string copy = workshop_->path(node + "/copy");
    return export_rootfs(exists(copy) ? copy : rootfs_, request_.save, IfTaken::Replace);
  }
  return {};
}

Result<Arrival> read_arrival(std::span<const std::string> words) {
  const auto end = std::ranges::find(words, "--");
  if (end == words.end() || end + 1 == words.end() || end - words.begin() < std::ptrdiff_t{kSeatWords})
    return fail("`enter` is for the tasks that srun starts")
        .advise("Use `stoker image start`.")
        .exit_code(kExitMisuse);
  ContainerRequest request =
      TRY(read_container_request(container_settings_from({words.begin() + kSeatWords, end})));
  return Arrival{{words[0], words[1], words[2] == "first", parse_number(words[3]).value_or(0),
                  parse_number(words[4]).value_or(-1)},
                 std::move(request),
                 {end + 1, words.end()}};
}

}  // namespace stoker::container
