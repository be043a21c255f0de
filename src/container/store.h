// Containers by name, as enroot keeps them, and a cache of unpacked images. A folder is under its name only
// once it is whole.
#pragma once

#include "container/import.h"

namespace stoker::container {

enum class IfTaken { Refuse, Replace, Keep };

class ImageStore {
 public:
  explicit ImageStore(EnrootSettings settings) : settings_(std::move(settings)) {}

  const EnrootSettings& settings() const { return settings_; }
  Strings names() const;
  bool has(const std::string& name) const;
  // Fails unless there is one.
  Result<std::string> rootfs(const std::string& name) const;

  // `image` is a squashfs file, or has a scheme.
  Result<> create(const std::string& name, const std::string& image, IfTaken if_taken,
                  const std::string& architecture = {}) const;
  Result<> remove(const std::string& name) const;
  Result<> import(const Reference& image, const std::string& architecture, const std::string& file) const;

  // The image's folder in the cache, which nobody may change. It is unpacked the first time.
  Result<std::string> unpacked(const std::string& image) const;
  // Empties the cache of what does not run on this machine. Returns how many images went.
  Result<int> prune() const;

 private:
  Result<std::string> unpack(const std::string& image, const Workshop& workshop,
                             const std::string& architecture) const;
  Result<std::string> version_of(const std::string& image, const std::string& family) const;
  Result<Fd> wait_for_turn(std::string_view subject) const;
  std::string unpacked_folder() const { return resolve(settings_.cache, "unpacked"); }

  EnrootSettings settings_;
};

// Whether an image can be written there. It would take the place of a device.
Result<> check_destination(const std::string& file);
// As a squashfs file, which is whole or not there.
Result<> export_rootfs(const std::string& rootfs, const std::string& file, IfTaken if_taken);

// In the folder of containers, or in the cache.
Result<Workshop> workshop_in_store(const std::string& folder);

}  // namespace stoker::container
