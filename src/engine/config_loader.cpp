#include "engine/config_loader.h"

#include <csignal>

#include "base/process.h"
#include "engine/serve.h"
#include "wire/codec.h"

namespace stoker {
namespace {

// Well above what the hardware alone is given.
constexpr Seconds kLoadPatience{90};

int load_in_child(const Home& home, int output) {
  arrange_descriptors({-1, output, -1});
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  alarm(kLoadPatience.count());

  Strings warnings;
  auto cluster = load_own_cluster(home, &warnings);
  const Message answer = cluster ? Message{LoadedCluster{*std::move(cluster), std::move(warnings)}}
                                 : Message{Refusal{std::move(cluster.error())}};
  return write_all(STDOUT_FILENO, encoded(answer)) ? 0 : 1;
}

Result<LoadedCluster> answer_in(std::string_view output) {
  auto message = decode<Message>(output);
  if (auto* loaded = message ? message->as<LoadedCluster>() : nullptr) return std::move(*loaded);
  if (auto* refusal = message ? message->as<Refusal>() : nullptr) return Failure{std::move(refusal->error)};
  return fail("the configuration was not read to its end within {} s", kLoadPatience.count())
      .advise("Check that its files can be read, and that group names can be looked up.");
}

}  // namespace

Result<> ConfigLoader::start() {
  Pipe pipe = TRY(make_pipe());
  TRY(fork_child([&] { return load_in_child(home_, pipe.write.get()); }));
  pipe_ = std::move(pipe.read);
  set_nonblocking(pipe_.get());
  on_output_.emplace(reactor_, pipe_.get(), [this] { read(); });
  return {};
}

void ConfigLoader::read() {
  ssize_t count = 0;
  while ((count = read_some(pipe_.get(), output_)) > 0) {
  }
  if (count < 0 && errno == EAGAIN) return;
  on_output_.reset();
  pipe_.close();
}

std::optional<ConfigLoader::Load> ConfigLoader::take() {
  if (on_output_) return std::nullopt;
  if (!served_.empty()) return Load{answer_in(std::exchange(output_, {})), std::exchange(served_, {})};
  if (waiting_.empty()) return std::nullopt;
  if (auto started = start(); !started) return Load{Failure{started.error()}, std::exchange(waiting_, {})};
  served_ = std::exchange(waiting_, {});
  return std::nullopt;
}

}  // namespace stoker
