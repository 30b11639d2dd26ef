package lint

import (
	"bytes"
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

// Repaired is the outcome of Repair. Nothing has been written.
type Repaired struct {
	// Set holds the kubeconfigs as they would be.
	Set *access.Set
	// Mended lists what was done to the content of each kubeconfig, by path.
	Mended map[string][]*Issue
	// Exposed holds the files, keys among them, whose mode is too wide.
	Exposed []host.File
	// Left are the issues that have no single right answer.
	Left []*Issue
}

// Repair mends in rounds, since one mend can bring the next fault to light.
func Repair(ctx context.Context, machine host.Host, set *access.Set, options Options) (*Repaired, error) {
	const maxRounds = 12
	result := &Repaired{Set: set, Mended: map[string][]*Issue{}}
	issues := Check(set, options)
	for range maxRounds {
		stored, changed := mendRound(result, issues)
		if !changed {
			break
		}
		files, err := access.Open(ctx, machine, stored...)
		if err != nil {
			return nil, err
		}
		result.Set = access.Merge(files...)
		issues = Check(result.Set, options)
	}
	for _, issue := range issues {
		if issue.exposed != nil {
			result.Exposed = append(result.Exposed, *issue.exposed)
			continue
		}
		if issue.Mend != "" {
			issue.advise("Edit the file by hand to %s: repair cannot do so without changing something else", issue.Mend)
		}
		result.Left = append(result.Left, issue)
	}
	return result, nil
}

// stages order the mends: names are judged only once every file shows all its entries, and those under the right keys.
var stages = []func(*Issue) bool{
	func(issue *Issue) bool { return issue.splices == nil },
	func(issue *Issue) bool { return issue.Code == "key-case" },
	func(issue *Issue) bool { return !slices.Contains(nameCodes, issue.Code) },
	func(issue *Issue) bool { return slices.Contains(nameCodes, issue.Code) },
}

var nameCodes = []string{"shadowed-name", "no-current-context", "dangling-current-context"}

func mendRound(result *Repaired, issues []*Issue) (stored []host.File, changed bool) {
	for _, inStage := range stages {
		stored = nil
		for _, file := range result.Set.Files {
			own := slices.DeleteFunc(slices.Clone(issues), func(issue *Issue) bool {
				return issue.file != file || issue.exposed != nil || !inStage(issue)
			})
			data, mended := mendFile(file, own)
			stored = append(stored, file.File)
			if len(mended) > 0 && !bytes.Equal(data, file.Data) {
				stored[len(stored)-1], changed = file.With(data), true
				result.Mended[file.Path] = append(result.Mended[file.Path], mended...)
			}
		}
		if changed {
			break
		}
	}
	return stored, changed
}

// mendFile makes all the mends, or else those that can be made. Each trial parses the whole file, so it halves a group that fails.
func mendFile(file *access.File, issues []*Issue) (data []byte, mended []*Issue) {
	var try func(group []*Issue)
	try = func(group []*Issue) {
		if attempt, err := apply(file.Doc, slices.Concat(mended, group)); err == nil {
			data, mended = attempt, append(mended, group...)
		} else if half := len(group) / 2; half > 0 {
			try(group[:half])
			try(group[half:])
		}
	}
	if len(issues) > 0 {
		try(issues)
	}
	return data, mended
}

func apply(doc *document.Document, issues []*Issue) ([]byte, error) {
	var splices []document.Splice
	for _, issue := range issues {
		if issue.consolidate {
			return doc.Consolidate()
		}
		splices = append(splices, issue.splices...)
	}
	return doc.Apply(splices...)
}
