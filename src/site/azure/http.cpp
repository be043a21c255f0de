#include "site/azure/http.h"

#include <dlfcn.h>

#include <array>
#include <memory>
#include <thread>

namespace stoker::azure {
namespace {

// From libcurl's ABI, which has not changed since 2006.
enum class CurlOption {
  Timeout = 13,
  BodySize = 60,
  ConnectTimeout = 78,
  NoSignal = 99,
  BodyTarget = 10001,
  Url = 10002,
  ErrorBuffer = 10010,
  Body = 10015,
  Headers = 10023,
  HeaderTarget = 10029,
  Method = 10036,
  NoProxy = 10177,
  Writer = 20011,
};
constexpr int kCurlResponseCode = 0x200002;
constexpr std::size_t kCurlErrorSize = 256;
// The list of a region's sizes takes a few megabytes.
constexpr std::size_t kLargestReply = 256 << 20;

struct Curl {
  void* (*open)() = nullptr;
  int (*set)(void*, CurlOption, ...) = nullptr;
  int (*perform)(void*) = nullptr;
  int (*get)(void*, int, ...) = nullptr;
  void (*close)(void*) = nullptr;
  void* (*append)(void*, const char*) = nullptr;
  void (*free_list)(void*) = nullptr;
};

Result<Curl> load_curl() {
  void* library = dlopen("libcurl.so.4", RTLD_LAZY);
  if (library == nullptr) library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
  bool is_whole = library != nullptr;
  const auto find = [&]<class Function>(const char* name, Function& function) {
    if (is_whole) function = reinterpret_cast<Function>(dlsym(library, name));
    is_whole = function != nullptr;
  };
  Curl curl;
  find("curl_easy_init", curl.open);
  find("curl_easy_setopt", curl.set);
  find("curl_easy_perform", curl.perform);
  find("curl_easy_getinfo", curl.get);
  find("curl_easy_cleanup", curl.close);
  find("curl_slist_append", curl.append);
  find("curl_slist_free_all", curl.free_list);
  if (!is_whole) return fail("cannot load libcurl.so.4").advise("Install curl, which brings it.");
  return curl;
}

std::size_t collect(const char* bytes, std::size_t size, std::size_t count, void* target) {
  std::string& text = *static_cast<std::string*>(target);
  if (text.size() > kLargestReply) return 0;
  text.append(bytes, size * count);
  return size * count;
}

// Each request has a handle of its own, so that a forked child shares no connection.
Result<HttpReply> send_with_curl(const HttpRequest& request) {
  static const Result<Curl> loaded = load_curl();
  const Curl curl = TRY(Result<Curl>{loaded});
  std::unique_ptr<void, void (*)(void*)> headers{curl.append(nullptr, "Expect:"), curl.free_list};
  const std::unique_ptr<void, void (*)(void*)> handle{curl.open(), curl.close};
  if (!handle || !headers) return fail("libcurl cannot start");
  for (const std::string& header : request.headers) curl.append(headers.get(), header.c_str());

  HttpReply reply;
  std::string head;
  std::array<char, kCurlErrorSize> problem{};
  const auto set = [&](CurlOption option, auto value) { curl.set(handle.get(), option, value); };
  set(CurlOption::Url, request.url.c_str());
  set(CurlOption::Method, request.method.c_str());
  set(CurlOption::Headers, headers.get());
  if (!request.body.empty()) {
    set(CurlOption::BodySize, static_cast<long>(request.body.size()));
    set(CurlOption::Body, request.body.data());
  }
  // Plain HTTP goes only to this machine and to its metadata service, and carries tokens.
  if (!origin_of(request.url).starts_with("https:")) set(CurlOption::NoProxy, "*");
  set(CurlOption::ConnectTimeout, 20L);
  set(CurlOption::Timeout, 180L);
  set(CurlOption::NoSignal, 1L);
  set(CurlOption::Writer, &collect);
  set(CurlOption::BodyTarget, &reply.body);
  set(CurlOption::HeaderTarget, &head);
  set(CurlOption::ErrorBuffer, problem.data());
  if (curl.perform(handle.get()) != 0)
    return fail("cannot reach {}: {}", origin_of(request.url), problem.data());

  long status = 0;
  curl.get(handle.get(), kCurlResponseCode, &status);
  reply.status = static_cast<int>(status);
  for (const std::string_view line : split(head, '\n')) {
    if (const auto [name, value] = cut(line, ':'); value) reply.headers[lower(name)] = trim(*value);
  }
  return reply;
}

}  // namespace

std::optional<std::string> HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::nullopt : std::optional{found->second};
}

Wire real_wire() {
  return {send_with_curl, [](Millis time) { std::this_thread::sleep_for(time); }, wall_clock};
}

std::string origin_of(std::string_view url) {
  const std::size_t host = url.find("://");
  if (host == std::string_view::npos) return "";
  std::string origin = lower(url.substr(0, url.find_first_of("/?#", host + 3)));
  if (origin.starts_with("https:") && origin.ends_with(":443")) origin.resize(origin.rfind(':'));
  return origin;
}

bool is_on_loopback(std::string_view url) {
  const std::string origin = origin_of(url);
  return std::ranges::any_of(words("http://127.0.0.1 http://localhost http://[::1]"), [&](const auto& host) {
    return origin == host || (origin.starts_with(host + ":") && parse_number(origin.substr(host.size() + 1)));
  });
}

}  // namespace stoker::azure
