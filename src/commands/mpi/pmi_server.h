// The server's side of PMI-1 and PMI-2, for all the ranks of a step. Bytes in, bytes out.
//
// A rank opens with a line of PMI-1, `cmd=init pmi_version=N`. Version 1 goes on in such lines, and
// version 2 in frames: six characters of length, then `cmd=NAME;key=value;`, with `;;` for a semicolon.
#pragma once

#include <map>

#include "commands/mpi/world.h"

namespace stoker {

// Which ranks share a node, as runs of (first node, nodes, ranks on each) that repeat until all are placed.
std::string process_mapping(std::span<const int> node_of_rank);

class PmiServer {
 public:
  explicit PmiServer(MpiWorld world);

  // May leave output for any rank.
  void receive(int rank, std::string_view bytes);
  // The caller erases what it has sent.
  std::string& output_for(int rank) { return clients_[rank].output; }
  std::vector<RankEvent> take_events() { return std::exchange(events_, {}); }

 private:
  using Table = std::map<std::string, std::string>;
  using Fields = std::vector<std::pair<std::string_view, std::string>>;

  struct Client {
    int version = 0;  // 0 outside init and finalize
    std::string input;
    std::string output;
    Table request;  // the one being answered; a client sends no other meanwhile
    bool is_in_fence = false;
    bool awaits_node_attribute = false;
  };

  bool take_request(int rank);
  void greet(int rank);
  void answer_pmi1(int rank);
  void answer_pmi2(int rank);
  void enter_fence(int rank);
  void answer_those_awaiting(int node, const std::string& key);
  void finalize(int rank);
  void abort(int rank, int exit_code, std::string message);

  void send_line(int rank, std::string_view command, const Fields& fields = {}, int status = 0);
  void send_frame(int rank, Fields fields = {});
  void send_value(int rank, const Table& table, const std::string& key);

  MpiWorld world_;
  std::vector<Client> clients_;
  Table values_;
  Table job_attributes_;
  std::vector<Table> node_attributes_;
  int in_fence_ = 0;
  std::vector<RankEvent> events_;
};

}  // namespace stoker
