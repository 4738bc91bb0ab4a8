package client

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// placeholder stands for the item in a command, its files and its environment.
const placeholder = "{}"

// Each returns a job for each line of a list that is not blank. A command that has
// no placeholder anywhere gets the line as its last argument.
func Each(template protocol.Job, file string, list []byte) (jobs []Job, err error) {
	if bytes.IndexByte(list, 0) >= 0 {
		return nil, badinput.Errorf(file, 0, "the list holds NUL bytes; save it as UTF-8 text, one item a line")
	}
	c := *template.Command
	if !slices.ContainsFunc(slices.Concat(c.Args, c.Inputs, c.Outputs, c.Env), func(s string) bool { return strings.Contains(s, placeholder) }) {
		c.Args = append(slices.Clone(c.Args), placeholder)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(list), "\ufeff"))
	lines := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		item := strings.TrimSpace(line)
		if item == "" {
			continue
		}
		if first, taken := lines[item]; taken {
			return nil, badinput.Errorf(file, i+1, "%q is already on line %d; a batch knows its jobs by their lines, so each must differ", item, first)
		}
		lines[item] = i + 1
		fill := func(words []string) (filled []string) {
			for _, word := range words {
				filled = append(filled, strings.ReplaceAll(word, placeholder, item))
			}
			return filled
		}
		job, command := template, c
		command.Args, command.Env, command.Inputs, command.Outputs = fill(c.Args), fill(c.Env), fill(c.Inputs), fill(c.Outputs)
		job.Command = &command
		jobs = append(jobs, Job{Name: item, Job: job})
	}
	if len(jobs) == 0 {
		return nil, badinput.Errorf(file, 0, "the list is empty")
	}
	return jobs, nil
}
