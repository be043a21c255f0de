#include "container/step_containers.h"

#include "base/process.h"
#include "base/socket.h"
#include "container/request.h"
#include "container/running.h"

namespace stoker::container {
namespace {

constexpr std::size_t kSeatWords = 7;

// Each becomes an option, which a task can be told.
void fill_from_settings(ContainerRequest& request, const EnrootSettings& settings) {
  const auto fill = [&](std::optional<bool>& choice, bool is_usual, const char* option) {
    if (choice || !is_usual) return;
    choice = true;
    request.given.push_back({option});
  };
  fill(request.is_root, settings.is_root, "container-remap-root");
  fill(request.is_writable, settings.is_writable, "container-writable");
  fill(request.mounts_home, settings.mounts_home, "container-mount-home");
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
  TRY(check_request(request));
  fill_from_settings(request, store.settings());
  if (const auto sound = request.save.empty() ? Result<>{} : check_destination(request.save); !sound)
    return Failure{sound.error()}.within("--container-save");
  std::string rootfs = TRY(request.name.empty() ? store.unpacked(TRY(locate_image(request.image)))
                                                : named_rootfs(request, store));
  // So that it stays in the cache while the step waits for its nodes.
  if (request.name.empty()) sign_in(store.settings(), as_resident(std::string{base_name(rootfs)}));
  const bool needs_scratch = !request.save.empty() || (request.name.empty() && request.is_writable == true);
  StepContainers containers{std::move(request), std::move(rootfs), store.settings()};
  if (needs_scratch) containers.workshop_.emplace(TRY(workshop_in_store(store.settings().cache)));
  return containers;
}

Seat StepContainers::seat_on(int node) const {
  return {rootfs_, workshop_ ? workshop_->path(std::to_string(node)) : "", settings_.cache, settings_.home};
}

Result<Strings> StepContainers::wrap(const Strings& command, int node, int local_id, int local_tasks,
                                     std::vector<Fd>& fds) {
  const Seat seat = seat_on(node);
  Strings argv{own_executable(),
               "image",
               "enter",
               seat.rootfs,
               seat.scratch,
               seat.cache,
               seat.home,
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
  return Arrival{{words[0], words[1], words[2], words[3], words[4] == "first",
                  parse_number(words[5]).value_or(0), parse_number(words[6]).value_or(-1)},
                 std::move(request),
                 {end + 1, words.end()}};
}

}  // namespace stoker::container
