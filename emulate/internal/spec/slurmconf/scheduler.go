package slurmconf

import (
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// idleParameters are the SchedulerParameters that change no schedule here. Most tune
// how the controller spends its own time, and an emulated pass takes none.
const idleParameters = `allow_zero_lic bb_array_stage_cnt bf_continue bf_yield_interval bf_yield_rpc_cnt bf_yield_sleep
	build_queue_timeout disable_hetjob_steps disable_job_shrink disable_user_top enable_hetjob_steps enable_user_top
	Ignore_NUMA ignore_prefer_validation kill_invalid_depend max_array_tasks max_depend_depth max_script_size
	max_submit_line_size no_backup_scheduling no_env_cache nohold_on_prolog_fail requeue_setup_env_fail salloc_wait_nodes
	sbatch_wait_nodes spec_cores_first step_retry_count step_retry_time whole_hetjob`

// batch returns the settings of the cluster's batch system.
func (c *config) batch() *yamldoc.Node {
	m := newMapping(c.top)
	m.set("policy", c.top, "slurm")
	c.checkSelection()
	c.describeTimers(m)
	c.describePriority(m)
	m.setNonzero("preempt", c.global.get("PreemptType"), c.preemption())
	return m.Node
}

func (c *config) checkSelection() {
	c.oneOf(c.global.get("SelectType"), "select/cons_tres", "select/cons_res", "select/linear", "select/cray_aries")
	for _, option := range c.global.get("SelectTypeParameters").options() {
		switch strings.ToUpper(option.key) {
		case "CR_CPU", "CR_CPU_MEMORY", "CR_CORE", "CR_CORE_MEMORY", "CR_LLN", "CR_CORE_DEFAULT_DIST_BLOCK":
		default:
			c.notModelled(option, option.key)
		}
	}
}

// oneOf checks a setting that names a plugin.
func (f *findings) oneOf(s setting, plugins ...string) {
	if !s.is(unset...) && !s.is(plugins...) {
		f.fail(s, "%s must be one of %s, not %.40q", s.key, strings.Join(plugins, ", "), s.text)
	}
}

func (c *config) describeTimers(m mapping) {
	for _, option := range c.global.get("SchedulerParameters").options() {
		c.describeParameter(m, option)
	}
	scheduler := c.global.get("SchedulerType")
	c.oneOf(scheduler, "sched/backfill", "sched/builtin")
	if scheduler.is("sched/builtin") {
		m.set("slurm.backfill.interval", scheduler, 0)
	}
	overTime := c.global.get("OverTimeLimit")
	if overTime.is("UNLIMITED", "INFINITE") {
		overTime = overTime.with("365-0")
	}
	m.setNonzero("slurm.over_time", overTime, c.duration(overTime))
}

func (c *config) describeParameter(m mapping, option setting) {
	counts := map[string]string{
		"default_queue_depth":   "slurm.depth",
		"bf_max_job_test":       "slurm.backfill.depth",
		"bf_max_job_user":       "slurm.backfill.depth_per_user",
		"bf_max_job_part":       "slurm.backfill.depth_per_partition",
		"bf_max_job_array_resv": "slurm.backfill.depth_per_array",
		"bf_max_job_start":      "slurm.backfill.starts",
	}
	spans := map[string]string{
		"batch_sched_delay":  "slurm.delay",
		"sched_interval":     "slurm.interval",
		"requeue_delay":      "slurm.requeue_delay",
		"bf_interval":        "slurm.backfill.interval",
		"bf_resolution":      "slurm.backfill.resolution",
		"bf_min_age_reserve": "slurm.backfill.reserve_after",
	}
	key := strings.ToLower(option.key)
	switch {
	case containsFold(strings.Fields(idleParameters), key):
	case key == "sched_interval" && option.is("-1"):
		c.notModelled(option, "sched_interval=-1")
	case counts[key] == "" && spans[key] == "" && key != "bf_window":
		c.notModelled(option, option.key)
	case option.text == "":
		c.fail(option, "%s needs a value", option.key)
	case counts[key] != "":
		m.set(counts[key], option, c.count(option))
	case spans[key] != "":
		m.set(spans[key], option, c.seconds(option))
	default:
		m.set("slurm.backfill.window", option, c.duration(option))
	}
}

// preemption returns what entitles a job to preempt another: "partition", "qos" or "".
func (c *config) preemption() string {
	kind := c.global.get("PreemptType")
	c.oneOf(kind, "preempt/none", "preempt/partition_prio", "preempt/qos")
	return map[string]string{"preempt/partition_prio": "partition", "preempt/qos": "qos"}[strings.ToLower(kind.text)]
}

// requeues reports whether jobs can be requeued. If not, preempting one cancels it.
func (c *config) requeues() bool { return !c.global.get("JobRequeue").is("0") }

// fate returns what a PreemptMode does to a job: "off", "requeue" or "cancel". It is ""
// for a mode that leaves this to the cluster, or that is not modelled.
func (f *findings) fate(s setting, requeues bool) string {
	mode := ""
	for _, word := range s.items() {
		word = strings.ToLower(word)
		switch word {
		case "cluster":
		case "off", "requeue", "cancel":
			mode = word
		case "suspend", "gang", "within", "priority":
			f.notModelled(s, "PreemptMode="+strings.ToUpper(word))
		default:
			f.fail(s, "PreemptMode must be OFF, CANCEL, REQUEUE, SUSPEND or GANG, not %.40q", s.text)
		}
	}
	if mode == "requeue" && !requeues {
		return "cancel"
	}
	return mode
}
