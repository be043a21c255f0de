#include "engine/spool.h"

#include "base/files.h"

namespace stoker {

std::string Spool::path(std::int64_t id) const { return fmt::format("{}/{}", folder_, id); }

std::shared_ptr<const Blob> Spool::adopt(Blob content, bool on_disk) {
  const auto forget = [this](const Blob* blob) {
    const std::unique_ptr<const Blob> owned{blob};
    entries_.erase(blob->id);
    const auto indexed = by_content_.find(blob->bytes);
    if (indexed != by_content_.end() && indexed->second == blob->id) by_content_.erase(indexed);
  };
  std::shared_ptr<const Blob> blob{new Blob{std::move(content)}, forget};
  entries_[blob->id] = {.blob = blob, .on_disk = on_disk};
  by_content_.emplace(blob->bytes, blob->id);
  return blob;
}

std::shared_ptr<const Blob> Spool::intern(std::string bytes) {
  if (const auto known = by_content_.find(bytes); known != by_content_.end())
    return entries_.at(known->second).blob.lock();
  return adopt({next_id_++, std::move(bytes)}, false);
}

std::shared_ptr<const Blob> Spool::load(std::int64_t id) {
  next_id_ = std::max(next_id_, id + 1);
  if (const auto known = entries_.find(id); known != entries_.end()) return known->second.blob.lock();
  auto bytes = read_file(path(id));
  // A power cut may leave a file that never got its content.
  return bytes && !bytes->empty() ? adopt({id, *std::move(bytes)}, true) : nullptr;
}

Result<> Spool::keep(JobId job, const Belongings& belongings) {
  if (kept_.contains(job)) return {};
  kept_.emplace(job, shared_.share(belongings));
  for (const auto& blob : belongings) {
    if (!blob) continue;
    Entry& entry = entries_.at(blob->id);
    ++entry.keepers;
    if (!std::exchange(entry.on_disk, true)) TRY(write_file(path(*blob), blob->bytes, 0700));
  }
  return {};
}

void Spool::drop(JobId job) {
  const auto kept = kept_.extract(job);
  if (!kept) return;
  for (const auto& blob : *kept.mapped()) {
    if (!blob || --entries_.at(blob->id).keepers > 0) continue;
    entries_.at(blob->id).on_disk = false;
    unlink(path(*blob).c_str());
  }
}

void Spool::sweep() {
  for (const std::string& name : list_folder(folder_)) {
    if (!entries_.contains(parse_number<std::int64_t>(name).value_or(0)))
      unlink(resolve(folder_, name).c_str());
  }
}

}  // namespace stoker
