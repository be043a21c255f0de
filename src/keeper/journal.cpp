#include "keeper/journal.h"

#include "base/files.h"
#include "wire/channel.h"

namespace stoker {

Result<Journal> Journal::claim(const std::string& path) {
  Journal journal{TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600))};
  journal.note(getpid());
  return journal;
}

void Journal::note(pid_t process) {
  if (const auto found = read_process(process)) append_frame(ProcessNote{found->id}, 0, unwritten_);
  flush();
}

void Journal::close(const Outcome& outcome) {
  append_frame(outcome, 0, unwritten_);
  flush();
}

bool Journal::flush() {
  while (!unwritten_.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), unwritten_.data(), unwritten_.size()));
    if (written <= 0) return false;
    unwritten_.erase(0, written);
  }
  return true;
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
