#pragma once

#include "base/environment.h"
#include "base/inheritance.h"
#include "model/index_set.h"
#include "model/resources.h"

namespace stoker {

struct ArrayRequest {
  IndexSet indices;
  int throttle = 0;  // the most tasks that run at once; 0: no limit
};

struct Dependency {
  enum class Kind { After, AfterAny, AfterOk, AfterNotOk, AfterCorresponding, Singleton };
  enum class Status { Unfulfilled, Fulfilled, Failed };

  Kind kind = Kind::AfterAny;
  JobId job = 0;
  std::optional<int> task;
  Minutes delay{0};  // after:ID+MINUTES
  Status status = Status::Unfulfilled;
  bool is_on_whole_array = false;
};

struct Dependencies {
  std::vector<Dependency> terms;
  bool any_of = false;  // joined by '?' rather than ','
};

// --signal: sent some time before the time limit.
struct WarningSignal {
  int number = 0;
  Seconds before{60};
  bool batch_shell_only = false;
};

enum MailEvent : std::uint16_t {
  kMailBegin = 1,
  kMailEnd = 2,
  kMailFail = 4,
  kMailRequeue = 8,
  kMailInvalidDependency = 16,
  kMailTimeLimit = 32,
  kMailTimeLimit90 = 64,
  kMailTimeLimit80 = 128,
  kMailTimeLimit50 = 256,
  kMailEachArrayTask = 512,
  kMailStageOut = 1024,  // recorded; there are no burst buffers
};

// --profile. Every job is metered; asking for any of these only makes it finer.
enum ProfileKind : std::uint8_t {
  kProfileEnergy = 1,
  kProfileTask = 2,
  kProfileLustre = 4,
  kProfileNetwork = 8,
  kProfileAll = 15,
};

struct JobRequest {
  bool is_batch = true;  // else an allocation that lasts as long as its srun or salloc
  std::string name;
  Strings partitions;  // empty: the default one
  std::string account;
  std::string qos;
  std::string reservation;
  std::string licenses;
  std::string wckey;
  std::string comment;
  Resources resources;

  std::optional<Minutes> time_limit;
  std::optional<Minutes> min_time;
  std::optional<Time> begin;
  std::optional<Time> deadline;
  int nice = 0;
  bool hold = false;
  std::optional<bool> requeue;
  std::optional<ArrayRequest> array;
  Dependencies dependencies;
  std::optional<bool> kill_on_invalid_dependency;
  std::optional<WarningSignal> warning_signal;
  std::uint16_t mail_events = 0;
  std::string mail_user;
  std::optional<std::uint8_t> profile;
  std::optional<Seconds> sample_interval;  // 0: only at the start and the end

  std::string work_dir;
  // File name patterns as given; empty for the default.
  std::string output;
  std::string error;
  std::string input;
  bool append = false;

  std::string command;  // the script's path; empty for --wrap and standard input
  Strings arguments;
  std::string submit_line;
  std::string submit_dir;
  std::string submit_host;
  pid_t submit_session = 0;
};

// A later source overrides an earlier one.
enum class Origin { Directive, Variable, CommandLine };

// One use of an option, still as text.
struct Setting {
  std::string name;  // empty for one that only a site's plug-in may know: then `value` is the word as written
  std::optional<std::string> value;
  Origin origin = Origin::CommandLine;
  std::string place;  // "job.sh:3" or the variable's name; empty on the command line
};
using Settings = std::vector<Setting>;

// A request with what is needed to run it. The environment holds secrets and goes into no record.
struct Submission {
  JobRequest request;
  std::string script;
  Environment environment;
  Inheritance inheritance;
  // What `request` and `environment` were read from, for a back end that reads them again.
  Settings options;          // directives and flags
  Strings variable_changes;  // to the submitter's: NAME=value, or NAME to unset it
};

}  // namespace stoker
