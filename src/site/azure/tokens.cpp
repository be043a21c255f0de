#include "site/azure/tokens.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/subprocess.h"
#include "site/azure/documents.h"

namespace stoker::azure {
namespace {

constexpr Minutes kTokenMargin = 2min;
constexpr int kTokenTries = 5;

Seconds seconds_in(const Json& reply, std::string_view key) {
  return Seconds{parse_number<std::int32_t>(text_of(reply, key)).value_or(0)};
}

}  // namespace

bool is_safe_for_secrets(std::string_view url) {
  return origin_of(url).starts_with("https://") || is_on_loopback(url);
}

Result<std::string> Tokens::get() {
  if (wire_.now() + kTokenMargin < token_.expires) return token_.text;
  using Way = SignIn::Way;
  const bool has_secret = !environment_.get("AZURE_CLIENT_SECRET").value_or("").empty();
  const Way way = sign_in_.way != Way::Usual ? sign_in_.way : has_secret ? Way::Secret : Way::Cli;
  token_ = TRY(way == Way::Secret ? from_secret() : way == Way::Cli ? from_cli() : from_metadata());
  return token_.text;
}

Result<Tokens::Token> Tokens::ask(const HttpRequest& request) const {
  Result<HttpReply> reply = wire_.send(request);
  for (int tries = 1; tries < kTokenTries && reply && (reply->status == 429 || reply->status >= 500);
       ++tries) {
    wire_.pause(
        Seconds{std::clamp(parse_number(reply->header("retry-after").value_or("")).value_or(tries), 0, 60)});
    reply = wire_.send(request);
  }
  const Json answer = parse_document(TRY(Result<HttpReply>{reply}).body);
  Token token{text_of(answer, "access_token"), wire_.now() + seconds_in(answer, "expires_in")};
  if (reply->status == 200 && !token.text.empty()) return token;
  return fail("{} gave no token: HTTP {} {} {}", origin_of(request.url), reply->status,
              text_of(answer, "error"), trim(cut(text_of(answer, "error_description"), '\n').before));
}

Result<Tokens::Token> Tokens::from_secret() const {
  Strings values;
  for (const std::string_view name : {"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"}) {
    if (values.emplace_back(url_encoded(environment_.get(name).value_or(""))).empty()) {
      return fail("{} is not set", name)
          .advise("Signing in with a secret takes AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.");
    }
  }
  std::string login = sign_in_.login_url;
  if (login.empty()) login = environment_.get("AZURE_AUTHORITY_HOST").value_or("");
  if (login.empty()) login = "login.microsoftonline.com";
  if (origin_of(login).empty()) login = "https://" + login;
  if (!is_safe_for_secrets(login))
    return fail("AZURE_AUTHORITY_HOST is not an https address").advise("The secret is sent to no other.");

  auto token = ask({"POST",
                    fmt::format("{}/{}/oauth2/v2.0/token", origin_of(login), values[0]),
                    {"Content-Type: application/x-www-form-urlencoded"},
                    fmt::format("grant_type=client_credentials&client_id={}&client_secret={}&scope={}",
                                values[1], values[2], url_encoded(sign_in_.management_url + "/.default"))});
  if (token) return token;
  return Failure{token.error()}.advise("Check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.");
}

Result<Tokens::Token> Tokens::from_metadata() const {
  auto token = ask({"GET",
                    fmt::format("{}/metadata/identity/oauth2/token?api-version=2018-02-01&resource={}",
                                sign_in_.metadata_url, url_encoded(sign_in_.management_url + "/")),
                    {"Metadata: true"}});
  if (token) return token;
  return Failure{token.error()}.advise(
      "AzureIdentity=managed works only on a machine in Azure that has one.");
}

Result<Tokens::Token> Tokens::from_cli() const {
  const Answer answer =
      TRY(run_program({{"az", "account", "get-access-token", "--output", "json", "--resource",
                        sign_in_.management_url, "--subscription", sign_in_.subscription},
                       environment_}));
  const Json reply = parse_document(answer.output);
  Token token{text_of(reply, "accessToken")};
  if (!answer.exit.succeeded() || token.text.empty()) {
    return fail("not signed in to Azure: {}",
                answer.exit.code == kExitNotFound ? "there is no az command" : trim(answer.errors))
        .advise("Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.");
  }
  // Before 2.54 it gives the expiry only in local time, but its tokens have five minutes left.
  const auto expires = parse_number<std::uint32_t>(text_of(reply, "expires_on"));
  token.expires = expires ? Time{Seconds{*expires}} : wire_.now() + 5min;
  return token;
}

}  // namespace stoker::azure
