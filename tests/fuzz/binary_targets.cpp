#include <sys/socket.h>

#include "engine/access.h"
#include "engine/cluster_source.h"
#include "engine/queue.h"
#include "engine/well_formed.h"
#include "fuzz/targets.h"
#include "meter/recording_file.h"
#include "report/assemble.h"
#include "report/report_json.h"
#include "report/screen.h"
#include "slurm/account_edits.h"
#include "slurm/account_tree.h"
#include "slurm/job_ids.h"
#include "slurm/options.h"
#include "slurm/output/job_records.h"
#include "support/recordings.h"
#include "wire/channel.h"
#include "wire/codec.h"
#include "wire/packing.h"

namespace stoker::fuzz {
namespace {

constexpr uid_t kCaller = 1001;

const Cluster& shared_lab() {
  static const Cluster kLab = [] {
    Cluster lab = load_virtual_cluster(STOKER_TESTS_DIR "/lab-cluster").value();
    lab.is_shared = true;
    return lab;
  }();
  return kLab;
}

Submit submission_of(std::string_view flags) {
  const Settings settings = settings_from_flags(parse_flags(flags_of(kSbatch), words(flags)).value());
  return {{.request = read_options(kSbatch, settings, {kNow}).value().request, .script = "#!/bin/sh\n"}};
}

std::vector<Message> sample_requests() {
  const JobSelector tasks = parse_job_selector("2_[1-3]").value();
  const auto nobody = [](const std::string&) { return std::nullopt; };
  return {
      submission_of("-N2 --gpus-per-node=a100:2 --ntasks-per-node=2 -c4 --mem=8G -t10 -Cnvidia"),
      submission_of("-a1-9:2%2 -dafterok:1,after:2+5 -pgpu,debug --signal=B:USR1@30 --nice=5"),
      submission_of("-G3 --cpus-per-gpu=2 --mem-per-gpu=1G -bnow+60 --deadline=now+9000 --time-min=1 -t9"),
      submission_of("-n8 -wgpu001 -xgpu002 --exclusive --mem-per-cpu=100 --ntasks-per-socket=4"),
      ControlJobs{JobAction::Requeue, {{1}, tasks}},
      ControlJobs{JobAction::Signal, {{1}}, 10},
      UpdateJob{tasks, {"TimeLimit=5", "Dependency=afterany:1", "NumNodes=1-2"}},
      ListQueue{{1, 2}},
      OverviewQuery{5, "gpu"},
      AskProspects{},
      AskBudgets{kCaller, "root", "normal", "gpu"},
      StoreAccounts{edit_book(new_book(), BookVerb::Add, words("account a GrpJobs=1"), "lab", nobody)->book}};
}

template <class Range>
Strings each_encoded(const Range& values) {
  Strings all;
  for (const auto& value : values) all.push_back(encoded(value));
  return all;
}

Strings framed_requests() {
  Strings streams;
  for (const Message& request : sample_requests()) {
    append_frame(request, 0, streams.emplace_back());
    append_frame(Outcome{.ended = kNow}, 0, streams.back());
  }
  return streams;
}

// Whatever is read can be written, and then reads the same.
template <class T>
bool survives_the_codec(const std::string& bytes) {
  const auto value = decode<T>(bytes);
  if (!value) return false;
  const std::string written = encoded(*value);
  const auto again = decode<T>(written);
  require(again && encoded(*again) == written);
  return true;
}

template <class... Types>
bool survives_as_any(const std::string& bytes) {
  return (static_cast<int>(survives_the_codec<Types>(bytes)) + ...) > 0;
}

// A journal is the same frames, in a file.
bool read_socket(const std::string& bytes) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const Fd peer{ends[0]};
  Channel channel{Fd{ends[1]}};
  std::vector<Message> received;
  in_pieces(bytes, odd_piece(bytes), [&](std::string_view piece) {
    if (channel.is_closed()) return;
    require(write_all(peer.get(), piece).has_value());
    channel.fill();
    while (auto next = channel.next()) received.push_back(std::move(next->message));
  });
  std::vector<Message> stored = read_frames(bytes);
  require(stored.size() >= received.size());
  stored.resize(received.size());
  require(each_encoded(stored) == each_encoded(received));
  return !received.empty();
}

void enqueue(Queue& queue, const Submit& order) {
  NewJob job{order.submission.request, kCaller, kCaller, {}, 0, order.if_hopeless, order.test_only};
  job.belongings[kScript] = std::make_shared<Blob>();
  std::ignore = queue.submit(std::move(job), kNow);
}

// Job 1 runs, and the array 2 waits for it.
void fill_queue(Queue& queue) {
  static const std::array kFirst{submission_of("-N1 -G4 -t10"), submission_of("-a1-4 -dafterany:1 -t10")};
  for (const Submit& order : kFirst) enqueue(queue, order);
  queue.advance(kNow);
}

// What any user can make a shared engine's queue do.
bool serve_request(const std::string& bytes) {
  const auto request = decode<Message>(bytes);
  if (!request || !check_well_formed(*request) || !check_is_open(*request)) return false;
  Queue queue{shared_lab(), 1, [](JobId) { return std::vector<JobRecord>{}; }};
  fill_queue(queue);
  request->visit(Overloaded{
      [&](const Submit& order) { enqueue(queue, order); },
      [&](const ControlJobs& order) {
        for (const JobSelector& job : order.jobs) std::ignore = queue.control(job, order, kCaller, kNow);
      },
      [&](const UpdateJob& order) { std::ignore = queue.update(order, kNow); },
      [&](const ListQueue& query) { queue.list(query, kNow); },
      [&](const OverviewQuery& query) { queue.overview(query, kNow); },
      [&](const AskProspects& query) { queue.prospects(query.job.id, kNow); },
      [&](const AskBudgets& query) {
        const JobRequest job{.partitions = {query.partition}, .account = query.account, .qos = query.qos};
        queue.accounts().budgets(query.uid, job, kNow);
      },
      [&](const StoreAccounts& order) { std::ignore = queue.change_accounts(order, 0, kNow); },
      [](const auto&) {}});
  queue.advance(kNow);
  output::show_jobs(queue.list({}, kNow), {{kNow}, true});
  return true;
}

Strings ledger_rows() {
  Queue queue{shared_lab(), 1, [](JobId) { return std::vector<JobRecord>{}; }};
  fill_queue(queue);
  Strings rows = each_encoded(queue.list({}, kNow));
  rows.insert(rows.end(), {encoded(shared_lab()), encoded(new_book()), encoded(Reservation{}),
                           encoded(Environment{{"A=b"}}), encoded(Inheritance{}), encoded(Spending{})});
  return rows;
}

std::string recording_of(const Recipe& recipe) {
  RecordingWriter writer;
  std::string bytes;
  for (const RecordingEntry& entry : recipe.entries()) writer.append(entry, bytes);
  writer.append(HostEnergySample{}, bytes);
  writer.append(RecordedNote{}, bytes);
  return bytes;
}

bool read_packed_jobs(const std::string& bytes) {
  auto message = decode<Message>(bytes);
  JobList* list = message ? message->as<JobList>() : nullptr;
  return list != nullptr && for_each_job(*list, [](JobRecord&) {});
}

bool read_recording(const std::string& bytes) {
  RecordingReader reader;
  Digest digest{16};
  bool is_sound = true;
  in_pieces(bytes, odd_piece(bytes), [&](std::string_view piece) {
    is_sound = is_sound && reader.feed(piece, [&](const RecordingEntry& entry) { digest.add(entry); });
  });
  if (digest.empty()) return false;
  const std::array reports{assemble("job", {digest.findings()})};
  require(is_safe_to_show(report_as_text(reports[0], {}) + reports_as_json(reports)));
  return is_sound;
}

}  // namespace

Targets binary_targets() {
  return {
      {"message", survives_the_codec<Message>, each_encoded(sample_requests())},
      {"socket", read_socket, framed_requests()},
      {"request", serve_request, each_encoded(sample_requests())},
      {"ledger",
       survives_as_any<JobRecord, Cluster, NodeStatus, Reservation, AccountBook, Spending, Environment,
                       Inheritance>,
       ledger_rows()},
      {"packed-jobs",
       read_packed_jobs,
       {encoded(Message{JobList{.forms = {pack({}).form}, .packed = encoded(PackedJob{})}})}},
      {"recording",
       read_recording,
       {recording_of({.duration = 40s, .gpu_percent = {90, 0}}),
        recording_of({.duration = 10s, .has_end = false})}},
  };
}

}  // namespace stoker::fuzz
