#include "site/azure/manager.h"

#include <deque>

#include "base/json.h"
#include "support/results.h"

namespace stoker::azure {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

HttpReply refusal(int status, std::string_view code, std::string_view message = "") {
  return {status, {}, fmt::format(R"({{"error": {{"code": "{}", "message": "{}"}}}})", code, message)};
}

// Azure as a script of replies, of which the last repeats, and a clock that only pauses move.
struct Manager : testing::Test {
  Result<HttpReply> answer(const HttpRequest& request) {
    if (request.url.starts_with("https://login.test/"))
      return HttpReply{200, {}, fmt::format(R"({{"access_token": "t{}", "expires_in": 600}})", ++tokens)};
    asked.push_back(request.method + " " + request.url);
    bearers.push_back(words(request.headers.front()).back());
    Result<HttpReply> reply = replies.front();
    if (replies.size() > 1) replies.pop_front();
    return reply;
  }

  static Environment with_secret() {
    Environment environment;
    for (const std::string name : {"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"})
      environment.set(name, "x");
    return environment;
  }

  std::deque<Result<HttpReply>> replies;
  Strings asked;
  Strings bearers;
  std::vector<Millis> pauses;
  int tokens = 0;
  Time now{24h};
  ResourceManager azure{
      {.subscription = "s", .management_url = "https://arm.test", .login_url = "login.test"},
      with_secret(),
      {[this](const HttpRequest& request) { return answer(request); },
       [this](Millis time) { now += pauses.emplace_back(time); }, [this] { return now; }}};
};

TEST_F(Manager, WaitsAsLongAsItIsToldWhenThrottled) {
  replies = {HttpReply{429, {{"retry-after", "17"}}}, HttpReply{200, {}, "{}"}};
  EXPECT_TRUE(must(azure.find("/x")).is_object());
  EXPECT_THAT(pauses, ElementsAre(17s));
}

TEST_F(Manager, GivesUpOnEndlessThrottlingWithinTenMinutes) {
  replies = {refusal(429, "TooManyRequests")};
  const Time start = now;
  EXPECT_THAT(complaint(azure.find("/x")), HasSubstr("TooManyRequests"));
  EXPECT_GT(now - start, 9min);
  EXPECT_LE(now - start, 10min);
}

TEST_F(Manager, TriesAgainAfterAFaultButNotAfterARefusal) {
  replies = {Result<HttpReply>{fail("cut off")}, HttpReply{503}, refusal(403, "AuthorizationFailed")};
  EXPECT_THAT(complaint(azure.find("/x")), HasSubstr("not permitted"));
  EXPECT_THAT(pauses, ElementsAre(1s, 2s));
}

TEST_F(Manager, RenewsATokenBeforeItExpires) {
  replies = {HttpReply{200, {}, "{}"}};
  for (const Minutes wait : {0min, 7min, 2min}) {
    now += wait;
    must(azure.find("/x"));
  }
  EXPECT_THAT(bearers, ElementsAre("t1", "t1", "t2"));
}

TEST_F(Manager, RenewsARefusedTokenOnce) {
  replies = {refusal(401, "InvalidAuthenticationToken")};
  EXPECT_THAT(complaint(azure.find("/x")), HasSubstr("InvalidAuthenticationToken"));
  EXPECT_THAT(bearers, ElementsAre("t1", "t2"));
}

TEST_F(Manager, FollowsPagesEvenThroughAnEmptyOne) {
  replies = {HttpReply{200, {}, R"({"value": [1], "nextLink": "https://ARM.test:443/2"})"},
             HttpReply{200, {}, R"({"value": [], "nextLink": "https://arm.test/3"})"},
             HttpReply{200, {}, R"({"value": [2], "nextLink": null})"}};
  EXPECT_EQ(must(azure.list("/x")).dump(), "[1,2]");
}

// Or a reconcile would take the machines of the lost pages for gone.
TEST_F(Manager, TakesNoPartOfAListForTheWhole) {
  replies = {HttpReply{200, {}, R"({"value": [1], "nextLink": "https://arm.test/2"})"},
             refusal(404, "NotFound")};
  EXPECT_THAT(complaint(azure.list("/x")), HasSubstr("NotFound"));
}

TEST_F(Manager, SendsTheTokenToNoOtherHost) {
  replies = {HttpReply{200, {}, R"({"value": [], "nextLink": "https://arm.test.example/2"})"}};
  EXPECT_THAT(complaint(azure.list("/x")), HasSubstr("the token goes only to https://arm.test"));
  EXPECT_EQ(asked.size(), 1);
}

TEST_F(Manager, PrefersTheOperationToTheLocationAndReadsItsFailure) {
  replies = {
      HttpReply{202, {{"azure-asyncoperation", "https://arm.test/op"}, {"location", "https://arm.test/at"}}},
      HttpReply{200, {}, R"({"status": "SomethingNew"})"},
      HttpReply{200, {}, R"({"status": "Failed", "error": {"code": "AllocationFailed"}})"}};
  EXPECT_THAT(complaint(azure.put("/x", "{}")), HasSubstr("no capacity"));
  EXPECT_THAT(asked, ElementsAre("PUT https://arm.test/subscriptions/s/x", "GET https://arm.test/op",
                                 "GET https://arm.test/op"));
}

TEST_F(Manager, WithNeitherHeaderAsksTheResource) {
  replies = {HttpReply{201, {}, R"({"properties": {"provisioningState": "Creating"}})"},
             HttpReply{200, {}, R"({"properties": {"provisioningState": "Updating"}})"},
             HttpReply{200, {}, R"({"properties": {"provisioningState": "Failed"}})"}};
  EXPECT_THAT(complaint(azure.put("/x", "{}")), HasSubstr("Failed"));
}

TEST_F(Manager, AnOperationThatNeverEndsIsGivenUp) {
  replies = {HttpReply{202, {{"location", "https://arm.test/at"}}}};
  EXPECT_THAT(complaint(azure.remove("/x")), HasSubstr("has not finished after 60 minutes"));
}

TEST_F(Manager, WhatIsAbsentCountsAsRemoved) {
  replies = {refusal(404, "ResourceGroupNotFound")};
  must(azure.remove("/x"));
  EXPECT_THAT(must(azure.list("/x")), IsEmpty());
}

TEST_F(Manager, TellsQuotaFromOtherOperationsThatAreNotAllowed) {
  replies = {refusal(409, "OperationNotAllowed", "exceeding approved LowPriorityCores"),
             refusal(409, "OperationNotAllowed", "it is locked")};
  EXPECT_THAT(complaint(azure.put("/x", "{}")), HasSubstr("no quota"));
  EXPECT_THAT(complaint(azure.put("/x", "{}")), HasSubstr("Azure says OperationNotAllowed: it is locked"));
}

TEST(Secrets, GoOverTlsOrStayOnThisMachine) {
  for (const char* url : {"https://a.test", "http://127.0.0.1:80", "http://localhost/x"})
    EXPECT_TRUE(is_safe_for_secrets(url)) << url;
  for (const char* url : {"http://a.test", "http://127.0.0.1.a.test", "http://localhost:80@a.test", "a.test"})
    EXPECT_FALSE(is_safe_for_secrets(url)) << url;
}

}  // namespace
}  // namespace stoker::azure
