#include "view/web/http/message.h"

// As in engine/reactor.cpp: Asio's inline functions must be the same in both.
#define BOOST_ASIO_DISABLE_THREADS
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/encoding.h"

namespace stoker::web {
namespace {

namespace http = boost::beast::http;

// A browser sends the cookies of every server on localhost.
constexpr std::uint32_t kMostHeaderBytes = 64 * 1024;
constexpr std::uint64_t kMostBodyBytes = 4096;

constexpr std::string_view kConstantHeaders =
    "Connection: close\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    // The token is in the address. With no-referrer, a form's own Origin would be "null".
    "Referrer-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n";

std::string value_in(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

}  // namespace

std::string Request::parameter(const std::string& name) const { return value_in(query, name); }
std::string Request::header(const std::string& name) const { return value_in(headers, name); }

class RequestReader::Parser final : public http::basic_parser<true> {
 public:
  Request request;

 private:
  using Code = boost::beast::error_code;
  using View = boost::beast::string_view;

  void on_request_impl(http::verb, View method, View target, int, Code& code) override {
    request.method = method;
    const auto [path, query] = cut({target.data(), target.size()}, '?');
    if (!path.starts_with('/')) code = http::error::bad_target;
    for (const std::string& segment : words(path, "/")) request.path.push_back(url_decoded(segment));
    for (const std::string& pair : words(replace_all(query.value_or(""), "+", " "), "&")) {
      const auto [name, value] = cut(pair, '=');
      request.query[url_decoded(name)] = url_decoded(value.value_or(""));
    }
  }

  void on_field_impl(http::field, View name, View value, Code&) override {
    const auto [field, is_new] = request.headers.try_emplace(lower({name.data(), name.size()}));
    field->second.append(is_new ? "" : ", ").append(value.data(), value.size());
  }

  std::size_t on_body_impl(View body, Code&) override { return body.size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, View body, Code&) override { return body.size(); }
  void on_response_impl(int, View, int, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, View, Code&) override {}
  void on_finish_impl(Code&) override {}
};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(kMostHeaderBytes);
  parser_->body_limit(kMostBodyBytes);
}

RequestReader::~RequestReader() = default;

Result<std::optional<Request>> RequestReader::feed(std::string_view bytes) {
  unread_ += bytes;
  while (!parser_->is_done()) {
    boost::beast::error_code code;
    if (!unread_.empty()) unread_.erase(0, parser_->put(boost::asio::buffer(unread_), code));
    if (code && code != http::error::need_more) return fail("{}", code.message());
    // Beast has no limit for a chunk's header.
    if (unread_.size() > kMostHeaderBytes) return fail("header limit exceeded");
    if (!parser_->is_done() && (code || unread_.empty())) return std::nullopt;
  }
  return std::move(parser_->request);
}

std::string on_the_wire(const Response& response, bool with_body) {
  const auto code = static_cast<unsigned>(response.status);
  std::string text = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}", code,
                                 std::string{http::obsolete_reason(http::int_to_status(code))}, response.type,
                                 response.body.size(), kConstantHeaders);
  Fields headers = response.headers;
  headers.try_emplace("Cache-Control", "no-store");
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  return text.append("\r\n").append(with_body ? std::string_view{response.body} : "");
}

}  // namespace stoker::web
