#include "slurm/slurm_keys.h"

#include "slurm/partition_config.h"

namespace stoker {
namespace {

// Of the releases since 22.05 together. One that is missing may be refused as a slip for another.
constexpr std::string_view kWholeClusterKeys =
    "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost "
    "AccountingStorageHost AccountingStorageParameters AccountingStoragePass AccountingStoragePort "
    "AccountingStorageTRES AccountingStorageType AccountingStorageUser AccountingStoreFlags "
    "AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType AcctGatherNodeFreq "
    "AcctGatherProfileType AllowSpecResourcesUsage AuthAltParameters AuthAltTypes AuthInfo AuthType "
    "BackupAddr BackupController BatchStartTimeout BcastExclude BcastParameters BurstBufferParameters "
    "BurstBufferType CertgenParameters CertgenType CertmgrParameters CertmgrType CliFilterParameters "
    "CliFilterPlugins ClusterName CommunicationParameters CompleteWait ControlAddr ControlMachine "
    "CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType DataParserParameters DebugFlags DefCpuPerGPU "
    "DefMemPerCPU DefMemPerGPU DefMemPerNode DefRuntimePlugin DependencyParameters DisableRootJobs "
    "EioTimeout EnforcePartLimits Epilog EpilogMsgTime EpilogSlurmctld EpilogTimeout ExtSensorsFreq "
    "ExtSensorsType FairShareDampeningFactor FederationParameters FirstJobId GetEnvTimeout GpuFreqDef "
    "GresTypes GroupUpdateForce GroupUpdateTime HashPlugin HealthCheckInterval HealthCheckNodeState "
    "HealthCheckProgram HealthCheckTimeout HttpParserType InactiveLimit InteractiveStepOptions "
    "JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams "
    "JobCompPass JobCompPassScript JobCompPort JobCompType JobCompUser JobContainerType "
    "JobCredentialPrivateKey JobCredentialPublicCertificate JobDefaults JobFileAppend JobRequeue "
    "JobSubmitPlugins KeepAliveTime KillOnBadExit KillWait LaunchParameters LaunchType LicenseParameters "
    "Licenses LogTimeFormat MailDomain MailProg MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount "
    "MaxJobId MaxMemPerCPU MaxMemPerNode MaxNodeCount MaxStepCount MaxTasksPerNode MCSParameters "
    "MCSPlugin MessageTimeout MetricsAuthUsers MetricsParameters MetricsType MinJobAge MpiDefault "
    "MpiParams NamespaceType NodeFeaturesPlugins OverTimeLimit PluginDir PlugStackConfig PowerParameters "
    "PowerPlugin PreemptExemptTime PreemptMode PreemptParameters PreemptType PrEpParameters PrEpPlugins "
    "PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall PriorityFlags PriorityMaxAge "
    "PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType "
    "PriorityUsageResetPeriod PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare "
    "PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES PrivateData "
    "ProctrackType Prolog PrologEpilogTimeout PrologFlags PrologSlurmctld PrologTimeout "
    "PropagatePrioProcess PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram "
    "ReconfigFlags RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout "
    "ResvEpilog ResvOverRun ResvProlog ReturnToService RoutePlugin SchedulerParameters SchedulerTimeSlice "
    "SchedulerType ScronParameters SelectType SelectTypeParameters SerializerParameters SerializerPlugins "
    "SlurmctldAddr SlurmctldDebug SlurmctldHost SlurmctldHttpAuthParameters SlurmctldLogFile "
    "SlurmctldParameters SlurmctldPidFile SlurmctldPlugstack SlurmctldPort SlurmctldPrimaryOffProg "
    "SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmctldTimeout SlurmdDebug SlurmdHttpAuthParameters "
    "SlurmdLogFile SlurmdParameters SlurmdPidFile SlurmdPort SlurmdSpoolDir SlurmdSyslogDebug "
    "SlurmdTimeout SlurmdUser SlurmrestdParameters SlurmSchedLogFile SlurmSchedLogLevel "
    "SlurmstepdParameters SlurmUser SrunEpilog SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes "
    "SuspendExcParts SuspendExcStates SuspendProgram SuspendRate SuspendTime SuspendTimeout "
    "SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog TCPTimeout "
    "TLSParameters TLSType TmpFS TopologyParam TopologyPlugin TrackWCKey TreeWidth UnkillableStepProgram "
    "UnkillableStepTimeout UrlParserType UsePAM VSizeFactor WaitTime X11Parameters";

}  // namespace

Result<Strings> check_slurm_keys(const std::string& text, const std::string& place) {
  constexpr Vocabulary kKnown{.used = kWholeClusterKeys};
  Strings strange;
  for (ConfigLine& line :
       TRY(read_config(place, [&](const std::string&) -> Result<std::string> { return text; }))) {
    for (ConfigSetting& setting : line) setting.place = place;
    const ConfigSetting& first = line.front();
    if (first.is("NodeName") || first.is("PartitionName")) {
      TRY((first.is("NodeName") ? kNodeKeys : kPartitionKeys).check_keys(line));
    } else if (!first.is("NodeSet") && !first.is("DownNodes") && !first.is("FrontendName")) {
      TRY(kKnown.check_keys(line));
      for (const ConfigSetting& setting : line) {
        if (!kKnown.uses(setting.key)) strange.push_back(setting.key);
      }
    }
  }
  return strange;
}

}  // namespace stoker
