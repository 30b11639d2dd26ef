package chartcli

import (
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// PrintChanges lists what happens to each object, such as before a question.
func PrintChanges(p *report.Printer, changes []release.Change) {
	var rows [][]string
	for _, change := range changes {
		title := change.Title()
		if change.Restarts {
			title += " " + p.Notable("(restarts its pods)")
		}
		rows = append(rows, []string{string(change.Action), title})
	}
	p.Table(nil, rows)
}

// PrintOutcome ends a command: with the diff for a dry run, and otherwise with what was done.
func PrintOutcome(p *report.Printer, outcome release.Outcome, dryRun bool) {
	name := outcome.Namespace + "/" + outcome.Release
	objects := report.Count(len(outcome.Changes), "object")
	switch {
	case !outcome.Changed && outcome.Revision == 0:
		p.Linef("Nothing to do: there is no release %s.", name)
	case !outcome.Changed:
		p.Linef("Nothing to do: release %s is up to date at revision %d.", name, outcome.Revision)
	case dryRun:
		for _, change := range outcome.Changes {
			p.Diff(change.Diff)
		}
		PrintChanges(p, outcome.Changes)
		p.Linef("Dry run: release %s would change %s. Nothing was written.", name, objects)
	case outcome.Revision == 0:
		p.Linef("Release %s is uninstalled: %s deleted.", name, objects)
	default:
		p.Linef("Release %s is deployed at revision %d: %s changed.", name, outcome.Revision, objects)
	}
}
