// What an ordinary user of a shared engine may ask, and may be told. Pure.
#pragma once

#include "wire/codec.h"

namespace stoker {

// Slurm's words.
Failure access_denied();

// Refuses what is for administrators. So is every kind of request that it does not know.
Result<> check_is_open(const Message& request);

Result<> check_owner(const JobRecord& job, uid_t caller);
Result<> check_action(const JobRecord& job, JobAction action, uid_t caller);
Result<> check_change(const JobRecord& before, const JobRecord& after, uid_t caller);

// Takes out of other users' jobs what may hold a script or a secret.
void censor(Message& reply, uid_t caller);

}  // namespace stoker
