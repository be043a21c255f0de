#include "site/azure/manager.h"

#include "base/json.h"

namespace stoker::azure {
namespace {

// The interface of a machine that could not be made stays reserved for three minutes.
constexpr Minutes kRetryPatience = 10min;
// A Bastion takes ten minutes or more.
constexpr Minutes kOperationPatience = 60min;
constexpr int kMostFaults = 4;

constexpr std::string_view kPassingCodes =
    "NicReservedForAnotherVm AnotherOperationInProgress RetryableError PrincipalNotFound "
    "ReferencedResourceNotProvisioned";

struct Remedy {
  std::string_view codes;
  std::string_view gist;
  std::string_view advice;
};
constexpr auto kRemedies = std::to_array<Remedy>({
    {"AllocationFailed ZonalAllocationFailed OverconstrainedAllocationRequest "
     "OverconstrainedZonalAllocationRequest SkuNotAvailable",
     "no capacity", "Azure has no such machine free now. Try later, or another size or region."},
    {"QuotaExceeded ResourceQuotaExceeded", "no quota",
     "`stoker cloud plan` names the quota. Ask for more under Quotas in Azure's portal."},
    {"AuthorizationFailed LinkedAuthorizationFailed", "not permitted",
     "`stoker cloud plan` names the permissions that are missing."},
    {"MissingSubscriptionRegistration", "a provider is not registered",
     "Register it: az provider register --namespace NAME"},
    {"MarketplacePurchaseEligibilityFailed", "the image may not be bought",
     "Accept its terms: stoker cloud up --accept-terms"},
    {"SubscriptionNotFound InvalidSubscriptionId InvalidAuthenticationTokenTenant", "no such subscription",
     "Check AzureSubscription in stoker.conf, and the tenant that you are signed in to."},
    {"RequestDisallowedByPolicy", "forbidden by a policy", "Ask the subscription's owner about that policy."},
});

Failure refusal_in(const Json& reply, int status) {
  std::string code = text_of(reply, "error.code");
  const std::string message = text_of(reply, "error.message");
  if (code.empty()) code = fmt::format("HTTP {}", status);
  const auto says = [&](std::string_view phrase) { return lower(message).find(phrase) != std::string::npos; };
  const bool lacks_quota = code == "OperationNotAllowed" && (says("quota") || says("lowprioritycores"));
  for (const Remedy& remedy : kRemedies) {
    if (contains(words(remedy.codes), lacks_quota ? "QuotaExceeded" : code))
      return fail("{} ({}): {}", remedy.gist, code, message).advise("{}", remedy.advice);
  }
  return fail("Azure says {}: {}", code, message);
}

Failure refusal_in(const HttpReply& reply) { return refusal_in(parse_document(reply.body), reply.status); }

bool is_success(const HttpReply& reply) { return reply.status / 100 == 2; }

// A mistyped subscription is also a 404, and must not pass for an empty one.
bool is_absence(const HttpReply& reply) {
  return reply.status == 404 && text_of(parse_document(reply.body), "error.code") != "SubscriptionNotFound";
}

// Without a word from Azure it grows to 16 s, within the 12 reads a minute that a machine allows.
Millis pause_after(const HttpReply& reply, int round) {
  const auto asked = parse_number(reply.header("retry-after").value_or(""));
  return asked ? std::max<Millis>(Seconds{*asked}, 100ms) : Seconds{1 << std::min(round, 4)};
}

bool has_ended(std::string_view state) { return contains(words("succeeded failed canceled"), lower(state)); }

Failure still_busy() {
  return fail("Azure has not finished after {} minutes", kOperationPatience.count())
      .advise("Run the command again, and it goes on from there.");
}

}  // namespace

ResourceManager::ResourceManager(const SignIn& sign_in, Environment environment, const Wire& wire)
    : origin_(origin_of(sign_in.management_url)),
      root_(fmt::format("{}/subscriptions/{}", origin_, sign_in.subscription)),
      wire_(wire),
      tokens_(sign_in, std::move(environment), wire) {}

Result<HttpReply> ResourceManager::send(const std::string& method, const std::string& url, std::string body) {
  if (origin_of(url) != origin_)
    return fail("Azure's answer points to {}, and the token goes only to {}", origin_of(url), origin_);
  HttpRequest request{method, url, {}, std::move(body)};
  const Time deadline = wire_.now() + kRetryPatience;
  int faults = 0;
  bool has_fresh_token = false;
  for (int round = 0;; ++round) {
    const std::string token = TRY(tokens_.get());
    request.headers = {"Authorization: Bearer " + token, "Content-Type: application/json"};
    Result<HttpReply> reply = wire_.send(request);
    if (reply && is_success(*reply)) return reply;
    const bool is_expired = reply && reply->status == 401;
    if (!std::exchange(has_fresh_token, is_expired) && is_expired) {
      tokens_.forget();
      continue;
    }
    const bool may_pass =
        !reply || reply->status >= 500 || reply->status == 408
            ? ++faults <= kMostFaults
            : reply->status == 429 ||
                  contains(words(kPassingCodes), text_of(parse_document(reply->body), "error.code"));
    const Millis pause = pause_after(reply.value_or(HttpReply{}), round);
    if (!may_pass || wire_.now() + pause > deadline) return reply;
    wire_.pause(pause);
  }
}

Result<Json> ResourceManager::find(const std::string& path) {
  const HttpReply reply = TRY(send("GET", root_ + path));
  if (is_absence(reply)) return Json();
  if (!is_success(reply)) return refusal_in(reply);
  Json found = parse_document(reply.body);
  if (found.is_null()) return fail("{} did not answer in JSON", origin_).advise("Check AzureManagementUrl.");
  return found;
}

Result<Json> ResourceManager::list(const std::string& path) {
  Json items = Json::array();
  for (std::string url = root_ + path; !url.empty();) {
    const HttpReply reply = TRY(send("GET", url));
    if (is_absence(reply) && url == root_ + path) break;
    const Json page = parse_document(reply.body);
    if (!is_success(reply) || !part_of(page, "value").is_array()) return refusal_in(reply);
    for (const Json& item : items_of(page, "value")) items.push_back(item);
    url = text_of(page, "nextLink");
  }
  return items;
}

Result<> ResourceManager::await_operation(HttpReply reply) {
  const auto operation = reply.header("azure-asyncoperation");
  const auto location = reply.status == 202 ? reply.header("location") : std::nullopt;
  if (!operation && !location) return {};
  const Time deadline = wire_.now() + kOperationPatience;
  for (int round = 0; wire_.now() < deadline; ++round) {
    wire_.pause(pause_after(reply, round));
    reply = TRY(send("GET", operation ? *operation : *location));
    if (!is_success(reply)) return refusal_in(reply);
    const Json progress = parse_document(reply.body);
    const std::string state = text_of(progress, "status");
    if (operation ? equal_ignoring_case(state, "Succeeded") : reply.status != 202) return {};
    if (operation && has_ended(state))
      return part_of(progress, "error").is_null() ? fail("Azure says {}", state)
                                                  : refusal_in(progress, reply.status);
  }
  return still_busy();
}

Result<Json> ResourceManager::await_rest(const std::string& path) {
  const Time deadline = wire_.now() + kOperationPatience;
  for (int round = 0; wire_.now() < deadline; ++round) {
    Json resource = TRY(find(path));
    const std::string state = text_of(resource, "properties.provisioningState");
    if (state.empty() || has_ended(state)) return resource;
    wire_.pause(pause_after({}, round));
  }
  return still_busy();
}

Result<> ResourceManager::put(const std::string& path, std::string body) {
  const HttpReply reply = TRY(send("PUT", root_ + path, std::move(body)));
  if (!is_success(reply)) return refusal_in(reply);
  if (reply.header("azure-asyncoperation") || reply.status == 202) return await_operation(reply);
  std::string state = text_of(parse_document(reply.body), "properties.provisioningState");
  if (!state.empty() && !has_ended(state))
    state = text_of(TRY(await_rest(path)), "properties.provisioningState");
  if (state.empty() || equal_ignoring_case(state, "Succeeded")) return {};
  return fail("Azure says {}", state);
}

Result<> ResourceManager::remove(const std::string& path) {
  const HttpReply reply = TRY(send("DELETE", root_ + path));
  if (is_absence(reply)) return {};
  if (!is_success(reply)) return refusal_in(reply);
  return await_operation(reply);
}

}  // namespace stoker::azure
