package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

const (
	// pointsFolder holds the folder of each point that is kept.
	pointsFolder = "points"
	// identityFile says whose results such a folder has. It is written once they are whole.
	identityFile = ".identity"
)

func (p *Point) folder(out string) string {
	return filepath.Join(out, pointsFolder, strconv.Itoa(p.Number))
}

// kept reports whether the point's folder holds its results.
func (p *Point) kept(out string) bool { return identityOf(p.folder(out)) == p.keptIdentity() }

// keptIdentity also tells apart the results of one point under different code.
func (p *Point) keptIdentity() string {
	return fmt.Sprint(p.identity(), " ", p.origin.program, " ", p.origin.schedulers)
}

func (p *Point) markKept(out string) error {
	return os.WriteFile(filepath.Join(p.folder(out), identityFile), []byte(p.keptIdentity()), 0o666)
}

func identityOf(folder string) string {
	identity, _ := os.ReadFile(filepath.Join(folder, identityFile)) // a folder without one is nobody's
	return string(identity)
}

// renumber moves the folders of earlier runs to the numbers that their points have
// now, since more values or repetitions shift those. It removes the folders whose
// results the journal does not have.
func (p *Plan) renumber(out string) error {
	dir := filepath.Join(out, pointsFolder)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	settled, wanting := map[string]bool{}, map[string]*Point{}
	for _, point := range p.Points {
		switch {
		case point.result.Summary == nil:
		case point.kept(out):
			settled[point.folder(out)] = true
		default:
			wanting[point.keptIdentity()] = point
		}
	}
	// All step aside first, because one may be where another belongs.
	aside, moving := map[*Point]string{}, filepath.Join(dir, ".moving")
	defer func() { _ = os.RemoveAll(moving) }()
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		identity := identityOf(folder)
		if point := wanting[identity]; point != nil && !settled[folder] {
			delete(wanting, identity)
			aside[point] = filepath.Join(moving, entry.Name())
			err = replaceFolder(aside[point], folder)
		} else if identity != "" && !settled[folder] {
			err = os.RemoveAll(folder)
		}
		if err != nil {
			return err
		}
	}
	for point, folder := range aside {
		if err := replaceFolder(point.folder(out), folder); err != nil {
			return err
		}
	}
	return nil
}

func replaceFolder(folder, with string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
		return err
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Rename(with, folder)
}
