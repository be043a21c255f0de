#include "backend/ssh/address.h"

#include <gmock/gmock.h>
#include "base/fingerprint.h"

namespace stoker {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

SshAddress address(std::string_view url) { return SshAddress::parse(url).value(); }

TEST(SshAddress, WhatIsLeftOutIsLeftToSsh) {
  EXPECT_THAT(address("ssh://lumi").ssh_arguments(), ElementsAre("--", "lumi"));
  EXPECT_THAT(address("SSH://me@uni.edu@lumi:2222/x").ssh_arguments(),
              ElementsAre("-l", "me@uni.edu", "-p", "2222", "--", "lumi"));
  EXPECT_THAT(address("ssh://[fe80::1]:22").ssh_arguments(), ElementsAre("-p", "22", "--", "fe80::1"));
}

TEST(SshAddress, FolderIsAbsoluteOrFromHome) {
  EXPECT_EQ(address("ssh://h").folder, "");
  EXPECT_EQ(address("ssh://h/").folder, "");
  EXPECT_EQ(address("ssh://h:/scratch/a@b:c").folder, "/scratch/a@b:c");
  EXPECT_EQ(address("ssh://h/~/it's here").folder, "./it's here");
  EXPECT_EQ(address("ssh://h/a%20b/100%/%zz%00%2").folder, "/a b/100%/%zz%00%2");
}

TEST(SshAddress, NothingCanBecomeAnOptionOrReachAShell) {
  for (const char* url :
       {"ssh://", "ssh:h", "ssh://-v", "ssh://-l@h", "ssh://@h", "ssh://a b", "ssh://h;x", "ssh://$(x)@h",
        "ssh://h:0", "ssh://h:65536", "ssh://h:folder", "ssh://[::1", "ssh://[::1]x"}) {
    const auto parsed = SshAddress::parse(url);
    ASSERT_FALSE(parsed) << url;
    EXPECT_EQ(parsed.error().exit_code, kExitMisuse) << url;
  }
}

TEST(SshAddress, APasswordIsRefusedAndNotRepeated) {
  const std::string message = SshAddress::parse("ssh://me:hunter2@h").error().message;
  EXPECT_THAT(message, HasSubstr("password"));
  EXPECT_THAT(message, Not(HasSubstr("hunter2")));
}

TEST(ConnectionOptions, FillOnlyWhatTheUserHasNotConfigured) {
  const Strings plain =
      connection_options("controlmaster false\ncontrolpersist no\nserveraliveinterval 0\n", "/s");
  EXPECT_THAT(plain, ElementsAre("-T", "-o", StartsWith("ControlPath=/s/"), "-o", "ControlMaster=auto", "-o",
                                 "ControlPersist=30m", "-o", "ServerAliveInterval=15"));
  EXPECT_THAT(connection_options(
                  "controlmaster auto\ncontrolpath /h/cm\ncontrolpersist 60\nserveraliveinterval 5\n", ""),
              ElementsAre("-T"));
  EXPECT_THAT(connection_options("remotecommand tmux a\n", "/s"), Contains("RemoteCommand=none"));
}

TEST(ConnectionOptions, OneNameBehindTwoJumpHostsIsTwoConnections) {
  EXPECT_NE(connection_options("hostname login\nproxyjump a\n", "/s"),
            connection_options("hostname login\nproxyjump b\n", "/s"));
}

TEST(PathWithin, NoDotsLeadOutside) {
  EXPECT_EQ(path_within("/p", "/p/src/../logs//a.out"), "logs/a.out");
  EXPECT_EQ(path_within("/p", "/p"), "");
  EXPECT_EQ(path_within("/p", "/p/../etc/passwd"), std::nullopt);
  EXPECT_EQ(path_within("/p", "/project/a"), std::nullopt);
}

// Users' folders at the far end are named by it.
TEST(Fingerprint, IsFnv1a) { EXPECT_EQ(fingerprint("foobar"), "85944171f73967e8"); }

}  // namespace
}  // namespace stoker
