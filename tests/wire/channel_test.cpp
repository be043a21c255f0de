#include "wire/channel.h"

#include "base/socket.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

std::string encoded_job() {
  QueueRig rig;
  return encoded(rig.record(rig.submit(
      "-J naïve -N2 --gres=gpu:a100:2 --mem=1T --hold --array=1-9:2 --signal=B:USR1@9 --nice=-5")));
}

TEST(Codec, RoundTrips) {
  const auto job = decode<JobRecord>(encoded_job());
  ASSERT_TRUE(job);
  EXPECT_EQ(job->request.name, "naïve");
  EXPECT_EQ(job->request.nice, -5);
  EXPECT_EQ(job->request.resources.memory_per_node, 1 << 20);
  EXPECT_EQ(encoded(*job), encoded_job());
}

TEST(Codec, RefusesEveryTruncation) {
  const std::string bytes = encoded_job();
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(decode<JobRecord>(bytes.substr(0, size))) << size;
}

// Inheritance is umask, nice, limits, groups; a struct's first byte is its length.
TEST(Codec, ReadsWhatOlderAndNewerReleasesWrite) {
  using namespace std::string_literals;
  const auto older = decode<Inheritance>("\x01\0\0\0\x0e"s);
  EXPECT_EQ(older.value().umask, 7U);
  EXPECT_EQ(older.value().nice, 0);
  EXPECT_EQ(decode<Inheritance>("\x06\0\0\0\x0e\x0a\0\0\x7f\x7f"s).value().nice, 5);
}

TEST(Frames, StopAtATornTail) {
  std::string journal;
  append_frame(ProcessNote{{1, 2}}, 0, journal);
  const std::size_t first = journal.size();
  append_frame(Outcome{}, 0, journal);
  for (std::size_t size = 0; size <= journal.size(); ++size) {
    EXPECT_EQ(read_frames(std::string_view{journal}.substr(0, size)).size(), size < first            ? 0U
                                                                             : size < journal.size() ? 1U
                                                                                                     : 2U);
  }
}

TEST(ChannelTest, KeepsDescriptorsWithTheirMessageBehindALargeOne) {
  auto sockets = must(make_socket_pair());
  Channel sender{std::move(sockets.first)};
  Channel receiver{std::move(sockets.second)};
  Pipe pipe = must(make_pipe());
  std::vector<Fd> fds;
  fds.push_back(std::move(pipe.write));
  sender.post(Refusal{{std::string(3'000'000, 'x')}});
  sender.post(StartTask{.rank = 7}, std::move(fds));
  std::vector<Received> received;
  while (received.size() < 2) {
    sender.flush();
    receiver.fill();
    while (auto next = receiver.next()) received.push_back(*std::move(next));
  }
  EXPECT_TRUE(received[0].fds.empty());
  EXPECT_EQ(received[1].message.as<StartTask>()->rank, 7);
  must(write_all(received[1].fds.at(0).get(), "through"));
  received.clear();
  EXPECT_EQ(must(read_all(pipe.read.get())), "through");
}

TEST(ChannelTest, HangsUpOnAnotherProtocol) {
  auto sockets = must(make_socket_pair());
  Channel channel{std::move(sockets.first)};
  must(write_all(sockets.second.get(), "GET / HTTP/1.1\r\n"));
  EXPECT_FALSE(channel.receive());
  EXPECT_TRUE(channel.is_closed());
}

}  // namespace
}  // namespace stoker
