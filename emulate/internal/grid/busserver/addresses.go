package busserver

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// listenAddress keeps the last port when any will do, so that old tokens hold.
func listenAddress(given, last string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(cmp.Or(given, last, "127.0.0.1:0"))
	if _, lastPort, _ := net.SplitHostPort(last); digits == "0" && lastPort != "" {
		digits = lastPort
	}
	n, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return "", 0, badinput.Errorf("--listen", 0, "give HOST:PORT, such as 0.0.0.0:7422, not %q", given)
	}
	return cmp.Or(host, "0.0.0.0"), cmp.Or(int(n), server.RANDOM_PORT), nil
}

// urls returns how to reach a listener from this machine, and from any.
func urls(host, port, advertise string) (local, public string) {
	local, reachable := urlOf(host, port), []string{host}
	if net.ParseIP(host).IsUnspecified() {
		// We cannot know which name a client can use, so it tries them in turn.
		local, reachable = urlOf("127.0.0.1", port), append(ownHosts(), "127.0.0.1")
	}
	if advertised := splitAddresses(advertise); advertised != nil {
		reachable = advertised
	}
	var all []string
	for _, address := range reachable {
		all = append(all, urlOf(address, port))
	}
	return local, strings.Join(all, ",")
}

// urlOf returns the URL of HOST:PORT, or of a HOST with the default port.
func urlOf(address, defaultPort string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), defaultPort)
	}
	return "tls://" + address
}

// ownHosts lists what other machines may know this one by.
func ownHosts() (hosts []string) {
	addresses, _ := net.InterfaceAddrs() // its name may still do
	for _, a := range addresses {
		if ip, ok := a.(*net.IPNet); ok && ip.IP.To4() != nil && ip.IP.IsGlobalUnicast() {
			hosts = append(hosts, ip.IP.String())
		}
	}
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	return hosts
}

func splitAddresses(list string) (addresses []string) {
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// checkAdvertised refuses an address that the bearer of a token could not dial.
func checkAdvertised(list string) error {
	for _, address := range splitAddresses(list) {
		if !isDialable(urlOf(address, strconv.Itoa(server.DEFAULT_PORT))) {
			return badinput.Errorf("--advertise", 0, "give HOST or HOST:PORT, such as grid.example.org:7422, not %q", address)
		}
	}
	return nil
}

func isDialable(text string) bool {
	u, err := url.Parse(text)
	if err != nil || text != "tls://"+u.Host {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return err == nil && port > 0
}
