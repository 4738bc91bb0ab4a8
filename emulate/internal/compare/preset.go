package compare

import "regexp"

// freesurferRules are for the folder of a subject. They name what is context, so
// that whatever they do not foresee counts as a result.
func freesurferRules() *ruleSet {
	lines := func(files glob, match string) textRule { return textRule{files, regexp.MustCompile(match), true} }
	return &ruleSet{
		exclude: []glob{"scripts/", "touch/", "tmp/", "trash/", "*.log", "*.log.*", "*.bak"},
		text: []textRule{
			lines("*.stats", `^# *(cmdline|sysname|hostname|machine|user|SUBJECTS_DIR|subjectname|Annot)(\s|$)`),
			lines("*.stats", `^# *(\S*cvs_version|CreationTime|\w+TimeStamp|\w+File|ColorTable)(\s|$)`),
			lines("*.lta", `^(#|filename *=|subject )`),
			lines("*.xfm", `^%`),
			{files: "*.label", match: regexp.MustCompile(`^#!ascii label.*from subject \S*`)},
		},
	}
}
