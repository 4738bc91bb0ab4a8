// Package pmi serves version 1 of the Process Management Interface to one rank of an MPI
// program. By it MPICH and its kin learn their rank, and exchange their addresses. The
// messages of the program itself go from rank to rank, and never come here.
package pmi

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"strings"
)

// The longest names and values that a rank is told to use, and the most that it may publish.
const (
	maxName   = 256
	maxKey    = 64
	maxValue  = 1024
	maxValues = 4096
)

// A Session is the conversation with one rank.
type Session struct {
	// Name is that of the program's table of values, and the same for all its ranks.
	Name string
	// Hosts are those of all ranks. Ranks on one host talk through its memory.
	Hosts []string
	// Fence publishes all of this rank's values. It returns those of all ranks, once
	// each has called it as often.
	Fence func(own map[string]string) (map[string]string, error)

	// Began and Finished say whether the rank has called MPI_Init and MPI_Finalize.
	Began, Finished bool

	own, known map[string]string
}

// Serve answers a rank until it has hung up, or cannot go on. The caller then hangs up too.
func (s *Session) Serve(conn io.ReadWriter) error {
	s.own, s.known = map[string]string{}, map[string]string{}
	if layout := mapping(s.Hosts); len(layout) < maxValue { // else the ranks compare their host names
		s.known["PMI_process_mapping"] = layout
	}
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		answer, err := s.answer(parse(lines.Text()))
		if err != nil {
			return err
		}
		if _, err := io.WriteString(conn, answer+"\n"); err != nil {
			break // it has ended, and its status says why
		}
	}
	return nil
}

// parse reads a line of KEY=VALUE words. The value of "value" is the rest of the line.
func parse(line string) map[string]string {
	line, value, _ := strings.Cut(line, " value=")
	request := map[string]string{"value": value}
	for word := range strings.FieldsSeq(line) {
		key, text, _ := strings.Cut(word, "=")
		request[key] = text
	}
	return request
}

func (s *Session) answer(request map[string]string) (string, error) {
	switch request["cmd"] {
	case "init":
		if request["pmi_version"] != "1" {
			return "", fmt.Errorf("its MPI speaks version %.8q of PMI, and workers speak 1", request["pmi_version"])
		}
		s.Began, s.Finished = true, false
		return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0", nil
	case "get_maxes":
		return fmt.Sprintf("cmd=maxes rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d", maxName, maxKey, maxValue), nil
	case "get_appnum":
		return "cmd=appnum rc=0 appnum=0", nil
	case "get_universe_size":
		return fmt.Sprintf("cmd=universe_size rc=0 size=%d", len(s.Hosts)), nil
	case "get_my_kvsname":
		return "cmd=my_kvsname rc=0 kvsname=" + s.Name, nil
	case "put":
		return s.put(request["key"], request["value"]), nil
	case "get":
		if value, ok := s.known[request["key"]]; ok {
			return "cmd=get_result rc=0 value=" + value, nil
		}
		return "cmd=get_result rc=-1 msg=no_such_key", nil
	case "barrier_in":
		all, err := s.Fence(maps.Clone(s.own))
		maps.Copy(s.known, all)
		return "cmd=barrier_out rc=0", err
	case "finalize":
		s.Finished = true
		return "cmd=finalize_ack rc=0", nil
	case "abort":
		return "", fmt.Errorf("it called MPI_Abort with the code %.12s", request["exitcode"])
	}
	return "", fmt.Errorf("its MPI asked for %.40q, which workers do not serve", request["cmd"]+request["mcmd"])
}

func (s *Session) put(key, value string) string {
	if len(key) > maxKey || len(value) > maxValue || len(s.own) == maxValues {
		return "cmd=put_result rc=-1 msg=too_large"
	}
	s.own[key], s.known[key] = value, value
	return "cmd=put_result rc=0"
}

// mapping says which ranks share a host. Hosts are numbered as they first appear, and each
// block is a first host, a number of hosts, and the number of ranks on each in turn.
func mapping(hosts []string) string {
	type block struct{ first, hosts, ranks int }
	var blocks []block
	numbers := map[string]int{}
	for start, end := 0, 0; start < len(hosts); start = end {
		for end < len(hosts) && hosts[end] == hosts[start] {
			end++
		}
		number, seen := numbers[hosts[start]]
		if !seen {
			number = len(numbers)
			numbers[hosts[start]] = number
		}
		last := len(blocks) - 1
		if last >= 0 && blocks[last].ranks == end-start && blocks[last].first+blocks[last].hosts == number {
			blocks[last].hosts++
		} else {
			blocks = append(blocks, block{number, 1, end - start})
		}
	}
	var text strings.Builder
	for _, b := range blocks {
		fmt.Fprintf(&text, ",(%d,%d,%d)", b.first, b.hosts, b.ranks)
	}
	return "(vector" + text.String() + ")"
}
