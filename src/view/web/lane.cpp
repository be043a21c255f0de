#include "view/web/lane.h"

namespace stoker::web {

Lane::Lane(BackendOpener open)
    : open_(std::move(open)), thread_([this] {
        while (const auto task = next_task()) {
          if (Steady::now() < task->latest) task->run(backend());
        }
        backend_.reset();
      }) {}

Lane::~Lane() {
  {
    const std::scoped_lock lock{mutex_};
    is_closing_ = true;
  }
  has_news_.notify_one();
  thread_.join();
}

void Lane::post(Task task) {
  const std::scoped_lock lock{mutex_};
  // They would pile up behind a back end that hangs.
  std::erase_if(tasks_, [now = Steady::now()](const Task& waiting) { return waiting.latest <= now; });
  tasks_.push_back(std::move(task));
  has_news_.notify_one();
}

std::optional<Lane::Task> Lane::next_task() {
  std::unique_lock lock{mutex_};
  has_news_.wait(lock, [&] { return is_closing_ || !tasks_.empty(); });
  if (is_closing_) return std::nullopt;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

Result<Backend*> Lane::backend() {
  if (!backend_) backend_ = TRY(open_());
  return backend_.get();
}

}  // namespace stoker::web
