// scontrol reconfigure, and SIGHUP.
#include "base/console.h"
#include "base/files.h"
#include "engine/engine.h"

namespace stoker {
namespace {

void warn_of_lost_nodes(const Stage& stage, Strings& warnings) {
  for (const Reservation& reservation : stage.cluster().reservations) {
    if (hold_of(reservation, stage.cluster(), stage.inventory()).parts.size() == reservation.shares.size())
      continue;
    warnings.push_back(
        fmt::format("reservation {} has nodes that are gone. `scontrol update` or `scontrol delete` it.",
                    reservation.name));
  }
}

}  // namespace

Result<> Engine::take_up_configuration() {
  while (auto load = loader_.take()) {
    Message reply;
    if (load->loaded) {
      auto& [cluster, warnings] = *load->loaded;
      std::ignore = replace_file(home_.last_good_cluster(), encoded(cluster));
      queue_.reconfigure(std::move(cluster), wall_clock());
      keepers_.forget_nodes(0);
      purger_.start_over();
      Stage& own = *queue_.stage(0);
      // Also those of a node that had left the configuration, and is back.
      for (const auto& [node, status] : TRY(ledger_.drained_nodes()))
        std::ignore = own.set_drained(node, status);
      warn_of_lost_nodes(own, warnings);
      remark("reconfigured");
      for (const std::string& warning : warnings) remark("warning: {}", warning);
      reply = Reconfigured{std::move(warnings)};
    } else {
      Error& error = load->loaded.error();
      error.advice += error.advice.empty() ? "" : "\n";
      error.advice += "The cluster stays as it was.";
      complain(error);
      reply = Refusal{std::move(error)};
    }
    for (const ConfigLoader::Asker& asker : load->askers) {
      if (asker) replies_.emplace_back(*asker, reply);
    }
  }
  return {};
}

}  // namespace stoker
