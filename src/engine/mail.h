// --mail-type, through the cluster's MailProg.
#pragma once

#include "engine/queue.h"

namespace stoker {

// In Slurm's words, which people's mail filters know.
std::string mail_subject(const Mail& mail, Time now);

// Starts the program and does not wait for it.
void send_mail(const std::string& program, const Mail& mail, Time now);

}  // namespace stoker
