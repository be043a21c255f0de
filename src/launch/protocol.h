// What launch and its agents say to each other. Orders go down srun's standard input, which reaches every
// task, and reports come up among its standard error. So they need no port and no shared file. Pure.
#pragma once

#include "base/exit_status.h"
#include "base/text.h"

namespace stoker {

struct LaunchMessage {
  enum class Kind {
    // Reports
    Ready,       // `text` is the host's name, and `number` a free port if it is the first node
    Missing,     // the program `text` is not there
    Failed,      // the node's process `number` ended with `exit`
    Terminated,  // the step itself was sent the signal `number`
    Done,        // every process has ended, and its output has been passed on
    // Orders
    Start,   // to meet at the address `text` and the port `number`
    Signal,  // pass on `number`
    End,     // because a process on `node` ended with `exit`
  };

  Kind kind = Kind::Ready;
  int node = 0;
  int number = 0;
  ExitStatus exit;
  std::string text;

  bool operator==(const LaunchMessage&) const = default;
};

// One line.
std::string encode_message(const LaunchMessage& message);

// Removes the messages from these whole lines. What is left is the ranks' and srun's own output.
std::vector<LaunchMessage> extract_messages(std::string& lines);

// Takes the whole lines from `pending`. A progress bar's return ends a line, and so does great length.
std::string take_lines(std::string& pending);

}  // namespace stoker
