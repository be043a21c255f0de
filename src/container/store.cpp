#include "container/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/console.h"
#include "container/helper.h"
#include "container/running.h"

namespace stoker::container {
namespace {

// enroot's own words.
Failure already_exists(const std::string& path) { return fail("File already exists: {}", path); }

std::string hashed(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

Result<> check_name(std::string_view name) {
  if (!name.empty() && !name.starts_with('.') && !contains(name, '/')) return {};
  return fail("\"{}\" is no valid name for a container", name)
      .advise("A name has no slash, and does not begin with a dot.");
}

Result<> check_squashfs(const std::string& path) {
  const auto start = read_file(path, 0);
  if (!start) {
    return fail("cannot read the image: {}", start.error().message)
        .advise("{}", is_folder(path) ? "Name a .sqsh file, or write oci:FOLDER for an OCI layout."
                                      : "Check the path, or make the image with `stoker image import`.");
  }
  if (start->starts_with("hsqs")) return {};
  return fail("{} is not a squashfs image", path)
      .advise("For an archive from `docker save`, write docker-archive:{}. Apptainer runs .sif files.", path);
}

}  // namespace

Result<Workshop> workshop_in_store(const std::string& folder) {
  TRY(make_store_folder(folder));
  return Workshop::make_in(folder).map_error(with_other_places);
}

Strings ImageStore::names() const {
  Strings found = list_folder(settings_.data);
  std::erase_if(found, [&](const std::string& name) { return !has(name); });
  return found;
}

bool ImageStore::has(const std::string& name) const {
  return check_name(name) && is_folder(resolve(settings_.data, name));
}

Result<std::string> ImageStore::rootfs(const std::string& name) const {
  TRY(check_name(name));
  if (has(name)) return resolve(settings_.data, name);
  const auto meant = has("pyxis_" + name) ? "pyxis_" + name : nearest(name, names());
  return fail("there is no container {} in {}", name, settings_.data)
      .advise("{}",
              meant ? fmt::format("Did you mean {}?", *meant)
                    : fmt::format("Make it with `stoker image create -n {} IMAGE.sqsh`.", shell_quote(name)));
}

// So that a hundred tasks of an array unpack one image once. Where locks do not work, each does.
Result<Fd> ImageStore::wait_for_turn(std::string_view subject) const {
  const std::string folder = resolve(settings_.cache, "locks");
  TRY(make_store_folder(folder));
  Fd lock = TRY(open_file(resolve(folder, hashed(subject)), O_RDWR | O_CREAT, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    remark("waiting for another process that is unpacking {}", base_name(subject));
    flock(lock.get(), LOCK_EX);
  }
  return lock;
}

Result<std::string> ImageStore::unpack(const std::string& image, const Workshop& workshop,
                                       const std::string& architecture) const {
  if (has_scheme(image)) {
    const Reference reference = TRY(parse_reference(image));
    return import_image({reference, architecture, settings_}, workshop);
  }
  std::string root = workshop.path("rootfs");
  const std::string file = TRY(real_path(image));
  TRY(run_helper({"unpacking " + image,
                  folder_of(folder_of(root)),
                  {"unsquashfs", "-no-progress", "-user-xattrs", "-dest", root, file}}));
  open_up(root);
  return root;
}

Result<> ImageStore::create(const std::string& name, const std::string& image, IfTaken if_taken,
                            const std::string& architecture) const {
  TRY(check_name(name));
  if (!has_scheme(image)) TRY(check_squashfs(image));
  const std::string path = resolve(settings_.data, name);
  const auto refuse = [&]() -> Result<> {
    if (if_taken == IfTaken::Keep) return {};
    return already_exists(path).advise("Choose another name, or remove that container first.");
  };
  const Fd turn = TRY(wait_for_turn(path));
  if (is_taken(path) && if_taken != IfTaken::Replace) return refuse();
  const Workshop workshop = TRY(workshop_in_store(settings_.data));
  const std::string root = TRY(unpack(image, workshop, architecture));
  if (if_taken == IfTaken::Replace) std::ignore = rename(path.c_str(), workshop.path("old").c_str());
  if (rename(root.c_str(), path.c_str()) == 0) return {};
  return is_taken(path) ? refuse() : fail_errno("cannot make {}", path);
}

Result<> ImageStore::remove(const std::string& name) const { return discard(TRY(rootfs(name))); }

Result<> ImageStore::import(const Reference& image, const std::string& architecture,
                            const std::string& file) const {
  if (is_taken(file)) return already_exists(file).advise("Remove it, or name another with -o.");
  TRY(check_destination(file));
  const Workshop workshop = TRY(workshop_in_store(settings_.cache));
  return export_rootfs(TRY(import_image({image, architecture, settings_}, workshop)), file, IfTaken::Refuse);
}

// The name of its folder. `family` begins those of all versions of one image.
Result<std::string> ImageStore::version_of(const std::string& image, const std::string& family) const {
  if (!has_scheme(image)) {
    struct stat status {};
    stat(image.c_str(), &status);
    return family + hashed(fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                                       status.st_mtim.tv_nsec));
  }
  const Reference reference = TRY(parse_reference(image));
  if (reference.is_pinned) return family;
  const Workshop workshop = TRY(workshop_in_store(settings_.cache));
  const auto identity = identify_image({reference, "", settings_}, workshop);
  if (identity) return fmt::format("{}{:016x}", family, *identity);
  for (const std::string& kept : list_folder(unpacked_folder())) {
    if (!kept.starts_with(family) || reference.registry.empty() || identity.error().exit_code == kExitStopped)
      continue;
    remark("using the cached {}, since {}", image, identity.error().message);
    return kept;
  }
  return Failure{identity.error()};
}

Result<std::string> ImageStore::unpacked(const std::string& image) const {
  if (!has_scheme(image)) TRY(check_squashfs(image));
  const std::string source = has_scheme(image) ? image : TRY(real_path(image));
  const std::string family = hashed(source) + "-";
  std::string path = resolve(unpacked_folder(), TRY(version_of(image, family)));
  if (is_folder(path)) return path;
  const Fd turn = TRY(wait_for_turn(source));
  if (is_folder(path)) return path;

  const Workshop workshop = TRY(workshop_in_store(unpacked_folder()));
  const std::string root = TRY(unpack(image, workshop, ""));
  if (rename(root.c_str(), path.c_str()) != 0 && !is_folder(path)) return fail_errno("cannot make {}", path);
  for (const std::string& name : list_folder(unpacked_folder())) {
    const std::string other = resolve(unpacked_folder(), name);
    if (name.starts_with(family) && other != path && !may_be_running(settings_, name)) TRY(discard(other));
  }
  return path;
}

Result<int> ImageStore::prune() const {
  for (const std::string& folder : {settings_.data, settings_.cache, unpacked_folder()})
    sweep_workshops(folder);
  int removed = 0;
  for (const std::string& name : list_folder(unpacked_folder())) {
    if (name.starts_with('.') || !residents_of(settings_, name).empty()) continue;
    TRY(discard(resolve(unpacked_folder(), name)));
    ++removed;
  }
  return removed;
}

Result<> check_destination(const std::string& file) {
  struct stat status {};
  const bool is_special = stat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  if (!is_special && access((folder_of(file) + "/").c_str(), W_OK) == 0) return {};
  return (is_special ? fail("cannot write {}: it is not a plain file", file)
                     : fail_errno("cannot write {}", file))
      .advise("Name a file in a folder that exists, and that you may write in.");
}

Result<> export_rootfs(const std::string& rootfs, const std::string& file, IfTaken if_taken) {
  TRY(check_destination(file));
  const auto refuse = [&] {
    return already_exists(file).advise("Name another file, or replace it with -f.");
  };
  if (is_taken(file) && if_taken != IfTaken::Replace) return refuse();
  const std::string folder = TRY(real_path(folder_of(file)));
  const Workshop workshop = TRY(Workshop::make_in(folder));
  const std::string draft = workshop.path("image.sqsh");
  open_up(rootfs);
  // As enroot packs them: quick to unpack, and readable by any kernel.
  TRY(run_helper({"packing " + file,
                  folder,
                  {"mksquashfs", rootfs + "/", draft, "-all-root", "-no-progress", "-exit-on-error", "-comp",
                   "lzo", "-noD"}}));
  if (is_taken(file) && if_taken != IfTaken::Replace) return refuse();
  if (rename(draft.c_str(), file.c_str()) != 0) return fail_errno("cannot write {}", file);
  return {};
}

}  // namespace stoker::container
