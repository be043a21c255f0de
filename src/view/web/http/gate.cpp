#include "view/web/http/gate.h"

#include <sys/random.h>
#include <sys/stat.h>

#include <array>

#include "base/encoding.h"
#include "base/files.h"

namespace stoker::web {
namespace {

constexpr std::size_t kShortestToken = 16;
constexpr std::size_t kLongestToken = 256;

// In a time that depends on the lengths alone.
bool is_the_token(std::string_view given, std::string_view token) {
  if (given.size() != token.size()) return false;
  volatile int difference = 0;
  for (std::size_t i = 0; i < token.size(); ++i) difference = difference | (given[i] ^ token[i]);
  return difference == 0;
}

// On any port, since a tunnel's near end may have another. Any other name may be a site's, pointed here.
bool names_loopback(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && parse_number<std::uint16_t>(host.substr(colon + 1)))
    host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

}  // namespace

Result<std::string> make_token() {
  std::array<std::uint64_t, 2> bits{};
  if (getrandom(bits.data(), sizeof bits, 0) != sizeof bits) return fail_errno("cannot get a random number");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

Result<std::string> token_in_file(const std::string& path) {
  if (!exists(path)) {
    std::string token = TRY(make_token());
    const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(write_all(file.get(), token + "\n"));
    return token;
  }
  const Fd file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("{} is not a file, so it holds no token", path).advise("Name a file; a missing one is made.");
  if (status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
    return fail("{} is not private to you, so its token is no secret", path)
        .advise("Remove it to get a new token, or run: chmod 600 {}", shell_quote(path));
  }
  const std::string text = replace_all(TRY(read_all(file.get(), 2 * kLongestToken)), kByteOrderMark, "");
  std::string token{trim(text)};
  if (token.size() < kShortestToken || token.size() > kLongestToken || url_encoded(token) != token) {
    return fail("{}:1: a token is one word of {} to {} letters, digits and -._~", path, kShortestToken,
                kLongestToken)
        .advise("Remove the file to get a new token.");
  }
  return token;
}

std::optional<Response> refusal_of(const Request& request, std::string_view token) {
  const std::string host = lower(request.header("host"));
  if (!names_loopback(host))
    return Response{Status::Forbidden, "Open this as 127.0.0.1 or localhost.\n", kPlainText};
  if (request.headers.contains("origin") && lower(request.header("origin")) != "http://" + host)
    return Response{Status::Forbidden, "Other sites' pages may not ask.\n", kPlainText};
  const std::string authorization = request.header("authorization");
  const auto [scheme, bearer] = cut(authorization, ' ');
  if (is_the_token(request.parameter("token"), token) ||
      (equal_ignoring_case(scheme, "bearer") && is_the_token(trim(bearer.value_or("")), token)))
    return std::nullopt;
  return Response{Status::Unauthorized,
                  "The token is missing or wrong. Open the whole address that was printed at the start.\n",
                  kPlainText,
                  {{"WWW-Authenticate", "Bearer"}}};
}

}  // namespace stoker::web
