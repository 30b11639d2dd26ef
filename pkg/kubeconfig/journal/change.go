package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
)

// Edit replaces one file.
type Edit struct{ Before, After host.File }

// Replace returns the Edit that gives a file new content.
func Replace(file host.File, data []byte) Edit { return Edit{file, file.With(data)} }

// Begin backs the files up and marks the change as under way. The caller holds the machine's lock.
func (s Store) Begin(ctx context.Context, record *Record, edits []Edit) error {
	names, err := s.names(ctx)
	if err != nil {
		return err
	}
	if err := s.Host.Write(ctx, s.litter(names)...); err != nil {
		return err
	}
	last := 0
	if len(names) > 0 {
		last = sequence(names[len(names)-1])
	}
	// The number orders the changes, since the clocks of admins' machines may not.
	record.Version, record.Time = Version, time.Now().UTC()
	record.ID = fmt.Sprintf("%04d-%s", last+1, record.Time.Format("20060102T150405Z"))

	files := []host.File{s.file(record.ID+pendingSuffix, nil)}
	for i, edit := range edits {
		saved := Saved{File: edit.Before, Before: Sum(edit.Before), After: Sum(edit.After)}
		if !edit.Before.Missing {
			saved.Backup = backupName(record.ID, i, edit.Before)
			files = append(files, s.file(saved.Backup, edit.Before.Data))
		}
		record.Files = append(record.Files, saved)
	}
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	// The record comes last: without it, the rest is litter and nothing has changed.
	if err := s.Host.Write(ctx, append(files, s.file(record.ID+recordSuffix, append(data, '\n')))...); err != nil {
		return fmt.Errorf("cannot back up the files: %w", err)
	}
	return nil
}

func (s Store) file(name string, data []byte) host.File { return host.Absent(s.Path(name)).With(data) }

// litter returns the removals of what a run left that died before it had written its record.
func (s Store) litter(names []string) []host.File {
	var removals []host.File
	for _, name := range names {
		id, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
		if sequence(id) > 0 && strings.HasSuffix(id, "Z") && !slices.Contains(names, id+recordSuffix) {
			removals = append(removals, host.Absent(s.Path(name)))
		}
	}
	return removals
}

// Unchanged fails if a file is no longer what its edit was planned for.
func (s Store) Unchanged(ctx context.Context, edits []Edit) error {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Before.Target
	}
	current, err := s.Host.Read(ctx, paths...)
	for i, file := range current {
		if !Same(file, edits[i].Before) {
			return fmt.Errorf("%s changed while this command ran: run it again", edits[i].Before.Path)
		}
	}
	return err
}

// Commit ends a change that succeeded.
func (s Store) Commit(ctx context.Context, record *Record) error {
	return s.Host.Write(ctx, host.Absent(s.Marker(record)))
}

// Marker is the file that exists while a change is under way.
func (s Store) Marker(record *Record) string { return s.Path(record.ID + pendingSuffix) }

// Restore puts back the files of a change that is under way. It leaves those that someone else has changed since.
func (s Store) Restore(ctx context.Context, record *Record) error {
	originals, current, err := s.Originals(ctx, record)
	if err != nil {
		return err
	}
	var files []host.File
	for i, saved := range record.Files {
		if Sum(current[i]) == saved.After {
			files = append(files, originals[i])
		} else {
			files = append(files, host.Absent(host.StagedPath(saved.Target)))
		}
	}
	return s.Host.Write(ctx, files...)
}

// Abandonment returns the writes that end a change that has been rolled back.
func (s Store) Abandonment(record *Record) []host.File {
	return []host.File{s.file(record.ID+revertedSuffix, nil), host.Absent(s.Marker(record))}
}
