package remote

// KnownHosts lets a test wait until all its hosts have answered.
func (l *Launcher) KnownHosts() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.hosts)
}
