#include "container/reference.h"

#include <array>

#include "base/encoding.h"
#include "base/files.h"
#include "container/settings.h"

namespace stoker::container {
namespace {

constexpr std::string_view kDockerHub = "docker.io";
constexpr auto kHubNames = std::to_array<std::string_view>(
    {"docker.io", "auth.docker.io", "index.docker.io", "registry-1.docker.io"});

// Each with skopeo's word for it.
constexpr auto kSchemes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"docker", "docker://"},
    {"dockerd", "docker-daemon:"},
    {"podman", "containers-storage:"},
    {"oci", "oci:"},
    {"oci-archive", "oci-archive:"},
    {"docker-archive", "docker-archive:"},
});

std::string file_name_for(std::string_view image) {
  return replace_all(replace_all(replace_all(image, "/", "+"), "@sha256:", "+"), ":", "+");
}

// Small letters, digits and those marks, and at least one.
bool is_spelt_with(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || contains(kDigits, c) || contains(marks, c);
  });
}

// A value may be in double quotes, and a comment may stand where a keyword would.
std::vector<std::pair<std::string, std::string>> netrc_fields(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> fields;
  std::string key;
  // The line is often copied from a registry's web page.
  for (const std::string& line : meaningful_lines(replace_all(text, kNoBreakSpace, " "))) {
    for (std::string_view rest = line; !rest.empty() && !(key.empty() && rest.starts_with('#'));) {
      const std::size_t quote = rest.starts_with('"') ? rest.find('"', 1) : std::string_view::npos;
      const bool is_quoted = quote != std::string_view::npos;
      const std::size_t end = is_quoted ? quote + 1 : std::min(rest.find_first_of(kBlanks), rest.size());
      const std::string_view word = is_quoted ? rest.substr(1, quote - 1) : rest.substr(0, end);
      rest = trim(rest.substr(end));
      if (!key.empty()) {
        fields.emplace_back(std::exchange(key, {}), word);
      } else if (lower(word) == "default") {
        // For any other machine. No password is sent to a registry that is not named.
        fields.emplace_back("machine", "");
      } else if (contains(std::array{"machine", "login", "password", "account"}, lower(word))) {
        key = lower(word);
      }
    }
  }
  return fields;
}

Result<Reference> in_registry(Reference reference, std::string_view rest) {
  // The last before a digest, since a user may be a mail address.
  if (const std::size_t at = rest.substr(0, rest.find("@sha256:")).rfind('@'); at != std::string_view::npos) {
    reference.user = rest.substr(0, at);
    rest.remove_prefix(at + 1);
  }
  const std::size_t end = contains(rest, '#') ? rest.find('#') : rest.find('/');
  const std::string_view first = rest.substr(0, end);
  const bool names_host =
      end != std::string_view::npos &&
      (rest[end] == '#' || first == "localhost" || first.find_first_of(".:") != std::string_view::npos);
  reference.registry = names_host && !contains(kHubNames, first) ? first : kDockerHub;
  if (names_host) rest.remove_prefix(end + 1);

  // Before enroot knew the @, a digest was given in the tag's place.
  const std::string spelt = replace_all(rest, ":sha256:", "@sha256:");
  const auto [tagged, digest] = cut(spelt, '@');
  const auto [image, tag] = cut(tagged, ':');
  if (!is_spelt_with(image, "._-/") || !is_spelt_with(lower(tag.value_or("latest")), "._-") ||
      !is_spelt_with(lower(reference.registry), "._-:[]") || contains(reference.user, ':')) {
    return fail("\"{}\" is no valid image name",
                contains(reference.user, ':') ? "docker://USER:PASSWORD@..." : reference.written)
        .advise(
            "Write docker://[USER@][REGISTRY#]IMAGE[:TAG], with the image in small letters. A password goes "
            "in .credentials.");
  }
  reference.is_pinned = digest.has_value();
  reference.name = file_name_for(spelt);
  reference.source +=
      fmt::format("{}/{}{}{}", reference.registry,
                  reference.registry == kDockerHub && !contains(image, '/') ? "library/" : "", image,
                  digest ? fmt::format("@{}", *digest) : fmt::format(":{}", tag.value_or("latest")));
  return reference;
}

}  // namespace

bool has_scheme(std::string_view text) {
  const auto [scheme, rest] = cut(text, ':');
  // docker:24 is an image on Docker Hub.
  const bool is_file = scheme == "oci" || scheme.ends_with("-archive");
  return rest && contains(kSchemes, scheme, &decltype(kSchemes)::value_type::first) &&
         (is_file || rest->starts_with("//"));
}

Result<Reference> parse_reference(std::string_view text) {
  if (!has_scheme(text)) {
    return fail("\"{}\" does not say where the image is", text)
        .advise(
            "Write docker://{} for a registry, oci:FOLDER[:TAG] for an OCI layout, or docker-archive:FILE.",
            text.find("://") == std::string_view::npos ? text : "IMAGE");
  }
  const std::string_view scheme = cut(text, ':').before;
  std::string_view rest = text.substr(scheme.size() + 1);
  if (rest.starts_with("//")) rest.remove_prefix(2);
  Reference reference{.written = std::string{text}};
  reference.source = std::ranges::find(kSchemes, scheme, &decltype(kSchemes)::value_type::first)->second;
  if (scheme == "docker") return in_registry(std::move(reference), rest);

  const bool is_in_store = scheme == "dockerd" || scheme == "podman";
  reference.source +=
      fmt::format("{}{}", rest, is_in_store && !contains(base_name(rest), ':') ? ":latest" : "");
  while (rest.ends_with('/')) rest.remove_suffix(1);
  reference.name = replace_all(file_name_for(is_in_store ? rest : base_name(rest)), ".tar", "");
  return reference;
}

std::optional<Login> find_login(std::string_view credentials, const Reference& image,
                                const Environment& environment) {
  struct Entry {
    std::string machine;
    Login login;
  };
  std::vector<Entry> entries;
  for (const auto& [key, written] : netrc_fields(credentials)) {
    // NVIDIA's registry has a user called $oauthtoken.
    const std::string expanded = written.starts_with('$') ? expand_variables(written, environment) : "";
    const std::string& value = expanded.empty() ? written : expanded;
    if (key == "machine") entries.push_back({lower(value)});
    if (key == "login" && !entries.empty()) entries.back().login.user = value;
    if (key == "password" && !entries.empty()) entries.back().login.password = value;
  }
  const std::string registry = lower(image.registry);
  // One host may have a registry on each of several ports.
  for (const std::string_view wanted : {std::string_view{registry}, cut(registry, ':').before}) {
    for (const auto& [machine, login] : entries) {
      const bool is_there = machine == wanted || (wanted == kDockerHub && contains(kHubNames, machine));
      if (is_there && (image.user.empty() || image.user == login.user)) return login;
    }
  }
  return std::nullopt;
}

std::string auth_file(std::string_view registry, const Login& login) {
  return fmt::format(R"({{"auths": {{"{}": {{"auth": "{}"}}}}}})", registry,
                     base64(login.user + ":" + login.password));
}

}  // namespace stoker::container
