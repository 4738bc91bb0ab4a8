package slurmconf

import (
	"strings"
)

// keys sorts the keys that one kind of line may have. Each list has spaces
// between its words.
type keys struct {
	// modelled holds the keys that are read.
	modelled string
	// unmodelled holds the others that bear on scheduling. After = come the values
	// with which a key has no effect, beside those that leave it unset.
	unmodelled string
	// other holds the rest. A word that ends in * stands for all that begin with it.
	other string
}

var globalKeys = keys{
	modelled: `ClusterName SchedulerType SchedulerParameters SelectType SelectTypeParameters DefMemPerCPU DefMemPerNode
		OverTimeLimit PreemptType PreemptMode JobRequeue AccountingStorageEnforce
		PriorityType PriorityFlags PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge PriorityFavorSmall
		PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition
		PriorityWeightQOS PriorityWeightTRES`,
	unmodelled: `TopologyPlugin=topology/none,topology/default,topology/flat Licenses JobSubmitPlugins CliFilterPlugins
		BurstBufferType NodeFeaturesPlugins MCSPlugin=mcs/none FederationParameters CompleteWait=0 MaxJobCount=10000
		Prolog Epilog PrologSlurmctld EpilogSlurmctld SuspendTime RequeueExit RequeueExitHold
		DefCpuPerGPU=0 DefMemPerGPU=0 MaxMemPerCPU=0 MaxMemPerNode=0 JobDefaults
		PreemptExemptTime=0,00:00:00 PreemptParameters PriorityUsageResetPeriod PrioritySiteFactorPlugin=site_factor/none`,
	other: `Accounting* AcctGather* AllowSpecResourcesUsage Auth* Backup* BatchStartTimeout Bcast* CacheGroups Certgen* Certmgr*
		CheckpointType CliFilterParameters CommunicationParameters Control* CoreSpecPlugin CpuFreq* CredType CryptoType
		DataParserParameters DebugFlags DefaultStorage* DependencyParameters DisableRootJobs EioTimeout EnforcePartLimits
		EpilogMsgTime EpilogTimeout ExtSensors* FairShareDampeningFactor FastSchedule FirstJobId GetEnvTimeout GpuFreqDef
		GresTypes GroupUpdate* HashPlugin HealthCheck* InactiveLimit InteractiveStepOptions JobAcctGather* JobCheckpointDir
		JobComp* JobContainerType JobCredential* JobFileAppend KeepAliveTime Kill* Launch* Layouts LogTimeFormat Mail*
		MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobId MaxNodeCount MaxStepCount MaxTasksPerNode MCSParameters
		MemLimitEnforce MessageTimeout MinJobAge Mpi* MsgAggregationParams PluginDir PlugStackConfig Power* PrEp*
		PriorityParameters PrioritySiteFactorParameters PrivateData ProctrackType PrologEpilogTimeout PrologFlags
		PrologTimeout Propagate* RebootProgram ReconfigFlags Resume* Resv* ReturnToService RoutePlugin SallocDefaultCommand
		SbcastParameters SchedulerPort SchedulerRootFilter SchedulerTimeSlice ScronParameters Slurm* Srun*
		StateSaveLocation Suspend* Switch* Task* TCPTimeout TLS* TmpFS TopologyParam TrackWCKey TreeWidth Unkillable*
		UsePAM VSizeFactor WaitTime X11Parameters`,
}

var nodeKeys = keys{
	modelled: `Boards CoreSpecCount CoresPerSocket CPUs CpuSpecList Feature Features Gres MemSpecLimit Procs RealMemory
		Sockets SocketsPerBoard State ThreadsPerCore Weight`,
	unmodelled: `RestrictedCoresPerGPU=0 TmpDisk=0`,
	other:      `BcastAddr CpuBind NodeAddr NodeHostname Port Reason Topology`,
}

var nodeSetKeys = keys{modelled: `Feature Nodes`}

var partitionKeys = keys{
	modelled: `AllowAccounts AllowQos Default DefaultTime DefMemPerCPU DefMemPerNode LLN MaxNodes MaxTime MinNodes Nodes
		OverSubscribe PreemptMode Priority PriorityJobFactor PriorityTier QOS Shared TRESBillingWeights`,
	unmodelled: `AllowGroups=ALL Alternate DefCpuPerGPU=0 DefMemPerGPU=0 DenyAccounts DenyQos ExclusiveTopo=NO
		ExclusiveUser=NO GraceTime=0 JobDefaults MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU=0 MaxMemPerNode=0
		OverTimeLimit ReqResv=NO RootOnly=NO SelectTypeParameters State=UP SuspendTime Topology`,
	other: `AllocNodes CpuBind DisableRootJobs Hidden PowerDownOnIdle ResumeTimeout SuspendTimeout`,
}

// A Role is what a setting means to an emulation.
type Role int

// The roles.
const (
	// Irrelevant is that of a setting with no bearing on scheduling, or an unknown one.
	Irrelevant Role = iota
	Modelled
	Unmodelled
)

// GlobalRole returns the role of a setting that has a line to itself.
func GlobalRole(key, value string) Role { return globalKeys.role(setting{key: key, text: value}) }

// PartitionRole returns the role of a partition's setting.
func PartitionRole(key, value string) Role { return partitionKeys.role(setting{key: key, text: value}) }

func (k keys) role(s setting) Role {
	if containsFold(strings.Fields(k.modelled), s.key) {
		return Modelled
	}
	for word := range strings.FieldsSeq(k.unmodelled) {
		key, neutral, _ := strings.Cut(word, "=")
		if strings.EqualFold(key, s.key) && !s.is(unset...) && !s.is(strings.Split(neutral, ",")...) {
			return Unmodelled
		}
	}
	return Irrelevant
}

// relevant returns the keys that can bear on scheduling.
func (k keys) relevant() []string {
	words := strings.Fields(k.modelled + " " + k.unmodelled)
	for i, word := range words {
		words[i], _, _ = strings.Cut(word, "=")
	}
	return words
}

func (k keys) knows(key string) bool {
	for word := range strings.FieldsSeq(k.other) {
		prefix, isFamily := strings.CutSuffix(word, "*")
		if strings.EqualFold(word, key) || isFamily && strings.HasPrefix(strings.ToLower(key), strings.ToLower(prefix)) {
			return true
		}
	}
	return containsFold(k.relevant(), key)
}

// checkKeys names the settings that are not modelled. A key that we do not know may
// be that of a newer Slurm, so it is a fault only if it looks like a slip of the pen.
func (f *findings) checkKeys(settings record, k keys) {
	for _, s := range settings {
		role := k.role(s)
		switch {
		case role == Unmodelled:
			f.notModelled(s, s.key)
		case role == Irrelevant && !k.knows(s.key):
			f.checkUnknownKey(s, append(k.relevant(), "NodeName", "PartitionName"))
		}
	}
}

func (f *findings) checkUnknownKey(s setting, known []string) {
	for _, key := range known {
		if strings.EqualFold(s.key, key) {
			f.fail(s, "%s must begin its line", key)
		} else if nearlyEqual(strings.ToLower(s.key), strings.ToLower(key)) {
			f.fail(s, "unknown key %.40q; did you mean %q?", s.key, key)
		}
	}
	if containsFold(nodeKeys.relevant(), s.key) || containsFold(partitionKeys.relevant(), s.key) {
		f.fail(s, "%s does not belong on this line; to continue the line before, end that with a backslash", s.key)
	}
	f.notModelled(s, "the unknown key "+s.key)
}

// nearlyEqual reports whether two words differ by one letter, or by the order of two.
func nearlyEqual(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || max(len(a), len(b)) == 1
}
