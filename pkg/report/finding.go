// Package report holds findings and progress events, and how they look on a terminal, in a log and as JSON.
package report

import (
	"cmp"
	"slices"
)

// Severity says how much a finding matters.
type Severity string

// A finding of severity Error makes status and check commands exit with 3.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

var bySeverity = []Severity{Error, Warning, Info}

// Finding is one thing that a command noticed, with what to do about it.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code is a stable kebab-case name for scripts to match on.
	Code string `json:"code"`
	// Object is what the finding is about: a node, a Kubernetes object, or file:line.
	Object  string `json:"object,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Findings is a list of findings.
type Findings []Finding

// HasError reports whether any finding is an error.
func (f Findings) HasError() bool {
	return slices.ContainsFunc(f, func(one Finding) bool { return one.Severity == Error })
}

// Sorted returns the findings with the most severe first, and never nil, so that JSON shows a list.
func (f Findings) Sorted() Findings {
	sorted := append(Findings{}, f...)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Compare(slices.Index(bySeverity, a.Severity), slices.Index(bySeverity, b.Severity))
	})
	return sorted
}
