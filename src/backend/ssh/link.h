// The way to the stoker at the far end: logging in, putting it there, and finding it again after a break.
#pragma once

#include <memory>
#include <set>

#include "backend/ssh/address.h"
#include "backend/ssh/companion.h"
#include "base/poller.h"
#include "wire/channel.h"

namespace stoker {

struct Waiting {
  int interrupt = -1;      // besides signals
  Millis grace = 2s;       // for the answer, once interrupted
  bool may_repeat = true;  // after a break
};

// It holds one session at a time, since some sites allow no more on a connection.
class SshLink {
 public:
  explicit SshLink(SshAddress address);
  SshLink(const SshLink&) = delete;
  SshLink& operator=(const SshLink&) = delete;
  ~SshLink() { hang_up(); }

  const SshAddress& address() const { return address_; }
  // These two are known once it has connected. The remote command goes after the first.
  const Strings& ssh_command() const { return ssh_command_; }
  uid_t far_uid() const { return far_uid_; }

  // The first connection is tried once, and later ones for an hour.
  Result<> connect(int interrupt = -1);
  // An answer may take any time: only ssh says when the connection is dead.
  Result<Message> exchange(Message request, const Waiting& waiting = {});
  template <class Request>
  Result<typename Request::Reply> ask(Request request, const Waiting& waiting = {}) {
    return expect<typename Request::Reply>(TRY(exchange(std::move(request), waiting)));
  }

  // The session's socket, for another program to speak on until `await_exit`.
  Result<Fd> hand_over();
  // One round of `poller` that also passes on what ssh says. An error once we are interrupted.
  Result<> wait(Poller poller, int interrupt = -1);
  // The remote command's status. That of ssh itself is an error.
  Result<ExitStatus> await_exit();

 private:
  void hang_up();
  Result<> start_ssh(const std::string& script, int input, int output);
  Result<std::optional<ExitStatus>> start_far_end(const std::string& script);
  Result<> copy_binary(const std::string& folder, std::size_t size);
  Result<> log_in();
  Result<std::optional<Message>> await_reply(const Waiting& waiting);
  void note_break();
  void relay_errors();
  Failure unreachable() const;

  SshAddress address_;
  Fd signals_;
  Strings ssh_command_;
  uid_t far_uid_ = 0;
  std::string start_script_;  // that worked; empty until one has

  std::unique_ptr<Companion> ssh_;
  std::optional<Channel> channel_;
  int unanswered_ = 0;
  Fd errors_;
  std::string unfinished_line_;
  std::set<std::string> said_at_login_;
  bool was_turned_away_ = false;

  struct Outage {
    Steady::time_point since = Steady::now();
    Steady::time_point retry_at = since;
    Millis pause = 500ms;
  };
  std::optional<Outage> outage_;
};

}  // namespace stoker
