// The engine's connections. Each user's requests stand in a line of their own, and the lines take turns, so a
// flood delays other users by one slice.
#include "engine/access.h"
#include "engine/engine.h"
#include "keeper/shortage.h"

namespace stoker {
namespace {

constexpr int kCallersPerTurn = 64;
constexpr std::size_t kFewCallers = 8;
constexpr Millis kSlice{5};

// For each user of a shared engine.
constexpr int kMostConnections = 1024;
constexpr std::size_t kMostInputBytes = 32 * kBytesPerMiB;
constexpr std::size_t kMostUnreadBytes = 256 * kBytesPerMiB;
// Where descriptors are few, one user gets this part of them.
constexpr int kUsersToRoomFor = 4;

void turn_away(Peer peer, const Error& error) {
  Channel channel{std::move(peer.socket)};
  channel.post(Refusal{error});
  channel.flush();
}

}  // namespace

Engine::Client::Client(Engine& engine, std::uint64_t key, Peer peer)
    : link(engine.reactor_, std::move(peer.socket), [&engine, key] { engine.listen_to(key); }),
      uid(peer.uid),
      gid(peer.gid) {}

void Engine::await_clients() {
  on_caller_.emplace(reactor_, listener_.get(), [this] { accept_clients(); });
}

std::optional<Peer> Engine::accept_one() {
  return home_.is_shared ? accept_anybody(listener_.get()) : accept_peer(listener_.get());
}

void Engine::accept_clients() {
  const auto most = std::min<long>(kMostConnections, sysconf(_SC_OPEN_MAX) / kUsersToRoomFor);
  const std::size_t room = most_connections();
  // One a turn would starve a crowd, and all of them could starve the commit.
  for (int accepted = 0; accepted < kCallersPerTurn; ++accepted) {
    // The rest wait in the backlog, or they would leave none for jobs.
    if (clients_.size() >= kFewCallers && clients_.size() + queue_.jobs().running_count() >= room)
      return on_caller_.reset();
    auto peer = accept_one();
    if (!peer && (errno == EMFILE || errno == ENFILE)) on_caller_.reset();
    if (!peer) return;
    User& user = users_[peer->uid];
    if (home_.is_shared && user.connections >= most) {
      turn_away(*std::move(peer),
                fail("you have {} connections to the engine, which is the most for one user", most)
                    .advise("Each srun or salloc that waits has one. Use sbatch for many jobs.")
                    .error());
      continue;
    }
    ++user.connections;
    const ClientKey key = next_key_++;
    clients_.try_emplace(key, *this, key, *std::move(peer));
    listen_to(key);
  }
}

// Hangs up on it if its user has us hold too much. One answer of any size is not too much.
void Engine::weigh(Client& client) {
  if (!home_.is_shared) return;
  Channel& channel = client.link.channel;
  User& user = users_.at(client.uid);
  const std::size_t unread_before = user.unread_bytes;
  const bool has_grown = channel.output_burden() > client.unread_bytes;
  const auto note = [&] {
    user.input_bytes += channel.input_burden() - std::exchange(client.input_bytes, channel.input_burden());
    user.unread_bytes +=
        channel.output_burden() - std::exchange(client.unread_bytes, channel.output_burden());
  };
  note();
  if (user.input_bytes <= kMostInputBytes && (!has_grown || unread_before <= kMostUnreadBytes)) return;
  channel.hang_up();
  note();
}

void Engine::listen_to(ClientKey key) {
  Client& client = clients_.at(key);
  client.link.flush();
  client.link.channel.fill();
  line_up(key, client);
}

void Engine::line_up(ClientKey key, Client& client) {
  weigh(client);
  if (!std::exchange(client.is_in_line, true)) users_.at(client.uid).line.push_back(key);
}

void Engine::serve_one(ClientKey key) {
  Client& client = clients_.at(key);
  Channel& channel = client.link.channel;
  client.is_in_line = false;
  if (auto request = channel.next()) {
    auto reply = answer(key, *request);
    if (reply && !queue_.is_administrator(client.uid)) censor(*reply, client.uid);
    if (!reply || !reply->is<Reconfigure>())
      replies_.emplace_back(key, reply ? *std::move(reply) : Refusal{std::move(reply.error())});
    if (channel.input_burden() > 0 || channel.is_closed()) line_up(key, client);
    return weigh(client);
  }
  if (!channel.is_closed()) return;
  if (client.cancels_on_hangup) control(client, {JobAction::Cancel, {{*client.cancels_on_hangup}}});
  channel.hang_up();
  weigh(client);
  --users_.at(client.uid).connections;
  watches_.erase(key);
  clients_.erase(key);
}

void Engine::serve_users() {
  for (auto& [uid, user] : users_) {
    for (const auto end = Steady::now() + kSlice; !user.line.empty() && Steady::now() < end;) {
      const ClientKey key = user.line.front();
      user.line.pop_front();
      serve_one(key);
    }
  }
  std::erase_if(users_, [](const auto& entry) { return entry.second.connections == 0; });
}

bool Engine::has_unserved() const {
  return std::ranges::any_of(users_, [](const auto& entry) { return !entry.second.line.empty(); });
}

void Engine::send_replies() {
  delay_replies_for_gpus();
  for (auto& [key, watch] : watches_) {
    const Phase phase = queue_.phase(watch.job);
    if (std::exchange(watch.told, phase) != phase) replies_.emplace_back(key, Progress{phase});
  }
  for (const auto& [key, reply] : std::exchange(replies_, {})) {
    const auto found = clients_.find(key);
    if (found == clients_.end()) continue;
    Client& client = found->second;
    client.link.channel.post(reply);
    client.link.flush();
    weigh(client);
    if (client.link.channel.is_closed()) line_up(key, client);
  }
}

// Those in the backlog too: after a bare hang-up they would start engine after engine, and never learn why.
void Engine::refuse_all(const Error& error) {
  for (auto& [key, reply] : std::span{replies_}.subspan(committed_replies_)) reply = Refusal{error};
  watches_.clear();
  send_replies();
  while (auto peer = accept_one()) turn_away(*std::move(peer), error);
}

}  // namespace stoker
