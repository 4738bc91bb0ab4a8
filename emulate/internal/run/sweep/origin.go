package sweep

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// An origin holds hashes of all that decides the results of one combination, apart
// from the seed. Other settings make another point. Other code makes the same point,
// which has to run again.
type origin struct {
	// settings covers the scenario's resolved text and its logs.
	settings string
	// inVersion1 is what a journal of version 1 may have in place of settings.
	inVersion1 []string

	// program covers this executable, with any policies of the user's.
	program string
	// schedulers covers each file of the outside schedulers that are in use.
	schedulers map[string]string
	// unseen names those of them of which no file is known.
	unseen []string
}

// identity is the same for the points that have the same settings and seed.
func (p *Point) identity() string { return p.origin.settings + "/" + strconv.FormatUint(p.Seed, 10) }

// releasesOfVersion1 lists what the program that wrote journals of version 1 called
// itself. It began the hash of the settings with that name.
var releasesOfVersion1 = []string{"(devel)", "v0.0.0-20261225154825-dda53d68f7ab"}

// fileHashes holds the hash of each file that has been read, by its path.
type fileHashes map[string]string

func (f fileHashes) originOf(s *scenario.Scenario) (*origin, error) {
	text, err := json.Marshal(s.Root()) // what Text adds to this follows from the logs
	if err != nil {
		return nil, err
	}
	hashes, err := hashSettings(s, text, append([]string{""}, releasesOfVersion1...))
	if err != nil {
		return nil, err
	}
	o := &origin{settings: hashes[0], inVersion1: hashes[1:], schedulers: map[string]string{}}
	executable, err := os.Executable()
	if err == nil {
		o.program, err = f.hash(executable)
	}
	if err != nil {
		return nil, fmt.Errorf("read this program, to know when it changes: %w", err)
	}
	for i := range s.External {
		e := &s.External[i]
		if bytes.Count(text, []byte(strconv.Quote(e.Name))) < 2 {
			continue // only its definition names it
		}
		files := filesOf(e)
		if len(files) == 0 {
			o.unseen = append(o.unseen, e.Name)
		}
		for name, path := range files {
			if o.schedulers[name], err = f.hash(path); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}

// hashSettings returns, for each prefix, the hash of the prefix, the text and the logs.
func hashSettings(s *scenario.Scenario, text []byte, prefixes []string) (sums []string, err error) {
	var hashes []hash.Hash
	var writers []io.Writer
	for _, prefix := range prefixes {
		h := sha256.New()
		h.Write([]byte(prefix))
		h.Write(text)
		hashes, writers = append(hashes, h), append(writers, h)
	}
	for _, w := range s.Workloads {
		if w.Log == nil {
			continue
		}
		file, err := textfile.Open(w.Log.Path)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(io.MultiWriter(writers...), file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	for _, h := range hashes {
		sums = append(sums, short(h))
	}
	return sums, nil
}

func short(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)[:16]) }

func (f fileHashes) hash(path string) (string, error) {
	if sum, known := f[path]; known {
		return sum, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	_, err = io.Copy(h, file)
	f[path] = short(h)
	return f[path], errors.Join(err, file.Close())
}

// filesOf returns the paths of a scheduler's files, by the names that its command
// has for them: its program, the arguments that are files, and their modules.
func filesOf(e *scenario.External) map[string]string {
	words := []string(e.Command)
	if len(words) == 3 && words[0] == "sh" && words[1] == "-c" {
		words, _ = shlex.Split(words[2]) // the shell will refuse what this cannot split
	}
	files := map[string]string{}
	for i, word := range words {
		if strings.HasPrefix(word, "-") {
			_, word, _ = strings.Cut(word, "=")
		}
		if isFile(e.Path(word)) {
			addWithModules(files, word, e.Path(word))
		} else if path, err := exec.LookPath(word); err == nil && i == 0 {
			files[word] = path
		}
	}
	return files
}

// maxScript is the size above which a file is not searched for the names of modules.
const maxScript = 1 << 20

// addWithModules adds a file, and those beside it that have its ending and that it
// mentions, as a script mentions a module that it imports.
func addWithModules(files map[string]string, name, path string) {
	if files[name] != "" {
		return
	}
	files[name] = path
	ending := filepath.Ext(name)
	if info, err := os.Stat(path); err != nil || info.Size() > maxScript || ending == "" {
		return
	}
	// A file or folder that cannot be read has no modules; hashing reports the file.
	text, _ := os.ReadFile(path)
	beside, _ := os.ReadDir(filepath.Dir(path))
	words := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`.,;()/", r) })
	for _, entry := range beside {
		module := filepath.Join(filepath.Dir(path), entry.Name())
		if stem, ok := strings.CutSuffix(entry.Name(), ending); ok && slices.Contains(words, stem) && isFile(module) {
			addWithModules(files, filepath.Join(filepath.Dir(name), entry.Name()), module)
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
