package busserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const (
	secretsFile    = "secrets.json"
	secretsVersion = 2
)

// versionFor keeps the file readable by the first release for as long as that would not
// give a token more rights than it has.
func versionFor(grants []api.Grant) int {
	if slices.ContainsFunc(grants, func(g api.Grant) bool { return g.User != "" || g.Expires != "" }) {
		return secretsVersion
	}
	return 1
}

// secrets is what makes a grid the same one after a restart.
type secrets struct {
	Version int    `json:"version"`
	Grid    string `json:"grid"`
	// Listen and Advertise are kept because tokens hold the address.
	Listen    string `json:"listen"`
	Advertise string `json:"advertise"`
	// Seed gives each token's secret from its id.
	Seed        string      `json:"seed"`
	Certificate []byte      `json:"certificate"`
	Key         []byte      `json:"key"`
	Grants      []api.Grant `json:"grants"`
}

// loadSecrets reads those of a folder, or makes new ones.
func loadSecrets(dir string) (*secrets, error) {
	path := filepath.Join(dir, secretsFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return newSecrets()
	} else if err != nil {
		return nil, err
	}
	s := new(secrets)
	err = json.Unmarshal(data, s)
	switch {
	case s.Version > secretsVersion:
		return nil, badinput.Errorf(path, 0, "it has version %d, and this release reads %d; use a newer Gridstage", s.Version, secretsVersion)
	case err != nil || s.Grid == "" || s.Seed == "":
		return nil, badinput.Errorf(path, 0, "the file is damaged; restore it from a backup")
	}
	return s, nil
}

func newSecrets() (*secrets, error) {
	s := &secrets{Version: versionFor(nil), Grid: newID(), Seed: rand.Text()}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if s.Key, err = x509.MarshalECPrivateKey(key); err != nil {
		return nil, err
	}
	// Our own clients check the pin and nothing else. The names are for listeners.
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "gridstage " + s.Grid},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now().AddDate(0, 0, -1), // a listener's clock may be behind
		NotAfter:    time.Now().AddDate(100, 0, 0),
	}
	s.Certificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return s, err
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

func (s *secrets) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteSecret(filepath.Join(dir, secretsFile), data)
}

func (s *secrets) tls() (*tls.Config, error) {
	key, err := x509.ParseECPrivateKey(s.Key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{s.Certificate}, PrivateKey: key}},
	}, nil
}

func (s *secrets) pin() string {
	sum := sha256.Sum256(s.Certificate)
	return hex.EncodeToString(sum[:])
}

// password returns what the bearer of a token logs in with.
func (s *secrets) password(id string) string {
	mac := hmac.New(sha256.New, []byte(s.Seed))
	mac.Write([]byte(id))
	return id + "." + hex.EncodeToString(mac.Sum(nil)[:20])
}
