// Package lint finds what is wrong with kubeconfigs without asking a server, and mends what has one right answer.
package lint

import (
	"fmt"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// Command is how advice names this plugin.
const Command = "kubectl kubeconfig-fix"

// NewCAAdvice is the fix for a CA that expires.
const NewCAAdvice = "The cluster needs a new CA, which this tool does not make"

// DefaultWindow is how long before its end a certificate counts as expiring.
const DefaultWindow = 30 * 24 * time.Hour

// Options tune the rules.
type Options struct {
	// Window is how long before its end a certificate counts as expiring.
	Window time.Duration
	// Context is the context that the user chose, which makes current-context irrelevant.
	Context string
	// MustExist makes a missing file an error. kubectl skips one that KUBECONFIG lists.
	MustExist bool
	// IgnoreModes suits Windows, where modes mean nothing.
	IgnoreModes bool
}

// Issue is a finding, and the way to mend it if there is exactly one.
type Issue struct {
	report.Finding
	// Mend says what repair does about it, or is "".
	Mend string

	file        *access.File
	splices     []document.Splice
	consolidate bool
	// exposed is a file whose mode is too wide.
	exposed *host.File
}

// Check returns the issues of files that kubectl merges.
func Check(set *access.Set, options Options) []*Issue {
	l := &linter{set: set, Options: options}
	for _, file := range set.Files {
		if !l.checkFile(file) {
			continue
		}
		before, loaded := len(l.issues), file.Doc.Load()
		l.checkStructure(file)
		for _, cluster := range file.Entries(document.Cluster) {
			l.checkCluster(cluster)
		}
		for _, user := range file.Entries(document.User) {
			l.checkUser(user)
		}
		if _, err := loaded(); err != nil {
			l.reportUnloadable(file, err, l.issues[before:])
		}
		l.checkModes(file)
	}
	l.checkNames()
	return l.issues
}

// Findings returns the findings of some issues.
func Findings(issues []*Issue) report.Findings {
	findings := make(report.Findings, len(issues))
	for i, issue := range issues {
		findings[i] = issue.Finding
	}
	return findings
}

type linter struct {
	Options
	set    *access.Set
	issues []*Issue
}

func (l *linter) add(severity report.Severity, code, place, format string, args ...any) *Issue {
	issue := &Issue{Finding: report.Finding{Severity: severity, Code: code, Object: place, Message: fmt.Sprintf(format, args...)}}
	l.issues = append(l.issues, issue)
	return issue
}

func (i *Issue) advise(format string, args ...any) *Issue {
	i.Fix = fmt.Sprintf(format, args...)
	return i
}

func (i *Issue) mend(file *access.File, what string, splices ...document.Splice) *Issue {
	i.file, i.Mend, i.splices = file, what, splices
	return i.advise("`%s repair` will %s", Command, what)
}
