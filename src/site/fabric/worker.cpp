#include "site/fabric/worker.h"

#include "site/fabric/measurement.h"
#include "site/fabric/nccl.h"
#include "site/fabric/tcp_ring.h"

namespace stoker::fabric {
namespace {

class Worker {
 public:
  Worker(const Seat& seat, const Settings& settings, const std::string& conductor)
      : seat_(seat), settings_(settings), conductor_(conductor) {}

  Result<Strings> obey(const std::string& order, const Strings& details) {
    if (order == say::kLook) return look();
    if (order == say::kOffer) return offer(text_at(details, 0) == say::kTcp);
    if (order == say::kJoin) return join_others(details);
    if (order == say::kTime) return time(number_at(details, 0), number_at(details, 1) != 0);
    if (order != say::kLeave) return fail("\"{}\" is not an order. Is stoker the same on every node?", order);
    collective_.reset();
    return Strings{};
  }

 private:
  Result<> take_gpus(Result<GpuRuntime> runtime) {
    if (!runtime) {
      return fail(
          "no GPU can be reached: {}. Check the driver, and add the folder of CUDA's or ROCm's "
          "libraries to LD_LIBRARY_PATH. --tcp tests the network without GPUs",
          runtime.error().message);
    }
    // Under --gpus-per-task, each task sees only its own.
    const int seen = runtime->device_count();
    first_device_ = seen == settings_.gpus ? 0 : seat_.local_task * settings_.gpus;
    if (first_device_ + settings_.gpus > seen) {
      return fail("it sees {}, and task {} of a node needs {} with -g {}. Ask for more GPUs or fewer tasks",
                  counted(seen, "GPU"), seat_.local_task, first_device_ + settings_.gpus, settings_.gpus);
    }
    nccl_ = TRY(Nccl::load(*std::move(runtime)));
    return nccl_->runtime().select(first_device_);
  }

  Result<Strings> look() {
    if (settings_.tcp || seat_.gpus == GpuHolding::None) return Strings{};
    auto runtime = GpuRuntime::open();
    if (!runtime && seat_.gpus == GpuHolding::Virtual) return Strings{};
    TRY(take_gpus(std::move(runtime)));
    Strings answer{nccl_->title()};
    for (int device = first_device_; device < first_device_ + settings_.gpus; ++device) {
      TRY(nccl_->runtime().select(device));
      const GpuFacts gpu = TRY(nccl_->runtime().describe());
      answer.insert(answer.end(),
                    {std::to_string(device), gpu.bus, gpu.model, std::to_string(gpu.free_bytes)});
    }
    return answer;
  }

  Result<Strings> offer(bool is_tcp) {
    if (is_tcp) {
      door_ = TRY(Door::open(0, seat_.is_one_machine, seat_.key));
      return Strings{std::to_string(door_->port())};
    }
    TRY(take_gpus(GpuRuntime::open()));
    const std::string id = TRY(nccl_->make_id());
    return Strings{id};
  }

  Result<Strings> join_others(const Strings& details) {
    const bool is_tcp = text_at(details, 0) == say::kTcp;
    share_ = {static_cast<int>(number_at(details, 1)), is_tcp ? 1 : settings_.gpus,
              std::max(1, static_cast<int>(number_at(details, 2)))};
    most_elements_ = std::max<std::int64_t>(number_at(details, 3), 1);
    if (is_tcp) {
      TRY(join_ring(static_cast<int>(number_at(details, 4)), text_at(details, 5)));
    } else {
      if (!nccl_) TRY(take_gpus(GpuRuntime::open()));
      collective_ = TRY(nccl_->join(text_at(details, 4), share_, first_device_, most_elements_));
    }
    return Strings{};
  }

  Result<> join_ring(int port, const std::string& address) {
    if (!door_) return fail("it was told to join a ring before it had a port");
    // Before the conductor's patience ends, so that it hears the reason.
    Line next{TRY(
        dial(address.empty() ? conductor_ : address, port, Steady::now() + Millis{settings_.patience} / 2))};
    next.send({seat_.key});
    auto previous = door_->admit(Steady::now() + 2 * settings_.patience);
    door_.reset();
    if (!previous) return fail("the rank before it never called");
    collective_ =
        make_tcp_ring(share_, std::move(previous->socket), std::move(next).release(), most_elements_);
    return {};
  }

  Result<Strings> time(std::size_t elements, bool in_place) {
    if (!collective_ || elements > most_elements_) return fail("it has no room for {} elements", elements);
    const Measurement measured =
        TRY(measure(*collective_, share_, in_place ? Buffer::Output : Buffer::Input, elements, settings_));
    return Strings{std::to_string(measured.nanoseconds / settings_.iterations),
                   std::to_string(measured.wrong)};
  }

  const Seat& seat_;
  const Settings& settings_;
  const std::string& conductor_;
  std::optional<Door> door_;
  std::optional<Nccl> nccl_;
  int first_device_ = 0;
  Share share_;
  std::size_t most_elements_ = 0;
  std::unique_ptr<Collective> collective_;
};

}  // namespace

void serve_as_worker(Line agent, const Seat& seat, const Settings& settings, const std::string& conductor) {
  Worker worker{seat, settings, conductor};
  while (const auto order = agent.await(std::nullopt)) {
    if (order->size() < 2) continue;
    const auto result = worker.obey(order->front(), {order->begin() + 2, order->end()});
    Strings answer = result ? *result : Strings{result.error().message};
    answer.insert(answer.begin(), {result ? say::kDone : say::kFailed, (*order)[1]});
    agent.send(answer);
  }
}

}  // namespace stoker::fabric
