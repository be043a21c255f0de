#include "view/top/feed.h"

#include "slurm/job_ids.h"
#include "view/job_shell.h"

namespace stoker::top {
namespace {

constexpr Millis kRound = 1s;
// A job that the user only passes on the way to another is not examined.
constexpr Millis kLingering = 100ms;

}  // namespace

Feed::Feed(Gatherer& gatherer, SharedPicture& picture, Interest interest, int bell)
    : gatherer_(gatherer), picture_(picture), bell_(bell), interest_(std::move(interest)), thread_([this] {
        work();
      }) {}

Feed::~Feed() {
  finish();
  thread_.join();
}

void Feed::attend_to(const Interest& interest) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(interest_, interest) != interest) changed_.notify_all();
}

void Feed::carry_out(Order order) {
  const std::scoped_lock lock{mutex_};
  // An impatient second key is not for a second shell.
  if (order.kind == Order::Shell && contains(orders_, Order::Shell, &Order::kind)) return;
  orders_.push_back(std::move(order));
  changed_.notify_all();
}

std::vector<Outcome> Feed::take_outcomes() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(outcomes_, {});
}

bool Feed::is_cancelling() {
  const std::scoped_lock lock{mutex_};
  return contains(orders_, Order::Cancel, &Order::kind);
}

bool Feed::finish() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return !contains(orders_, Order::Cancel, &Order::kind); });
  is_ending_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, kLingering, [&] { return has_ended_; });
}

void Feed::ring() const { std::ignore = write(bell_, "!", 1); }

Outcome Feed::perform(const Order& order) {
  const JobRecord& job = order.job;
  if (order.kind == Order::Shell) {
    auto command = shell_command(gatherer_.backend(), job, "", {}, true);
    return command ? Outcome{.shell = *std::move(command)}
                   : Outcome{.notice = command.error().message, .is_failure = true};
  }
  const auto cancelled = gatherer_.backend().cancel(
      {job.named_id(), job.array ? std::optional{job.array->tasks} : std::nullopt});
  gatherer_.hurry();
  if (cancelled) return {fmt::format("Cancelled job {}.", format_job_id(job))};
  return {
      .notice = fmt::format("Job {} was not cancelled: {}", format_job_id(job), cancelled.error().message),
      .is_failure = true};
}

// False if there is something else to do.
bool Feed::rest(Millis time, const Interest& served) {
  std::unique_lock lock{mutex_};
  return !changed_.wait_for(lock, time,
                            [&] { return is_ending_ || !orders_.empty() || interest_ != served; });
}

void Feed::go_round(const Interest& interest) {
  picture_.with([](Picture& picture) { picture.asking_since = wall_clock(); });
  const Result<> listed = gatherer_.update_list(interest);
  picture_.with([&](Picture& picture) { picture.trouble = listed ? "" : listed.error().message; });
  gatherer_.update_close_up(interest);
  // The first reading of a log can take a while.
  if (!picture_.with([](const Picture& picture) { return picture.close_up.is_log_read; })) ring();
  gatherer_.update_log(interest.stream);
  picture_.with([](Picture& picture) { picture.asking_since.reset(); });
  ring();
  if (!rest(kLingering, interest)) return;
  if (gatherer_.update_diagnosis()) ring();
  rest(kRound - kLingering, interest);
}

void Feed::work() {
  std::unique_lock lock{mutex_};
  while (!is_ending_) {
    const Interest interest = interest_;
    const std::optional<Order> order = orders_.empty() ? std::nullopt : std::optional{orders_.front()};
    lock.unlock();
    const std::optional<Outcome> outcome = order ? std::optional{perform(*order)} : std::nullopt;
    if (!order) go_round(interest);
    lock.lock();
    if (!outcome) continue;
    orders_.pop_front();
    outcomes_.push_back(*outcome);
    changed_.notify_all();
    ring();
  }
  has_ended_ = true;
  changed_.notify_all();
}

}  // namespace stoker::top
