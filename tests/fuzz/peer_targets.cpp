#include <sys/mman.h>

#include "base/files.h"
#include "base/process_table.h"
#include "commands/mpi/pmi_server.h"
#include "commands/mpi/pmix_reports.h"
#include "container/devices.h"
#include "container/import.h"
#include "explain/log/root_cause.h"
#include "explain/render.h"
#include "fuzz/targets.h"
#include "launch/plan.h"
#include "launch/protocol.h"
#include "meter/amdgpu.h"
#include "meter/gpu_type.h"
#include "meter/visible_gpus.h"
#include "report/assemble.h"
#include "report/screen.h"
#include "site/azure/parcel.h"
#include "site/azure/standing.h"
#include "site/fabric/network.h"
#include "site/fabric/render.h"
#include "site/fabric/table_reader.h"
#include "site/setup/host_probe.h"
#include "site/twin.h"
#include "slurm/answers/job_description.h"
#include "slurm/answers/job_rows.h"
#include "slurm/answers/node_rows.h"
#include "slurm/answers/submission.h"
#include "view/web/http/gate.h"

namespace stoker::fuzz {
namespace {

bool read_log(const std::string& bytes) {
  using namespace explain;
  const std::size_t size = bytes.size();
  LogReader reader{"log"};
  in_pieces(bytes, size % 2 == 0 ? size : odd_piece(bytes),
            [&](std::string_view piece) { reader.feed(piece); });
  const std::array logs{std::move(reader).finish()};
  const Diagnosis diagnosis = diagnose_logs(logs, {.has_failed = size % 3 == 1, .went_on = size % 3 == 2});
  require(!diagnosis.cause.empty());
  require(is_safe_to_show(diagnosis_as_text(diagnosis, {}) + diagnosis_as_json(diagnosis)));
  require(!diagnosis.evidence || diagnosis.evidence->line <= logs[0].lines);
  return diagnosis.evidence.has_value();
}

std::vector<fabric::Run> runs_in(std::string_view bytes, std::size_t piece) {
  fabric::TableReader reader{"log"};
  in_pieces(bytes, piece, [&](std::string_view some) { reader.feed(some); });
  return std::move(reader).finish();
}

std::string shown_for(const std::vector<fabric::Run>& runs) {
  using namespace fabric;
  std::vector<Judgement> judgements;
  std::string shown;
  for (const Run& run : runs) {
    const Judgement& judgement = judgements.emplace_back(judge_run(run, std::nullopt));
    require(!judgement.reasons.empty() && (judgement.verdict != Verdict::Healthy || judgement.mark));
    shown += bars_of(run, true) + judgement_as_text(judgement) + judgement_as_text(judge_run(run, 100));
  }
  return shown + judgements_as_json(judgements);
}

bool read_fabric_table(const std::string& bytes) {
  const auto runs = runs_in(bytes, bytes.size());
  const std::string shown = shown_for(runs);
  require(is_safe_to_show(shown) && shown == shown_for(runs_in(bytes, odd_piece(bytes))));
  return !runs.empty();
}

bool can_report_on(const std::vector<JobRecord>& jobs) {
  for (const JobRecord& job : jobs) require(is_safe_to_show(report_as_text(assemble(job, {}, kNow), {})));
  return !jobs.empty();
}

bool read_shown_job(const std::string& bytes) {
  std::ignore = read_job_nodes(bytes, "1");
  const auto job = answers::read_job_description(bytes, kNow);
  return job && can_report_on({*job});
}

bool read_slurm_rows(const std::string& bytes) {
  using namespace answers;
  const bool has_queued = can_report_on(read_squeue(bytes, "|", kNow));
  const bool has_past = can_report_on(read_sacct(bytes, "|", LogNames::Leave));
  const bool has_dependencies = !read_dependencies(bytes).terms.empty();
  const bool has_id = read_sbatch(bytes).id.has_value();
  return !read_sinfo(bytes).empty() || has_queued || has_past || has_dependencies || has_id;
}

// What `cluster import` is told: the configuration, nodes, partitions, QOS and associations.
bool read_site(const std::string& bytes) {
  using namespace answers;
  const Strings parts = parts_of(bytes, 5);
  const Survey survey{.config = parse_shown_config(parts[0]),
                      .nodes = parse_shown_nodes(parts[1]),
                      .partitions = parse_shown_partitions(parts[2]),
                      .qos = parse_shown_table(parts[3], "Name"),
                      .associations = parse_shown_table(parts[4], "User")};
  return !survey.nodes.empty() && !survey.partitions.empty() && make_twin(survey);
}

// The cloud's sinfo lines, its log of starts and stops, and the outcome of a first boot.
bool read_cloud_lines(const std::string& bytes) {
  const auto nodes = azure::parse_nodes(bytes);
  for (const azure::SlurmNode& node : nodes.value_or(std::vector<azure::SlurmNode>{})) {
    node.summary();
    azure::repair_for({node.name, node}, kNow, 5min);
  }
  const bool is_barred = azure::barred_until(bytes, "a").has_value();
  const bool has_booted = azure::slurm_version_in(bytes, {}, "24.05.3").has_value();
  return azure::past_hours(bytes) > 0 || is_barred || has_booted || nodes;
}

// Three ranks take turns, at each form feed.
bool serve_pmi(const std::string& bytes) {
  PmiServer server{{"world", {"a", "b"}, {0, 0, 1}}};
  int turn = 0;
  for (const std::string_view said : split(bytes, '\f')) server.receive(turn++ % 3, said);
  return !server.take_events().empty();
}

std::string pmi2_session() {
  std::string session = "cmd=init pmi_version=2\n";
  for (const std::string& request :
       words("cmd=fullinit;pmirank=0; cmd=kvs-put;key=k;value=a;;b; cmd=kvs-get;thrid=9;key=k; "
             "cmd=info-putnodeattr;key=k;value=v; cmd=info-getnodeattr;key=k;wait=TRUE; cmd=kvs-fence;"))
    session += fmt::format("{:<6}{}", request.size(), request);
  return session;
}

bool read_pmix_reports(const std::string& bytes) {
  PmixReports reports{std::vector<Environment>(2)};
  std::string input;
  in_pieces(bytes, odd_piece(bytes), [&](std::string_view piece) { reports.take_from(input += piece); });
  require(!contains(input, '\0'));
  for (const RankEvent& event : reports.events) require(event.rank == 0 || event.rank == 1);
  return reports.is_ready || reports.failure;
}

bool read_launch_messages(const std::string& bytes) {
  std::string lines = bytes;
  const std::vector<LaunchMessage> messages = extract_messages(lines);
  for (const LaunchMessage& message : messages) encode_message(message);
  return !messages.empty();
}

bool read_http(const std::string& bytes) {
  web::RequestReader reader;
  bool is_sound = true;
  bool has_request = false;
  in_pieces(bytes, odd_piece(bytes), [&](std::string_view piece) {
    if (!is_sound) return;
    const auto request = reader.feed(piece);
    is_sound = request.has_value();
    if (!is_sound || !*request) return;
    has_request = true;
    const auto refusal = web::refusal_of(**request, "secret");
    if (!refusal) return;
    // Nothing that the caller sent can start a header of the answer.
    for (const auto& [name, value] : refusal->headers)
      require(value.find_first_of("\r\n") == std::string::npos);
  });
  return is_sound && has_request;
}

// What the kernel, a driver and another host say of a machine.
bool read_machine(const std::string& bytes) {
  gpu_type_of(bytes);
  const std::vector<NameableGpu> gpus{{0, {"GPU-ab"}}, {1, {"GPU-ac"}}, {std::nullopt, {"MIG-1"}}};
  const bool names_gpus = !visible_to_cuda({words(bytes)}, gpus).chosen.empty() && contains(bytes, ',');
  visible_to_rocm({words(bytes)}, gpus);
  const auto process = parse_process(bytes);
  return parse_probe(bytes) || process || names_gpus;
}

Fd file_with(std::string_view bytes) {
  Fd file{memfd_create("input", MFD_CLOEXEC)};
  require(write_all(file.get(), bytes) && lseek(file.get(), 0, SEEK_SET) == 0);
  return file;
}

bool read_fabric_lines(const std::string& bytes) {
  fabric::Line line{file_with(bytes)};
  while (line.pump()) {
  }
  std::size_t fields = 0;
  while (const auto message = line.next()) fields += message->size();
  return fields > 0;
}

bool read_roster(const std::string& bytes) {
  const Fd file = file_with(bytes);
  const auto roster = azure::read_roster(fmt::format("/proc/self/fd/{}", file.get()));
  return roster && !roster->text().empty();
}

// A body and a Retry-After, which are Azure's answer to everything a few times over.
bool read_azure_reply(const std::string& bytes) {
  const Strings parts = parts_of(bytes, 2);
  Time now = kNow;
  int replies = 0;
  const auto answer = [&](const azure::HttpRequest& request) -> Result<azure::HttpReply> {
    if (request.url.starts_with("https://login.test"))
      return azure::HttpReply{200, {}, R"({"access_token": "t", "expires_in": 9999})"};
    if (++replies > 20) return fail("enough");
    return azure::HttpReply{replies == 1 ? 429 : 200, {{"retry-after", parts[1]}}, parts[0]};
  };
  const azure::Blueprint blueprint{
      .name = "lab", .sign_in = {.management_url = "https://arm.test", .login_url = "login.test"}};
  azure::ResourceManager manager{blueprint.sign_in,
                                 {{"AZURE_TENANT_ID=t", "AZURE_CLIENT_ID=c", "AZURE_CLIENT_SECRET=s"}},
                                 {answer, [&](Millis time) { now += time; }, [&] { return now; }}};
  azure::Estate estate{blueprint, manager};
  const bool is_listed = estate.machinery().has_value();
  return estate.has_machine("lab-login") && is_listed;
}

bool read_cdi_spec(const std::string& bytes) { return !container::cdi_mounts(bytes).empty(); }

bool read_image(const std::string& bytes) {
  const container::ImageConfig config = container::read_image_config(bytes);
  return !container::environment_file(config).empty() && !container::rc_file(config, "image").empty() &&
         !config.command.empty();
}

bool read_gpu_metrics(const std::string& bytes) { return parse_gpu_metrics(bytes).watts.has_value(); }

// The header is a size, a format and a revision.
Strings gpu_metrics_tables() {
  Strings tables;
  for (const char revision : {3, 5})
    tables.push_back(std::string{"\0\1\1", 3} + revision + std::string(252, '\2'));
  return tables;
}

constexpr const char* kJobAndStepRows =
    "7_2|9|fit|1|1|lab|gpu|normal|CANCELLED by 5|0:0|100|100|110|170|60|01:00:00|g[1-2]||"
    "cpu=8,mem=4096M,node=2,gres/gpu=3||||||/w|\n"
    "7_2.1|9.1|python|||lab|||FAILED|0:15|110|110|110|170|60||g1|||1-00:00:00|00:00.500|2G|"
    "gres/gpuutil=25|9||\n";

}  // namespace

Targets peer_targets() {
  return {
      {"log", read_log,
       files_like("samples/logs/{exception,fabric,gpu-memory,host-memory,rendezvous,time-limit}--*.log")},
      {"fabric", read_fabric_table, files_like("site/fabric/tables/*")},
      {"slurm-job", read_shown_job, files_like("slurm/answers/recorded/*/job-*.txt")},
      {"slurm-rows",
       read_slurm_rows,
       {"4|4|1-5%2|a|RUNNING|None|p|||1|1|100|100|110|170|5:00|0:09|g1|1|cpu=2,gres/gpu=2|0|1|||/w||1|\n",
        kJobAndStepRows,
        "gpu002|gpu|draining*|1/0/31/32|262144|1024|gpu:a100:4(S:0-1)|gpu:a100:3(IDX:0-2)|bad fan\n",
        "afterok:1_*(unfulfilled),after:2+5(failed)", "Checking your quota\nSubmitted batch job 7\n8;lab\n"}},
      {"site",
       read_site,
       {"ClusterName = lab\nSLURM_VERSION = 24.05.3\nSelectType = select/cons_tres\nDefMemPerCPU = 1024\n\f"
        "NodeName=g1 CoresPerSocket=4\n   CPUTot=8\n   AvailableFeatures=ib\n   Gres=gpu:a100:2(S:0)\n"
        "   RealMemory=9000 Sockets=2 Boards=1\n   State=IDLE ThreadsPerCore=1\n   Partitions=gpu\n\n\f"
        "PartitionName=gpu\n   AllowGroups=ALL Default=YES QoS=small\n   MaxNodes=2 MaxTime=01:00:00\n   "
        "Nodes=g1\n\n\f"
        "Name|Flags|MaxTRES|MaxWall\nsmall|DenyOnLimit|gres/gpu=8|00:30:00\n\f"
        "User|Account|Partition|QOS|MaxJobs\nme|a||small|2\n",
        join(files_like("site/recorded/{config,node,partition,qos-P}.txt"), "\f")}},
      {"cloud-lines",
       read_cloud_lines,
       {"n1|down+cloud+powered_down|1000|stoker: no capacity\nn2|idle||none\n",
        "0 up a\n3600 down a\n3601 dud a\n3602 dud a\n3603 dud a\n3604 pardon b\n", "ready 23.11.4\n"}},
      {"pmi",
       serve_pmi,
       {"cmd=init pmi_version=1\ncmd=put key=k value=a b\ncmd=barrier_in\n\fcmd=init pmi_version=1\ncmd=get "
        "key=k\n"
        "cmd=barrier_in\n\f" +
        pmi2_session() + "\fcmd=get_maxes\nmcmd=spawn\nendcmd\ncmd=finalize\n\fcmd=abort exitcode=7\n"}},
      {"pmix",
       read_pmix_reports,
       {join(Strings{"variable 1 A=b", "ready", "event 0 2 7 no more", "failed it\ndo this", ""},
             std::string(1, '\0'))}},
      {"launch",
       read_launch_messages,
       {encode_message({LaunchMessage::Kind::Start, 1, 29500, {}, "gpu001"})}},
      {"http",
       read_http,
       {"GET /jobs/a%20b?token=secret&q=x+y HTTP/1.1\r\nHost: localhost:8080\r\n\r\n",
        "POST /cancel HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\nCookie: a=b; c=d\r\n"
        "Authorization: Bearer secret\r\nContent-Length: 3\r\n\r\na=b"}},
      {"machine",
       read_machine,
       {"7 (a) b) S 1 7 7 0 -1 4194560 1 2 3 4 5 6 7 8 20 0 1 0 100 2000 300 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0 "
        "0 0\n",
        "Host=a Sockets=1 Cores=4 Threads=2 Memory=9000 Slurm=24.05.3\nGpus=2 Type=a100 "
        "File=/dev/nvidia[0-1]\n",
        "CUDA_VISIBLE_DEVICES=1,0 ROCR_VISIBLE_DEVICES=GPU-ab,1 HIP_VISIBLE_DEVICES=0"}},
      {"fabric-lines", read_fabric_lines, {"row\t1024\t7\nend\n"}},
      {"roster",
       read_roster,
       {"Format=1\nReady=yes\nHost=a\nUser=b\nImage=a:b:c:d Publisher=a Product=b Plan=c\n"}},
      {"azure",
       read_azure_reply,
       {R"({"name": "lab-login", "tags": {"stoker-cluster": "lab"}, "statuses": [{"code": "PowerState/running"}], )"
        R"("properties": {"provisioningState": "Succeeded", "timeCreated": "2026-01-02T03:04:05Z"}, )"
        R"("value": [{"name": "a-nic", "tags": {"stoker-cluster": "lab"}}], "nextLink": null})"
        "\f3"}},
      {"cdi", read_cdi_spec, {"kind: nvidia.com/gpu\nmounts:\n- hostPath: /a\n  containerPath: /b\n"}},
      {"image",
       read_image,
       {R"({"config": {"Env": ["A=b c"], "WorkingDir": "/w", "Entrypoint": ["sh", "-c"], "Cmd": ["it's"]}})"}},
      {"gpu-metrics", read_gpu_metrics, gpu_metrics_tables()},
  };
}

}  // namespace stoker::fuzz
