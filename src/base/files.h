// Paths are plain strings: std::filesystem would cost every file a second to compile.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include "base/fd.h"
#include "base/text.h"

namespace stoker {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0666);
// Reads to the end, or until more than `limit` bytes have come.
Result<std::string> read_file(const std::string& path, std::size_t limit = std::string::npos);
// Refuses a larger one.
Result<std::string> read_file_within(const std::string& path, std::size_t most_mib);
Result<> write_file(const std::string& path, std::string_view data, mode_t mode = 0666);
// Under a temporary name first, so that a reader sees the old content or the new.
Result<> replace_file(const std::string& path, std::string_view data, mode_t mode = 0666);
// Opens a log for appending, making its folder if need be.
Result<Fd> open_log(const std::string& path, bool truncate, mode_t mode = 0666);

bool exists(const std::string& path);
// Also by a broken link, which is someone's file too.
bool is_taken(const std::string& path);
bool is_folder(const std::string& path);
Result<> make_folders(const std::string& path, mode_t mode = 0777);
// Sorted names. Empty when the folder cannot be read.
Strings list_folder(const std::string& path);
// Never follows a link.
void remove_tree(const std::string& path);

std::string_view base_name(std::string_view path);
std::string folder_of(std::string_view path);
// `path` as seen from `folder`.
std::string resolve(std::string_view folder, std::string_view path);
Result<std::string> real_path(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
Result<std::string> current_folder();

// Every executable file of that name along a colon-separated search path, in order.
Strings find_programs(std::string_view name, std::string_view search_path);

}  // namespace stoker
