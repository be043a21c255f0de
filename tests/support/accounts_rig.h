#pragma once

#include "slurm/account_edits.h"
#include "support/queue_rig.h"

namespace stoker {

inline constexpr uid_t kAnn = 1001;
inline constexpr uid_t kBo = 1002;
inline constexpr uid_t kCy = 1003;
inline constexpr uid_t kDi = 1004;
inline constexpr uid_t kEd = 1005;

inline std::optional<uid_t> test_uid(const std::string& name) {
  const std::map<std::string, uid_t> known{{"ann", kAnn}, {"bo", kBo}, {"cy", kCy}, {"di", kDi}, {"ed", kEd}};
  return known.contains(name) ? std::optional{known.at(name)} : std::nullopt;
}

// `command` is as sacctmgr takes it.
inline Result<BookEdit> edited(const AccountBook& book, std::string_view command) {
  const Strings all = words(command);
  const BookVerb verb = all[0] == "add"      ? BookVerb::Add
                        : all[0] == "modify" ? BookVerb::Modify
                                             : BookVerb::Delete;
  return edit_book(book, verb, std::span{all}.subspan(1), "lab", test_uid);
}

// A server with eight GPUs, on which an hour of a GPU costs one unit.
inline Cluster gpu_server(std::string_view settings) {
  Cluster cluster =
      cluster_of(fmt::format("DefMemPerCPU=1024\nNodeName=box CPUs=64 RealMemory=512000 Gres=gpu:a100:8\n"
                             "PartitionName=main Nodes=ALL Default=YES TRESBillingWeights=GRES/gpu=1\n{}\n",
                             settings));
  cluster.is_shared = true;
  return cluster;
}

class AccountsRig : public QueueRig {
 public:
  using QueueRig::QueueRig;

  Result<> try_manage(std::string_view command, uid_t caller = 0) {
    BookEdit edit = TRY(edited(queue.accounts().book(), command));
    EXPECT_TRUE(edit.changes_anything) << command;
    TRY(queue.change_accounts({std::move(edit.book), edit.cleared}, caller, now));
    pass(0ms);
    return {};
  }
  void manage(std::initializer_list<std::string_view> commands) {
    for (const std::string_view command : commands) must(try_manage(command));
  }
  JobId submit_as(uid_t user, std::string_view flags) { return must(try_submit(flags, {.uid = user})).id; }
  Standing standing(uid_t user) {
    return *std::ranges::find(standings_ = queue.accounts().standings(now), user, &Standing::uid);
  }

 private:
  std::vector<Standing> standings_;
};

}  // namespace stoker
