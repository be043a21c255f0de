// What top knows, and what it wants to know. The feed makes the one from the other.
#pragma once

#include "explain/diagnosis.h"
#include "view/live_job.h"
#include "view/top/log_tail.h"

namespace stoker::top {

struct Interest {
  std::string filter;
  bool everybody = false;
  JobId job = 0;  // 0: the first in the list
  LogStream stream = LogStream::Output;

  bool operator==(const Interest&) const = default;
};

struct Row {
  JobRecord job;
  std::string user;
};

// Of the chosen job.
struct CloseUp {
  JobId job = 0;
  std::optional<JobReport> report;
  std::vector<GpuPulse> gpus;
  std::vector<NodePulse> nodes;
  std::optional<explain::Diagnosis> diagnosis;
  LogStream stream = LogStream::Output;
  LogTail log;
  bool is_log_read = false;
  std::string log_trouble;
};

struct Picture {
  std::string cluster;
  int gpus = 0;
  int used_gpus = 0;
  Strings withheld;          // what is the matter with each GPU that is not handed out
  std::int64_t running = 0;  // of those that the interest is in
  std::int64_t waiting = 0;
  std::vector<Row> rows;  // running, waiting, finished
  CloseUp close_up;
  std::string trouble;               // why it is not up to date
  std::optional<Time> asking_since;  // while the back end is being asked

  // The row of that job, or else the first. Null if there is none.
  const Row* chosen(JobId job) const {
    const auto found = std::ranges::find_if(rows, [&](const Row& row) { return row.job.id == job; });
    return found != rows.end() ? &*found : rows.empty() ? nullptr : rows.data();
  }
};

}  // namespace stoker::top
