// Package journal changes a set of files all together or not at all, and keeps what undoes the change.
//
// A store is a folder of mode 0700 on the files' own machine. For each change it holds ID.json, a copy of each
// replaced file as ID.N.NAME, and an empty ID.pending while the change is under way, or ID.reverted once it has failed.
package journal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
)

// Version is the format of the records that this release writes, and the newest that it reads.
const Version = 1

const (
	recordSuffix   = ".json"
	pendingSuffix  = ".pending"
	revertedSuffix = ".reverted"
)

// State says how a change ended.
type State string

// The states of a change.
const (
	Done     State = "done"
	Pending  State = "interrupted"
	Reverted State = "rolled back"
	Undone   State = "undone"
)

// Record describes one change.
type Record struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	// Undoes is the ID of the change that this one takes back.
	Undoes string `json:"undoes,omitempty"`
	// Restarts names the components that the change restarts.
	Restarts []string `json:"restarts,omitempty"`
	Files    []Saved  `json:"files"`
	// State comes from the store's other files.
	State State `json:"state,omitempty"`
}

// Saved is a file as it was before a change.
type Saved struct {
	host.File
	// Backup is the name of its copy in the store, or "" if the file was missing.
	Backup string `json:"backup,omitempty"`
	// Before and After are SHA-256 sums of the content, or "" for no file.
	Before string `json:"before"`
	After  string `json:"after"`
}

// Sum identifies a file's content.
func Sum(file host.File) string {
	if file.Missing {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(file.Data))
}

// Same reports whether two files have the same Sum.
func Same(a, b host.File) bool { return a.Missing == b.Missing && bytes.Equal(a.Data, b.Data) }

// Store is the folder of one machine's records.
type Store struct {
	Host host.Host
	Dir  string
}

// Path returns the place of a file in the store.
func (s Store) Path(name string) string { return s.Dir + "/" + name }

func sequence(name string) int {
	number, _, _ := strings.Cut(name, "-")
	n, _ := strconv.Atoi(number)
	return n
}

func (s Store) names(ctx context.Context) ([]string, error) {
	paths, err := s.Host.List(ctx, s.Dir)
	for i, one := range paths {
		paths[i] = path.Base(one)
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(sequence(a), sequence(b)) })
	return paths, err
}

// Records returns every change, oldest first.
func (s Store) Records(ctx context.Context) ([]*Record, error) {
	names, err := s.names(ctx)
	if err != nil {
		return nil, err
	}
	var paths []string
	present := map[string]bool{}
	for _, name := range names {
		present[name] = true
		if id, isRecord := strings.CutSuffix(name, recordSuffix); isRecord && !strings.Contains(id, ".") {
			paths = append(paths, s.Path(name))
		}
	}
	files, err := s.Host.Read(ctx, paths...)
	if err != nil {
		return nil, err
	}
	// Newest first, since an undo counts only while it has not been undone itself.
	records, undone := make([]*Record, len(files)), map[string]bool{}
	for i, file := range slices.Backward(files) {
		record, err := parse(file)
		if err != nil {
			return nil, err
		}
		switch {
		case present[record.ID+pendingSuffix]:
			record.State = Pending
		case present[record.ID+revertedSuffix]:
			record.State = Reverted
		case undone[record.ID]:
			record.State = Undone
		default:
			record.State, undone[record.Undoes] = Done, true
		}
		records[i] = record
	}
	return records, nil
}

// Interrupted returns the changes that have not ended.
func (s Store) Interrupted(ctx context.Context) ([]*Record, error) {
	records, err := s.Records(ctx)
	return slices.DeleteFunc(records, func(record *Record) bool { return record.State != Pending }), err
}

func parse(file host.File) (*Record, error) {
	record := &Record{}
	err := cmp.Or(file.Err, json.Unmarshal(file.Data, record))
	switch {
	case record.Version > Version:
		return nil, fmt.Errorf("%s has format %d, from a newer release: upgrade this plugin", file.Path, record.Version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w): move it out of that folder", file.Path, err)
	default:
		return record, nil
	}
}

// Originals returns the files of a change as they were before it, and as they are now.
func (s Store) Originals(ctx context.Context, record *Record) (originals, current []host.File, err error) {
	var paths []string
	for _, saved := range record.Files {
		paths = append(paths, s.Path(cmp.Or(saved.Backup, record.ID)), saved.Target)
	}
	files, err := s.Host.Read(ctx, paths...)
	if err != nil {
		return nil, nil, err
	}
	for i, saved := range record.Files {
		backup, now := files[2*i], files[2*i+1]
		if Sum(backup) != saved.Before {
			return nil, nil, fmt.Errorf("the backup %s is missing or damaged", backup.Path)
		}
		if now.Err != nil {
			return nil, nil, fmt.Errorf("cannot read %s: %w", now.Path, now.Err)
		}
		original := saved.File
		original.Data, now.Path = backup.Data, saved.Path
		originals, current = append(originals, original), append(current, now)
	}
	return originals, current, nil
}

func backupName(id string, index int, file host.File) string {
	return fmt.Sprintf("%s.%d.%s", id, index, filepath.Base(file.Path))
}
