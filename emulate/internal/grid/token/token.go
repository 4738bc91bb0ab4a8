// Package token is the one string that lets someone into a standing grid: where
// the grid is, how to recognize it, and who the bearer is. It does not know how
// a token is checked.
package token

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"os"
	"strings"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// Role says what the bearer of a token may do.
type Role string

// The roles.
const (
	// Owner is whoever can read the grid's folder.
	Owner Role = "owner"
	User  Role = "user"
	// Worker reaches the work of one real site.
	Worker Role = "worker"
	// Host runs actors.
	Host Role = "host"
	// Bus reaches the ledger and the files.
	Bus Role = "bus"
	// Listener can only read the actors' messages, which it does with any NATS client.
	Listener Role = "listener"
)

// Whose completes "This is ... token".
func (r Role) Whose() string {
	if r == Owner {
		return "the owner's"
	}
	return "a " + string(r) + "'s"
}

// OwnerFile is where a grid's folder holds the owner's token.
const OwnerFile = "owner.token"

// prefix carries the format's version.
const prefix = "gst1_"

// cut splits text at the prefix of any version. It returns no prefix if there is none.
func cut(text string) (version, rest string) {
	head, rest, found := strings.Cut(text, "_")
	if digits, ok := strings.CutPrefix(head, "gst"); !found || !ok || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", text
	}
	return head + "_", rest
}

// Token is a secret.
type Token struct {
	// Grid identifies the grid, and ID this token in it. Neither is secret.
	Grid     string       `msgpack:"grid"`
	ID       string       `msgpack:"id"`
	Role     Role         `msgpack:"role"`
	Site     string       `msgpack:"site"`
	Endpoint bus.Endpoint `msgpack:"endpoint"`
}

// String names the token without giving it away.
func (t Token) String() string { return "the " + string(t.Role) + " token " + t.ID }

// Text returns what Parse reads.
func (t Token) Text() string {
	data, err := protocol.Encode(&t)
	if err != nil {
		panic(err) // it holds only strings
	}
	return prefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// Is reports whether text is meant as a token, sound or not.
func Is(text string) bool {
	version, _ := cut(strings.TrimSpace(text))
	return strings.HasPrefix(text, "@") || version != ""
}

// Read returns text, or the content of the file that it names as @FILE.
func Read(text string) (string, error) {
	if file, ok := strings.CutPrefix(text, "@"); ok {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", badinput.Wrap(err)
		}
		text = strings.TrimPrefix(string(data), "\ufeff")
	}
	return strings.TrimSpace(text), nil
}

// Parse reads a token, or @FILE. Its errors never quote the token.
func Parse(given string) (t Token, err error) {
	text, err := Read(given)
	if err != nil {
		return t, err
	}
	var file string
	if strings.HasPrefix(given, "@") {
		file = given[1:]
	}
	version, text := cut(text)
	switch {
	case version == "" && file == "":
		return t, badinput.Errorf("", 0, "this is not a token, which begins with %s; a token's file is given as @FILE", prefix)
	case version == "":
		return t, badinput.Errorf(file, 0, "this is not a token, which begins with %s; gridstage token prints one", prefix)
	case version != prefix:
		return t, badinput.Errorf(file, 0, "the token begins with %s, and this release reads %s; use a newer Gridstage", version, prefix)
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		protocol.Decode(data[:end], &t) != nil || t.Endpoint.URL == "" {
		return Token{}, badinput.Errorf(file, 0, "the token is damaged or cut short; copy it again, whole")
	}
	return t, nil
}
