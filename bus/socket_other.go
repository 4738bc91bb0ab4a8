//go:build !linux

package bus

import "net"

func newSocket(conn net.Conn) net.Conn { return conn }
