#include "commands/mpi/attendance.h"

#include <gmock/gmock.h>

namespace stoker {
namespace {

using testing::HasSubstr;
using Kind = RankEvent::Kind;

class AttendanceTest : public testing::Test {
 protected:
  void all(Kind kind) {
    for (const int rank : {0, 1}) attendance.note({kind, rank}, now);
  }
  Error verdict_after_grace() const { return attendance.verdict(now + Attendance::kGrace).value_or(Error{}); }

  Attendance attendance{2};
  Steady::time_point now;
};

TEST_F(AttendanceTest, TasksThatNeverJoinMayFailAlone) {
  attendance.task_ended(0, {3}, now);
  EXPECT_FALSE(attendance.verdict(now + 1h));
}

TEST_F(AttendanceTest, OneThatHasFinalizedMayGoFirst) {
  all(Kind::Joined);
  attendance.note({Kind::Finalized, 0}, now);
  attendance.task_ended(0, {3}, now);
  EXPECT_FALSE(attendance.verdict(now + 1h));
}

TEST_F(AttendanceTest, ADeathStrandsTheRest) {
  all(Kind::Joined);
  attendance.task_ended(1, {0, 11}, now);
  EXPECT_FALSE(attendance.verdict(now));
  EXPECT_EQ(attendance.verdict_due(), now + Attendance::kGrace);
  EXPECT_THAT(verdict_after_grace().message, HasSubstr("task 1 ended without calling MPI_Finalize"));
  EXPECT_EQ(verdict_after_grace().exit_code, 139);
}

TEST_F(AttendanceTest, AllMaySkipFinalizeTogether) {
  all(Kind::Joined);
  for (const int rank : {0, 1}) attendance.task_ended(rank, {}, now);
  EXPECT_FALSE(attendance.verdict(now + 1h));
}

TEST_F(AttendanceTest, JoiningASecondProgramThatAnotherWillNeverRun) {
  all(Kind::Joined);
  all(Kind::Finalized);
  attendance.task_ended(0, {}, now);
  now += 1h;
  attendance.note({Kind::Joined, 1}, now);
  EXPECT_THAT(verdict_after_grace().message, HasSubstr("task 0 ended without calling MPI_Init"));
  EXPECT_EQ(verdict_after_grace().exit_code, 1);
}

TEST_F(AttendanceTest, TheFirstAbortCountsAtOnceAndIsNeverASuccess) {
  attendance.note({Kind::Aborted, 1, 256, "why"}, now);
  attendance.note({Kind::Aborted, 0, 9}, now);
  const Error verdict = attendance.verdict(now).value_or(Error{});
  EXPECT_EQ(verdict.message, "task 1 aborted with code 256: why");
  EXPECT_EQ(verdict.exit_code, 1);
}

}  // namespace
}  // namespace stoker
