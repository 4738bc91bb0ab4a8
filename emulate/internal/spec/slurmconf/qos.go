package slurmconf

import "strings"

var qosKeys = keys{
	modelled: `Name Priority Preempt PreemptMode Flags UsageFactor GrpTRES GrpJobs GrpSubmit MaxTRES MaxWall
		MaxTRESPU MaxJobsPU MaxSubmitPU MaxTRESPA MaxJobsPA MaxSubmitPA`,
	unmodelled: `GraceTime=0,00:00:00 PreemptExemptTime=0,00:00:00 UsageThres LimitFactor GrpTRESMins GrpTRESRunMins GrpWall
		GrpJobsAccrue MaxJobsAccruePU MaxJobsAccruePA MaxTRESPerNode MaxTRESMins MaxTRESRunMinsPA MaxTRESRunMinsPU
		MinPrioThres MinTRES`,
	other: `ID Descr*`,
}

func (d *database) describeQOS() {
	defined := map[string]record{}
	for _, row := range d.qos {
		d.checkKeys(row, qosKeys)
		from := row.get("Name")
		name := strings.ToLower(from.text)
		if other := defined[name]; other != nil {
			d.fail(from, "QOS %s is already defined at %s:%d", name, other[0].file, other[0].line)
		} else if name == "" {
			d.fail(from, "it names no QOS")
		}
		defined[name] = row
		d.batch.add("qos", d.describeOneQOS(name, row))

		rank := rankQOS
		if d.readFlags(row.get("Flags")).has("OverPartQOS") {
			rank = rankOverPartition
		}
		d.addQOSLimits(selector{kind: "qos", name: name, rank: rank}, row)
	}
	d.addPartitionLimits(defined)
}

func (d *database) describeOneQOS(name string, row record) mapping {
	from := row.get("Name")
	m := newMapping(from)
	m.set("name", from, name)
	m.set("priority", from, d.count(row.get("Priority")))
	if factor := row.get("UsageFactor"); factor.text != "" {
		m.set("usage_factor", factor, d.number(factor))
	}
	m.setNonzero("preempts", from, from.with(strings.ToLower(row.get("Preempt").text)).items())
	if d.config.preemption() != "partition" {
		m.setNonzero("preempted", from, d.fate(row.get("PreemptMode"), d.config.requeues()))
	}
	return m
}

// readFlags names the flags that are not modelled. A job that exceeds a limit by itself
// never starts, so it does not matter whether DenyOnLimit refuses it.
func (d *database) readFlags(flags setting) record {
	options := flags.options()
	for _, flag := range options {
		if !containsFold([]string{"OverPartQOS", "DenyOnLimit"}, flag.key) {
			d.notModelled(flag, flag.key)
		}
	}
	return options
}

// addPartitionLimits gives each partition the limits of the QOS that slurm.conf names for it.
func (d *database) addPartitionLimits(defined map[string]record) {
	used := map[string]bool{}
	for _, p := range d.config.partitions {
		qos := p.settings.get("QOS")
		name := strings.ToLower(qos.text)
		switch {
		case qos.is(unset...):
		case defined[name] == nil:
			d.note(qos, "the accounts do not list QOS %s, so partition %s has none of its limits", name, p.name)
		default:
			if used[name] {
				d.notModelled(qos, "counting the partitions of one QOS together")
			}
			used[name] = true
			d.addQOSLimits(selector{kind: "partition", name: p.name, rank: rankPartition}, defined[name])
		}
	}
}
