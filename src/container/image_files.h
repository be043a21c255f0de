// The files in which enroot keeps an image's settings: /etc/environment and /etc/rc. Pure.
#pragma once

#include "base/environment.h"

namespace stoker::container {

struct ImageConfig {
  Strings variables;  // NAME=value
  std::string workdir;
  Strings entrypoint;
  Strings command;
};

std::string environment_file(const ImageConfig& config);
// Goes to the working folder and runs the entrypoint, with its own arguments or else the image's command.
std::string rc_file(const ImageConfig& config, std::string_view origin);

// `host` fills in ${NAME}.
Environment read_environment_file(std::string_view text, const Environment& host);
// "/" when it names none.
std::string workdir_in(std::string_view rc);

// What a task gets under pyxis: the job's variables, less its locale, under the image's.
Environment task_environment(Environment job, const Environment& image, std::span<const std::string> kept);
// What `enroot start` gives: the image's, the terminal's type, and what tells a job's processes who they are.
Environment start_environment(const Environment& host, const Environment& image);

}  // namespace stoker::container
