#include "commands/mpi/pmi_server.h"

namespace stoker {
namespace {

constexpr std::size_t kLengthWidth = 6;
constexpr std::size_t kMaxValue = 1024;
constexpr std::size_t kMaxRequest = 65'536;
constexpr const char* kMappingKey = "PMI_process_mapping";

std::map<std::string, std::string> parse_line(std::string_view line) {
  std::map<std::string, std::string> fields;
  while (!line.empty()) {
    // These come last, and may hold blanks.
    const bool takes_the_rest = line.starts_with("value=") || line.starts_with("message=");
    const Cut word = takes_the_rest ? Cut{line} : cut(line, ' ');
    const Cut field = cut(word.before, '=');
    fields.emplace(field.before, field.after.value_or(""));
    line = word.after.value_or("");
  }
  return fields;
}

std::map<std::string, std::string> parse_frame(std::string_view body) {
  std::map<std::string, std::string> fields;
  std::string text;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const bool is_escape = body.substr(at).starts_with(";;");
    if (is_escape) ++at;
    if (is_escape || body[at] != ';') {
      text += body[at];
      continue;
    }
    const Cut field = cut(text, '=');
    fields.emplace(field.before, field.after.value_or(""));
    text.clear();
  }
  return fields;
}

}  // namespace

std::string process_mapping(std::span<const int> node_of_rank) {
  struct Run {
    int first_node, nodes, ranks_on_each;
    bool operator==(const Run&) const = default;
  };
  std::vector<Run> runs;
  for (auto first = node_of_rank.begin(); first != node_of_rank.end();) {
    const auto end = std::find_if(first, node_of_rank.end(), [&](int node) { return node != *first; });
    const int ranks = static_cast<int>(end - first);
    if (!runs.empty() && runs.back().ranks_on_each == ranks &&
        runs.back().first_node + runs.back().nodes == *first) {
      ++runs.back().nodes;
    } else {
      runs.push_back({*first, 1, ranks});
    }
    first = end;
  }
  if (std::ranges::count(runs, runs.front()) == std::ssize(runs)) runs.resize(1);
  std::string text = "(vector";
  for (const Run& run : runs)
    text += fmt::format(",({},{},{})", run.first_node, run.nodes, run.ranks_on_each);
  return text + ")";
}

PmiServer::PmiServer(MpiWorld world)
    : world_(std::move(world)), clients_(world_.size()), node_attributes_(world_.nodes.size()) {
  job_attributes_["universeSize"] = std::to_string(world_.size());
  // Without it, ranks compare their host names.
  if (const std::string mapping = process_mapping(world_.node_of_rank); mapping.size() < kMaxValue)
    values_[kMappingKey] = job_attributes_[kMappingKey] = mapping;
}

void PmiServer::receive(int rank, std::string_view bytes) {
  Client& client = clients_[rank];
  client.input += bytes;
  while (take_request(rank)) {
    if (client.version == 0) {
      greet(rank);
    } else if (client.version == 1) {
      answer_pmi1(rank);
    } else {
      answer_pmi2(rank);
    }
  }
  if (client.input.size() <= kMaxRequest) return;
  client.input.clear();
  if (client.version != 0) abort(rank, 1, fmt::format("its PMI request is over {} bytes", kMaxRequest));
}

bool PmiServer::take_request(int rank) {
  Client& client = clients_[rank];
  const std::string_view input = client.input;
  if (client.version != 2) {
    const Cut line = cut(input, '\n');
    if (!line.after) return false;
    client.request = parse_line(line.before);
    client.input.erase(0, line.before.size() + 1);
    return true;
  }
  if (input.size() < kLengthWidth) return false;
  const auto length = parse_number<std::size_t>(trim(input.substr(0, kLengthWidth)));
  if (!length) {
    client.input.clear();
    abort(rank, 1, "its PMI-2 request does not begin with a length");
    return false;
  }
  if (input.size() < kLengthWidth + *length) return false;
  client.request = parse_frame(input.substr(kLengthWidth, *length));
  client.input.erase(0, kLengthWidth + *length);
  return true;
}

void PmiServer::greet(int rank) {
  Client& client = clients_[rank];
  // A program that knows nothing of PMI may write anything to a descriptor that it finds open.
  if (client.request["cmd"] != "init") return;
  const int version = parse_number(client.request["pmi_version"]).value_or(0);
  const bool is_known = version == 1 || version == 2;
  send_line(rank, "response_to_init",
            {{"pmi_version", version == 1 ? "1" : "2"}, {"pmi_subversion", version == 1 ? "1" : "0"}},
            is_known ? 0 : -1);
  if (!is_known) return;
  client.version = version;
  events_.push_back({RankEvent::Kind::Joined, rank});
}

void PmiServer::answer_pmi1(int rank) {
  Table& request = clients_[rank].request;
  const std::string& command = request[request.contains("mcmd") ? "mcmd" : "cmd"];
  if (command == "init") return greet(rank);
  if (command == "get_maxes") {
    return send_line(
        rank, "maxes",
        {{"kvsname_max", "256"}, {"keylen_max", "64"}, {"vallen_max", std::to_string(kMaxValue)}});
  }
  if (command == "get_appnum") return send_line(rank, "appnum", {{"appnum", "0"}});
  if (command == "get_my_kvsname") return send_line(rank, "my_kvsname", {{"kvsname", world_.name}});
  if (command == "get_universe_size")
    return send_line(rank, "universe_size", {{"size", std::to_string(world_.size())}});
  if (command == "put") {
    values_[request["key"]] = request["value"];
    return send_line(rank, "put_result");
  }
  if (command == "get") {
    const auto found = values_.find(request["key"]);
    if (found == values_.end()) return send_line(rank, "get_result", {{"msg", "key_not_found"}}, 1);
    return send_line(rank, "get_result", {{"value", found->second}});
  }
  if (command == "barrier_in") return enter_fence(rank);
  if (command == "finalize") {
    send_line(rank, "finalize_ack");
    return finalize(rank);
  }
  if (command == "abort")
    return abort(rank, parse_number(request["exitcode"]).value_or(1), request["message"]);
  abort(rank, 1, fmt::format("it asked for PMI's '{}', which stoker does not serve", command));
}

void PmiServer::answer_pmi2(int rank) {
  Client& client = clients_[rank];
  Table& request = client.request;
  const std::string& command = request["cmd"];
  const int node = world_.node_of_rank[rank];
  if (command == "fullinit") {
    return send_frame(rank, {{"pmi-version", "2"},
                             {"pmi-subversion", "0"},
                             {"rank", std::to_string(rank)},
                             {"size", std::to_string(world_.size())},
                             {"appnum", "0"},
                             {"debugged", "FALSE"},
                             {"pmiverbose", "FALSE"}});
  }
  if (command == "job-getid") return send_frame(rank, {{"jobid", world_.name}});
  if (command == "kvs-put") {
    values_[request["key"]] = request["value"];
    return send_frame(rank);
  }
  if (command == "kvs-get") return send_value(rank, values_, request["key"]);
  if (command == "kvs-fence") return enter_fence(rank);
  if (command == "info-getjobattr") return send_value(rank, job_attributes_, request["key"]);
  if (command == "info-putnodeattr") {
    node_attributes_[node][request["key"]] = request["value"];
    send_frame(rank);
    return answer_those_awaiting(node, request["key"]);
  }
  if (command == "info-getnodeattr") {
    client.awaits_node_attribute =
        equal_ignoring_case(request["wait"], "true") && !node_attributes_[node].contains(request["key"]);
    if (!client.awaits_node_attribute) send_value(rank, node_attributes_[node], request["key"]);
    return;
  }
  if (command == "finalize") {
    send_frame(rank);
    return finalize(rank);
  }
  if (command == "abort") return abort(rank, 1, request["msg"]);
  abort(rank, 1, fmt::format("it asked for PMI-2's '{}', which stoker does not serve", command));
}

void PmiServer::enter_fence(int rank) {
  if (std::exchange(clients_[rank].is_in_fence, true) || ++in_fence_ < world_.size()) return;
  in_fence_ = 0;
  for (int each = 0; each < world_.size(); ++each) {
    clients_[each].is_in_fence = false;
    clients_[each].version == 2 ? send_frame(each) : send_line(each, "barrier_out");
  }
}

void PmiServer::answer_those_awaiting(int node, const std::string& key) {
  for (int rank = 0; rank < world_.size(); ++rank) {
    Client& client = clients_[rank];
    if (!client.awaits_node_attribute || world_.node_of_rank[rank] != node || client.request["key"] != key)
      continue;
    client.awaits_node_attribute = false;
    send_value(rank, node_attributes_[node], key);
  }
}

void PmiServer::finalize(int rank) {
  clients_[rank].version = 0;
  events_.push_back({RankEvent::Kind::Finalized, rank});
}

void PmiServer::abort(int rank, int exit_code, std::string message) {
  clients_[rank].version = 0;
  events_.push_back({RankEvent::Kind::Aborted, rank, exit_code, std::move(message)});
}

void PmiServer::send_line(int rank, std::string_view command, const Fields& fields, int status) {
  std::string& output = clients_[rank].output;
  output += fmt::format("cmd={} rc={}", command, status);
  for (const auto& [key, value] : fields) output += fmt::format(" {}={}", key, value);
  output += '\n';
}

void PmiServer::send_frame(int rank, Fields fields) {
  Client& client = clients_[rank];
  if (client.request.contains("thrid")) fields.insert(fields.begin(), {"thrid", client.request["thrid"]});
  std::string body = fmt::format("cmd={}-response;", client.request["cmd"]);
  for (const auto& [key, value] : fields) body += fmt::format("{}={};", key, replace_all(value, ";", ";;"));
  body += "rc=0;";
  client.output += fmt::format("{:<{}}{}", body.size(), kLengthWidth, body);
}

void PmiServer::send_value(int rank, const Table& table, const std::string& key) {
  const auto found = table.find(key);
  if (found == table.end()) return send_frame(rank, {{"found", "FALSE"}});
  send_frame(rank, {{"found", "TRUE"}, {"value", found->second}});
}

}  // namespace stoker
