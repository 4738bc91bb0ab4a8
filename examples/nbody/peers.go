package main

import (
	"encoding/gob"
	"fmt"
	"net"
	"strconv"
	"time"
)

const (
	// patience is how long the processes wait for each other to start.
	patience = 10 * time.Minute
	// greeting is how long a caller has to say who it is.
	greeting = time.Minute
)

// A message is what one process adds to an exchange, or what all have added.
type message struct {
	Positions []vector
	Bodies    []body
	Suspend   bool
}

type hello struct {
	Job  string
	Rank int
}

type link struct {
	*gob.Encoder
	*gob.Decoder
}

func newLink(conn net.Conn) link { return link{gob.NewEncoder(conn), gob.NewDecoder(conn)} }

// Peers form a star. Rank 0 has a link to each other rank, in their order, and
// those have one to their leader. The links last until the process exits.
type peers struct {
	leader *link
	others []link
}

func meet(j *job, port int) (*peers, error) {
	address, deadline := net.JoinHostPort(j.leader, strconv.Itoa(port)), time.Now().Add(patience)
	switch {
	case j.size == 1:
		return &peers{}, nil
	case j.rank == 0:
		return welcome(j, address, deadline)
	}
	for {
		leader, err := call(j, address)
		if err == nil || time.Now().After(deadline) {
			return &peers{leader: leader}, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// call fails until rank 0 of this attempt is there to answer.
func call(j *job, address string) (*link, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	l := newLink(conn)
	if err = l.Encode(hello{j.name, j.rank}); err == nil {
		err = l.Decode(new(bool))
	}
	if err != nil {
		_ = conn.Close()
	}
	return &l, err
}

func welcome(j *job, address string, deadline time.Time) (*peers, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	defer time.AfterFunc(time.Until(deadline), func() { _ = listener.Close() }).Stop()
	others := make([]link, j.size-1)
	for missing := len(others); missing > 0; {
		conn, err := listener.Accept()
		if err != nil {
			return nil, fmt.Errorf("%d of the %d processes did not call: %w", missing, j.size, err)
		}
		var h hello
		l, impatient := newLink(conn), time.AfterFunc(greeting, func() { _ = conn.Close() })
		err = l.Decode(&h)
		// A process of an earlier attempt may still be calling.
		ours := impatient.Stop() && err == nil && h.Job == j.name && h.Rank > 0 && h.Rank < j.size
		if !ours || others[h.Rank-1] != (link{}) || l.Encode(true) != nil {
			_ = conn.Close()
			continue
		}
		others[h.Rank-1] = l
		missing--
	}
	return &peers{others: others}, nil
}

// gather gives every process what all have passed, in the order of their ranks.
func (p *peers) gather(mine message) (all message, err error) {
	if p.leader != nil {
		if err = p.leader.Encode(mine); err == nil {
			err = p.leader.Decode(&all)
		}
		return all, err
	}
	all = mine
	for i, l := range p.others {
		var m message
		if err := l.Decode(&m); err != nil {
			return all, fmt.Errorf("rank %d: %w", i+1, err)
		}
		all = message{append(all.Positions, m.Positions...), append(all.Bodies, m.Bodies...), all.Suspend || m.Suspend}
	}
	for i, l := range p.others {
		if err := l.Encode(all); err != nil {
			return all, fmt.Errorf("rank %d: %w", i+1, err)
		}
	}
	return all, nil
}
