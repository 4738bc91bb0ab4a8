package comparecmd

import (
	"fmt"
	"strconv"
)

// A Pair is a protocol.Pair as `classes --json` prints it, with the names of pairs.csv.
type Pair struct {
	A          string  `json:"site_a"`
	B          string  `json:"site_b"`
	TasksA     int     `json:"tasks_a"`
	TasksB     int     `json:"tasks_b"`
	Shared     int     `json:"shared"`
	Accidents  int     `json:"accidents"`
	Unseen     int     `json:"unseen"`
	P          float64 `json:"p"`
	Compatible bool    `json:"compatible"`
	Why        string  `json:"why"`
}

// PairHeader returns the header of a table of pairs, whose last column is the caller's.
func PairHeader(last string) []string {
	return []string{"PAIR", "TASKS", "SHARED", "DIFFERED", "P", last}
}

// Cells returns the pair's row in that table.
func (p *Pair) Cells(last string) []string {
	return []string{
		p.A + " " + p.B, fmt.Sprint(p.TasksA, p.TasksB), strconv.Itoa(p.Shared), strconv.Itoa(p.Accidents),
		strconv.FormatFloat(p.P, 'g', 3, 64), last,
	}
}
