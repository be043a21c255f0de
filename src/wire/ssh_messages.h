// What a stoker says to the one at the far end of an ssh session. Each request has one reply, or a Refusal.
// Submit, ListHistory, ControlJobs and FetchScript are used there too.
#pragma once

#include "model/prospects.h"
#include "wire/engine_messages.h"

namespace stoker {

// The far end's first words.
struct Greeting {
  int protocol = 0;
  std::string version;
  uid_t uid = 0;
  std::string user;
};

// What a login shell hands to its commands.
struct Login {
  Environment environment;
  Inheritance inheritance;
};

struct Change {
  bool is_possible = false;
};

// The next request cuts the wait short.
struct AwaitChange {
  using Reply = Change;
  JobId id = 0;
  Millis patience{0};
};

struct FilePiece {
  std::string bytes;
  std::int64_t next = 0;
  bool was_written_since = false;
  std::optional<Time> written;
  std::int64_t size = 0;
};

struct ReadLog {
  using Reply = FilePiece;
  JobRecord job;
  bool is_error_stream = false;
  std::optional<std::int64_t> offset;
};

struct ReadRecording {
  using Reply = FilePiece;
  JobRecord job;
  std::string node;
  std::int64_t offset = 0;
};

struct AskProspects {
  using Reply = Prospects;
  JobRecord job;
};

struct ShellCommand {
  Strings argv;
};

struct AskShell {
  using Reply = ShellCommand;
  JobRecord job;
  std::string node;
  Strings command;  // empty: the user's shell
  bool has_terminal = false;
};

struct ReadyFolder {
  std::string path;  // absolute, without links
};

// Makes a folder that rsync is about to fill.
struct PrepareFolder {
  using Reply = ReadyFolder;
  std::string path;  // as seen from the home folder
};

// Has no reply: the rest of the session is rsync's.
struct BecomeRsync {
  std::string folder;
  Strings arguments;
};

struct ProgramAnswer {
  ExitStatus exit;
  std::string output;
  std::string errors;
  bool timed_out = false;
};

struct RunProgram {
  using Reply = ProgramAnswer;
  Strings argv;
};

}  // namespace stoker
