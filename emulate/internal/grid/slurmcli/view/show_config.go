package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// A configKey is a line of scontrol show config. The unit follows a value that is a number.
type configKey struct{ key, value, unit string }

// configDefaults has the keys that tell how jobs are treated, with what Slurm takes where
// slurm.conf is silent. The cluster's own settings replace these, and add to them.
var configDefaults = []configKey{
	{"AccountingStorageEnforce", "none", ""},
	{"AccountingStorageType", "accounting_storage/slurmdbd", ""},
	{"AccountingStoreFlags", null, ""},
	{"AcctGatherNodeFreq", "0", "sec"},
	{"BatchStartTimeout", "10", "sec"},
	{"CompleteWait", "0", "sec"},
	{"DependencyParameters", null, ""},
	{"EnforcePartLimits", "NO", ""},
	{"Epilog", null, ""},
	{"FederationParameters", null, ""},
	{"FirstJobId", "1", ""},
	{"GresTypes", null, ""},
	{"InactiveLimit", "0", "sec"},
	{"JobAcctGatherFrequency", "30", ""},
	{"JobAcctGatherType", "jobacct_gather/none", ""},
	{"JobCompType", "jobcomp/none", ""},
	{"JobFileAppend", "0", ""},
	{"JobRequeue", "1", ""},
	{"JobSubmitPlugins", null, ""},
	{"KillOnBadExit", "0", ""},
	{"KillWait", "30", "sec"},
	{"Licenses", null, ""},
	{"MaxArraySize", "1001", ""},
	{"MaxJobCount", "10000", ""},
	{"MaxJobId", "67043328", ""},
	{"MaxMemPerNode", "UNLIMITED", ""},
	{"MaxStepCount", "40000", ""},
	{"MaxTasksPerNode", "512", ""},
	{"MessageTimeout", "10", "sec"},
	{"MinJobAge", "300", "sec"},
	{"MpiDefault", "none", ""},
	{"OverTimeLimit", "0", "min"},
	{"PreemptMode", "OFF", ""},
	{"PreemptType", "preempt/none", ""},
	{"PriorityType", "priority/basic", ""},
	{"PrivateData", "none", ""},
	{"Prolog", null, ""},
	{"SchedulerParameters", null, ""},
	{"SchedulerTimeSlice", "30", "sec"},
	{"SchedulerType", "sched/backfill", ""},
	{"SelectType", "select/cons_tres", ""},
	{"SlurmctldPort", "6817", ""},
	{"SlurmctldTimeout", "120", "sec"},
	{"SlurmdPort", "6818", ""},
	{"SlurmdTimeout", "300", "sec"},
	{"TaskPlugin", "task/none", ""},
	{"TmpFS", "/tmp", ""},
	{"TopologyPlugin", "topology/none", ""},
	{"TrackWCKey", "No", ""},
	{"WaitTime", "0", "sec"},
}

// multifactorDefaults are shown too where slurm.conf has any of them.
var multifactorDefaults = []configKey{
	{"PriorityCalcPeriod", "00:05:00", ""},
	{"PriorityDecayHalfLife", "7-00:00:00", ""},
	{"PriorityFavorSmall", "No", ""},
	{"PriorityMaxAge", "7-00:00:00", ""},
	{"PriorityWeightAge", "0", ""},
	{"PriorityWeightAssoc", "0", ""},
	{"PriorityWeightFairShare", "0", ""},
	{"PriorityWeightJobSize", "0", ""},
	{"PriorityWeightPartition", "0", ""},
	{"PriorityWeightQOS", "0", ""},
	{"PriorityWeightTRES", null, ""},
}

// printedInCapitals are the keys whose values Slurm prints so, however they were written.
var printedInCapitals = []string{"EnforcePartLimits", "PreemptMode", "SelectTypeParameters"}

func (s *showing) config(context.Context) error {
	keys := slices.Clone(configDefaults)
	if slices.ContainsFunc(multifactorDefaults, func(k configKey) bool { return setting(s.cluster, k.key) != "" }) {
		keys = append(keys, multifactorDefaults...)
	}
	set := func(key, value string) {
		i := slices.IndexFunc(keys, func(k configKey) bool { return strings.EqualFold(k.key, key) })
		if i < 0 {
			keys = append(keys, configKey{key: key, value: value})
		} else {
			keys[i].value = value
		}
	}
	for _, given := range s.cluster.Config {
		if !strings.EqualFold(given.Key, "SlurmctldHost") {
			set(given.Key, pick(hasFold(printedInCapitals, given.Key), strings.ToUpper(given.Value), given.Value))
		}
	}
	set("AccountingStorageTRES", strings.TrimSuffix(standardTRES+","+setting(s.cluster, "AccountingStorageTRES"), ","))
	set("BOOT_TIME", s.date(s.overview.Boot))
	set("ClusterName", s.cluster.Name)
	set("SlurmctldHost[0]", s.overview.Owner.Host)
	set("SLURM_VERSION", release)
	slices.SortFunc(keys, func(a, b configKey) int { return cmp.Compare(strings.ToLower(a.key), strings.ToLower(b.key)) })

	s.line("Configuration data as of " + s.date(s.overview.Now))
	for _, k := range keys {
		s.line(fmt.Sprintf("%-23s = %s%s", k.key, k.value, pick(k.unit != "" && isNumber(k.value), " "+k.unit, "")))
	}
	s.line("\n" + controllerIsUp(s.overview))
	return nil
}
