// HTTP through libcurl, which is loaded on first use: linking it would cost every sbatch 7 ms.
#pragma once

#include <map>

#include "base/clock.h"
#include "base/result.h"
#include "base/text.h"

namespace stoker::azure {

struct HttpRequest {
  std::string method;
  std::string url;
  Strings headers;
  std::string body;
};

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;

  std::optional<std::string> header(const std::string& name) const;
};

// The network and the clock, which tests replace.
struct Wire {
  std::function<Result<HttpReply>(const HttpRequest&)> send;
  std::function<void(Millis)> pause;
  std::function<Time()> now;
};

Wire real_wire();

// https://host:443 of a URL, in lower case.
std::string origin_of(std::string_view url);
bool is_on_loopback(std::string_view url);

}  // namespace stoker::azure
