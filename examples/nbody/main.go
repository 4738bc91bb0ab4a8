// Nbody is a malleable program: it integrates bodies under their own gravity, on as
// many processes as its job has just now. See docs/malleable-programs.md.
//
// Each process owns a range of the bodies, and only it knows their velocities. All
// exchange positions once a step. A body's forces are summed in the same order
// whoever owns it, so the result does not depend on the number of processes.
//
// Outside a grid it runs as a single process.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
)

var (
	count = flag.Int("bodies", 1000, "the number of bodies")
	steps = flag.Int("steps", 5000, "the number of steps")
	every = flag.Int("every", 10, "the steps between adaptation points")
	port  = flag.Int("port", 7423, "the TCP port on which rank 0 meets the others")
	out   = flag.String("out", "bodies.txt", "the file for the final positions and velocities")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	switch finished, err := run(); {
	case err != nil:
		log.Fatalf("nbody: %v", err)
	case !finished:
		os.Exit(exitSaved)
	}
}

// run computes until the last step, or until it has saved its state.
func run() (finished bool, err error) {
	if *count < 1 || *steps < 0 || *every < 1 {
		return false, errors.New("-bodies and -every must be positive, and -steps cannot be negative")
	}
	job, err := readJob()
	if err != nil {
		return false, err
	}
	first, end := *count*job.rank/job.size, *count*(job.rank+1)/job.size
	mine := share{First: first, Bodies: scatter(*count)[first:end]}
	if err := job.restore(&mine); err != nil {
		return false, err
	}
	peers, err := meet(job, *port)
	if err != nil {
		return false, err
	}
	if job.rank == 0 {
		fmt.Printf("step %d: size %d\n", mine.Step, job.size)
	}

	for began := mine.Step; mine.Step < *steps; mine.Step++ {
		// The processes are not asked to suspend at the same moment. So each says
		// whether it has been, and all stop at the first point at which one has.
		atPoint := mine.Step > began && mine.Step%*every == 0
		all, err := peers.gather(message{Positions: positions(mine.Bodies), Suspend: atPoint && job.askedToSuspend()})
		if err != nil {
			return false, err
		}
		if all.Suspend {
			return false, job.save(&mine)
		}
		advance(mine.Bodies, all.Positions)
	}

	all, err := peers.gather(message{Bodies: mine.Bodies})
	if err != nil || job.rank > 0 {
		return true, err
	}
	var text bytes.Buffer
	for _, b := range all.Bodies {
		fmt.Fprintf(&text, "%x %x\n", b.Position, b.Velocity) // hexadecimal shows every bit
	}
	return true, os.WriteFile(*out, text.Bytes(), 0o666)
}
