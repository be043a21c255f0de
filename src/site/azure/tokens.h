// Signing in to Azure.
#pragma once

#include "base/environment.h"
#include "site/azure/http.h"

namespace stoker::azure {

struct SignIn {
  // `Usual` is a secret if the environment has one, and else the CLI. It is never the managed identity.
  enum class Way { Usual, Secret, Cli, Managed };

  Way way = Way::Usual;
  std::string subscription;
  std::string management_url = "https://management.azure.com";
  std::string login_url;  // empty: AZURE_AUTHORITY_HOST, or the public cloud's
  std::string metadata_url = "http://169.254.169.254";
};

// A service for secrets or tokens must be behind TLS, or on this machine.
bool is_safe_for_secrets(std::string_view url);

class Tokens {
 public:
  Tokens(SignIn sign_in, Environment environment, Wire wire)
      : sign_in_(std::move(sign_in)), environment_(std::move(environment)), wire_(std::move(wire)) {}

  // One with some minutes left.
  Result<std::string> get();
  void forget() { token_ = {}; }

 private:
  struct Token {
    std::string text;
    Time expires;
  };

  Result<Token> from_secret() const;
  Result<Token> from_cli() const;
  Result<Token> from_metadata() const;
  Result<Token> ask(const HttpRequest& request) const;

  SignIn sign_in_;
  Environment environment_;
  Wire wire_;
  Token token_;
};

}  // namespace stoker::azure
