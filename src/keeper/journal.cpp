#include "keeper/journal.h"

#include "base/files.h"
#include "wire/channel.h"

namespace stoker {
namespace {

void append(const Fd& file, const Message& entry) {
  std::string frame;
  append_frame(entry, 0, frame);
  std::ignore = write_all(file.get(), frame);
}

}  // namespace

Result<Journal> Journal::claim(const std::string& path) {
  Journal journal{TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600))};
  journal.note(getpid());
  return journal;
}

void Journal::note(pid_t process) {
  if (const auto found = read_process(process)) append(file_, ProcessNote{found->id});
}

void Journal::close(const Outcome& outcome) {
  append(file_, outcome);
  file_.close();
}

std::optional<JournalContent> read_journal(const std::string& path) {
  if (!exists(path)) return std::nullopt;
  JournalContent content;
  for (Message& entry : read_frames(read_file(path).value_or(""))) {
    if (const auto* note = entry.as<ProcessNote>()) content.processes.push_back(note->process);
    if (auto* outcome = entry.as<Outcome>()) content.outcome = std::move(*outcome);
  }
  return content;
}

}  // namespace stoker
