package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// This file is all that the program knows of Gridstage.

// exitSaved says that a process has saved its state, and is not finished.
const exitSaved = 75

const shareFile = "share.json"

// A job is this process's place among the others.
type job struct {
	rank, size int
	// savedSize counts the processes that saved the state to go on from.
	savedSize int
	// name is the same for the processes of one attempt, and leader is the host of rank 0.
	name, leader string
}

// A share is the state of one process: some bodies, before a step.
type share struct {
	Step, First int
	Bodies      []body
}

func readJob() (*job, error) {
	j := &job{name: os.Getenv("GRIDSTAGE_JOB") + "." + os.Getenv("GRIDSTAGE_ATTEMPT")}
	peers := strings.Split(os.Getenv("GRIDSTAGE_PEERS"), ",")
	j.size, j.leader = len(peers), peers[0]
	var rankErr, savedErr error
	j.rank, rankErr = strconv.Atoi(cmp.Or(os.Getenv("GRIDSTAGE_RANK"), "0"))
	j.savedSize, savedErr = strconv.Atoi(cmp.Or(os.Getenv("GRIDSTAGE_SAVED_SIZE"), "0"))
	return j, errors.Join(rankErr, savedErr)
}

func (*job) askedToSuspend() bool {
	_, err := os.Stat(os.Getenv("GRIDSTAGE_SUSPEND"))
	return err == nil
}

// save relies on JSON, which gives back every bit of a finite float64.
func (*job) save(mine *share) error {
	data, err := json.Marshal(mine)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(os.Getenv("GRIDSTAGE_SAVE"), shareFile), data, 0o666)
}

// restore takes this process's bodies from whichever processes had them before.
func (j *job) restore(mine *share) error {
	for rank := range j.savedSize {
		data, err := os.ReadFile(filepath.Join(os.Getenv("GRIDSTAGE_SAVED"), strconv.Itoa(rank), shareFile))
		if err != nil {
			return err
		}
		var theirs share
		if err := json.Unmarshal(data, &theirs); err != nil {
			return fmt.Errorf("the state of rank %d: %w", rank, err)
		}
		mine.Step = theirs.Step
		for i, b := range theirs.Bodies {
			if at := theirs.First + i - mine.First; at >= 0 && at < len(mine.Bodies) {
				mine.Bodies[at] = b
			}
		}
	}
	return nil
}
