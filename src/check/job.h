// The request that a script makes, and what a cluster would do with it.
#pragma once

#include "check/check.h"
#include "check/directives.h"
#include "check/shape.h"
#include "sched/admission.h"

namespace stoker::checking {

class Job {
 public:
  Job(const Subject& subject, const Directives& directives);

  const JobRequest& request() const { return options.request; }
  const Resources& asked() const { return options.request.resources; }
  // From any source, with a value that was read or not.
  bool has(std::string_view option) const {
    return contains(settings, option, &Setting::name) || doubts.contains(option);
  }
  // The directive that has the last word on the option. Null if there is none, or the command line has.
  const WrittenOption* directive(std::string_view option) const { return find_option(in_force_, option); }
  // Of the first of these that has one, or else the script's first line.
  Span place_of(std::initializer_list<std::string_view> names) const;

  // Whether an option that cannot be read may change what it gets.
  bool has_doubtful_size() const;

  // Whether the cluster would run it, were that option left out.
  bool fits_without(std::string_view option) const;
  const Partition* partition() const;
  // Those of that partition.
  std::vector<const Node*> nodes() const;

  Settings settings;  // those that can be read
  Options options;
  Doubts doubts;
  Shape shape;
  bool is_complete = false;  // no more options will come
  bool is_unknown = false;   // then `shape` is empty, and `options` are not to be judged
  bool has_whole_nodes = false;

  // With a cluster, and no doubts.
  std::optional<Result<Admission>> admission;
  std::optional<Tres> given;  // on an idle cluster

 private:
  void take(const WrittenOption& option);
  Options read(Settings some) const;

  const Cluster* cluster_;
  std::vector<NodeInventory> inventory_;
  std::vector<WrittenOption> in_force_;
};

// Of the part that is still to be filled in: <name>, {{ name }}, YOUR_ACCOUNT.
std::optional<Span> find_placeholder(std::string_view value);
// Of the part that only a shell would expand.
std::optional<Span> find_expansion(const WrittenOption& option);

}  // namespace stoker::checking
