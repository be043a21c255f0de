// Requests and responses as plain values, and their form on the wire.
#pragma once

#include <map>
#include <memory>

#include "base/result.h"
#include "base/text.h"

namespace stoker::web {

enum class Status {
  Ok = 200,
  SeeOther = 303,
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  MethodNotAllowed = 405,
  Conflict = 409,
  InternalError = 500,
  Unavailable = 503,
};

using Fields = std::map<std::string, std::string>;

struct Request {
  std::string method;
  Strings path;    // its segments, decoded
  Fields query;    // decoded; the last of a name wins
  Fields headers;  // by lower-case name; repeats are joined with commas

  // Both are empty for what was not sent.
  std::string parameter(const std::string& name) const;
  std::string header(const std::string& name) const;
};

inline constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

struct Response {
  Status status = Status::Ok;
  std::string body;
  std::string_view type = "text/html; charset=utf-8";
  Fields headers;
};

// Takes one request, in whatever pieces it comes. Its body is read and dropped.
class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  // Absent until the request is whole.
  Result<std::optional<Request>> feed(std::string_view bytes);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
  std::string unread_;
};

// With the headers that every response has. The connection is to be closed after it.
std::string on_the_wire(const Response& response, bool with_body = true);

}  // namespace stoker::web
