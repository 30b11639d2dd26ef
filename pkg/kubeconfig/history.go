package kubeconfig

import (
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
)

// PastChange is a line of the history.
type PastChange struct {
	Machine string        `json:"machine"`
	ID      string        `json:"id"`
	Command string        `json:"command"`
	State   journal.State `json:"state"`
	Files   []string      `json:"files"`
}

// History lists the changes that have a backup, oldest first.
func (r *Run) History(ctx context.Context) ([]PastChange, error) {
	defer r.Close()
	if site := r.Sites[0]; site.paths != nil {
		if err := site.observe(ctx); err != nil {
			return nil, err
		}
	}
	history, err := r.history(ctx)
	changes := []PastChange{}
	for i, records := range history {
		for _, record := range records {
			change := PastChange{Machine: r.Sites[i].machine.Name(), ID: record.ID, Command: record.Command, State: record.State}
			for _, saved := range record.Files {
				change.Files = append(change.Files, saved.Path)
			}
			changes = append(changes, change)
		}
	}
	return changes, err
}

// history returns each site's changes. The user's store serves all their kubeconfigs, so it is narrowed to those in use.
func (r *Run) history(ctx context.Context) ([][]*journal.Record, error) {
	history := make([][]*journal.Record, len(r.Sites))
	return history, r.each(func(i int, site *Site) (err error) {
		history[i], err = site.store().Records(ctx)
		if site.set != nil {
			history[i] = slices.DeleteFunc(history[i], func(record *journal.Record) bool {
				return !slices.ContainsFunc(record.Files, func(saved journal.Saved) bool {
					return slices.ContainsFunc(site.set.Files, func(file *access.File) bool { return file.Involves(saved.Target) })
				})
			})
		}
		return err
	})
}
