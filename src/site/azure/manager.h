// Azure Resource Manager's protocol: tokens, throttling, paging, and operations that outlast their request.
#pragma once

#include "site/azure/documents.h"
#include "site/azure/tokens.h"

namespace stoker::azure {

// Paths are within the subscription, and carry their api-version.
class ResourceManager {
 public:
  ResourceManager(const SignIn& sign_in, Environment environment, const Wire& wire);

  // Null if there is no such thing.
  Result<Json> find(const std::string& path);
  // The items of every page. Empty if what would hold them does not exist.
  Result<Json> list(const std::string& path);
  // These return once Azure has finished. What is absent counts as removed.
  Result<> put(const std::string& path, std::string body);
  Result<> remove(const std::string& path);
  // Until a resource is no longer being made, changed or deleted.
  Result<Json> await_rest(const std::string& path);

  const Wire& wire() const { return wire_; }

 private:
  // Any reply that another try would not change.
  Result<HttpReply> send(const std::string& method, const std::string& url, std::string body = {});
  Result<> await_operation(HttpReply reply);

  std::string origin_;
  std::string root_;
  Wire wire_;
  Tokens tokens_;
};

}  // namespace stoker::azure
