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
  orders_.push_back(std::move(order));
  changed_.notify_all();
}

std::vector<Outcome> Feed::take_outcomes() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(outcomes_, {});
}

bool Feed::finish() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return orders_.empty(); });
  is_ending_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, kLingering, [&] { return has_ended_; });
}

void Feed::ring() const { std::ignore = write(bell_, "!", 1); }

Outcome Feed::perform(const Order& order) {
  const JobRecord& job = order.job;
  if (order.kind == Order::Shell) {
    auto command = shell_command(gatherer_.backend(), job, "", {}, true);
    return command ? Outcome{.shell = *std::move(command)} : Outcome{command.error().message};
  }
  const auto cancelled = gatherer_.backend().cancel(
      {job.named_id(), job.array ? std::optional{job.array->tasks} : std::nullopt});
  gatherer_.hurry();
  return {cancelled
              ? fmt::format("Cancelled job {}.", format_job_id(job))
              : fmt::format("Job {} was not cancelled: {}", format_job_id(job), cancelled.error().message)};
}

// False if there is something else to do.
bool Feed::rest(Millis time, const Interest& served) {
  std::unique_lock lock{mutex_};
  return !changed_.wait_for(lock, time,
                            [&] { return is_ending_ || !orders_.empty() || interest_ != served; });
}

void Feed::go_round(const Interest& interest) {
  const Result<> listed = gatherer_.update_list(interest);
  picture_.with([&](Picture& picture) { picture.trouble = listed ? "" : listed.error().message; });
  gatherer_.update_close_up(interest);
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
