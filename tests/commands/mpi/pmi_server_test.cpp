#include "commands/mpi/pmi_server.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = RankEvent::Kind;

std::string framed(std::string_view body) { return fmt::format("{:<6}{}", body.size(), body); }

class PmiServerTest : public testing::Test {
 protected:
  std::string heard_by(int rank) { return std::exchange(server.output_for(rank), {}); }
  std::string ask(int rank, std::string_view bytes) {
    server.receive(rank, bytes);
    return heard_by(rank);
  }
  void join_all(int version) {
    for (int rank = 0; rank < 3; ++rank) ask(rank, fmt::format("cmd=init pmi_version={}\n", version));
    server.take_events();
  }

  PmiServer server{{"world", {"a", "b"}, {0, 0, 1}}};
};

TEST(ProcessMappingTest, FoldsRuns) {
  EXPECT_EQ(process_mapping(std::vector{0}), "(vector,(0,1,1))");
  EXPECT_EQ(process_mapping(std::vector{0, 0, 1, 1}), "(vector,(0,2,2))");
  EXPECT_EQ(process_mapping(std::vector{0, 0, 1}), "(vector,(0,1,2),(1,1,1))");
  EXPECT_EQ(process_mapping(std::vector{0, 1, 0, 1}), "(vector,(0,2,1))");
  EXPECT_EQ(process_mapping(std::vector{0, 1, 0}), "(vector,(0,2,1),(0,1,1))");
}

TEST_F(PmiServerTest, Pmi1FromInitToFinalize) {
  EXPECT_EQ(ask(2, "cmd=init pmi_version=1 pmi_subversion=1\n"),
            "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n");
  EXPECT_EQ(ask(2, "cmd=get_my_kvsname\ncmd=get_universe_size\n"),
            "cmd=my_kvsname rc=0 kvsname=world\ncmd=universe_size rc=0 size=3\n");
  EXPECT_EQ(ask(2, "cmd=get kvsname=world key=PMI_process_mapping\n"),
            "cmd=get_result rc=0 value=(vector,(0,1,2),(1,1,1))\n");
  EXPECT_EQ(ask(2, "cmd=finalize\n"), "cmd=finalize_ack rc=0\n");
  EXPECT_THAT(server.take_events(), ElementsAre(RankEvent{Kind::Joined, 2}, RankEvent{Kind::Finalized, 2}));
}

TEST_F(PmiServerTest, RanksShareValues) {
  join_all(1);
  EXPECT_THAT(ask(1, "cmd=get key=k\n"), HasSubstr("rc=1"));
  EXPECT_EQ(ask(0, "cmd=put kvsname=world key=k value=a b=c\n"), "cmd=put_result rc=0\n");
  EXPECT_EQ(ask(1, "cmd=get key=k\n"), "cmd=get_result rc=0 value=a b=c\n");
}

TEST_F(PmiServerTest, EachFenceWaitsForAllInEitherVersion) {
  for (const int rank : {0, 1}) ask(rank, "cmd=init pmi_version=1\n");
  ask(2, "cmd=init pmi_version=2\n");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ask(0, "cmd=barrier_in\ncmd=barrier_in\n"), "");
    EXPECT_EQ(ask(2, framed("cmd=kvs-fence;")), "");
    EXPECT_EQ(ask(1, "cmd=barrier_in\n"), "cmd=barrier_out rc=0\n");
    EXPECT_EQ(heard_by(0), "cmd=barrier_out rc=0\n");
    EXPECT_EQ(heard_by(2), framed("cmd=kvs-fence-response;rc=0;"));
  }
}

TEST_F(PmiServerTest, Pmi2ByteByByteWithSemicolonsAndThreads) {
  join_all(2);
  for (const char byte : framed("cmd=kvs-put;key=k;value=a;;b;;;")) server.receive(0, {&byte, 1});
  EXPECT_EQ(heard_by(0), framed("cmd=kvs-put-response;rc=0;"));
  EXPECT_EQ(ask(1, framed("cmd=kvs-get;thrid=9;key=k;")),
            framed("cmd=kvs-get-response;thrid=9;found=TRUE;value=a;;b;;;rc=0;"));
}

TEST_F(PmiServerTest, NodeAttributesStayOnTheirNode) {
  join_all(2);
  EXPECT_THAT(ask(1, framed("cmd=info-getnodeattr;key=k;wait=FALSE;")), HasSubstr("found=FALSE"));
  for (const int rank : {1, 2}) EXPECT_EQ(ask(rank, framed("cmd=info-getnodeattr;key=k;wait=TRUE;")), "");
  ask(0, framed("cmd=info-putnodeattr;key=k;value=v;"));
  EXPECT_EQ(heard_by(1), framed("cmd=info-getnodeattr-response;found=TRUE;value=v;rc=0;"));
  EXPECT_EQ(heard_by(2), "");
}

TEST_F(PmiServerTest, AbortCarriesItsCode) {
  join_all(1);
  ask(1, "cmd=abort exitcode=7\n");
  EXPECT_THAT(server.take_events(), ElementsAre(RankEvent{Kind::Aborted, 1, 7}));
}

TEST_F(PmiServerTest, WhatCannotBeAnsweredAbortsOnce) {
  for (const int rank : {0, 1}) ask(rank, "cmd=init pmi_version=1\n");
  ask(2, "cmd=init pmi_version=2\n");
  server.take_events();
  ask(0, "mcmd=spawn\nnprocs=2\nendcmd\n");
  ask(1, std::string(70'000, 'x'));
  ask(2, "cmd=kvs-fence;");
  const auto abort_for = [](const char* cause) {
    return testing::AllOf(testing::Field(&RankEvent::kind, Kind::Aborted),
                          testing::Field(&RankEvent::message, HasSubstr(cause)));
  };
  EXPECT_THAT(server.take_events(),
              ElementsAre(abort_for("'spawn'"), abort_for("bytes"), abort_for("length")));
}

TEST_F(PmiServerTest, IgnoresAProgramThatNeverJoined) {
  EXPECT_EQ(ask(0, "hello\ncmd=abort\n" + std::string(70'000, 'x')), "");
  EXPECT_THAT(ask(0, "cmd=init pmi_version=3\n"), HasSubstr("rc=-1"));
  EXPECT_THAT(server.take_events(), IsEmpty());
}

}  // namespace
}  // namespace stoker
