package report

import (
	"fmt"
	"time"
)

// EventKind says what a progress event means for its subject.
type EventKind string

// Work on a subject begins with Started and ends with Done or Failed.
const (
	Noted   EventKind = "info"
	Started EventKind = "start"
	Done    EventKind = "done"
	Warned  EventKind = "warning"
	Failed  EventKind = "failed"
)

// Event is one step of a running command.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Subject string    `json:"subject,omitempty"`
	Message string    `json:"message"`
}

// Progress receives events, possibly from several goroutines. A nil Progress drops them.
type Progress func(Event)

// Infof reports a fact.
func (p Progress) Infof(format string, args ...any) { p.emit(Noted, "", format, args) }

// Warnf reports something that the user should know, but that does not stop the command.
func (p Progress) Warnf(format string, args ...any) { p.emit(Warned, "", format, args) }

// Startf reports that work on a subject has begun, or has moved on to its next step.
func (p Progress) Startf(subject, format string, args ...any) { p.emit(Started, subject, format, args) }

// Donef reports that work on a subject has succeeded.
func (p Progress) Donef(subject, format string, args ...any) { p.emit(Done, subject, format, args) }

// Failf reports that work on a subject has failed.
func (p Progress) Failf(subject, format string, args ...any) { p.emit(Failed, subject, format, args) }

func (p Progress) emit(kind EventKind, subject, format string, args []any) {
	if p != nil {
		p(Event{Time: time.Now(), Kind: kind, Subject: subject, Message: fmt.Sprintf(format, args...)})
	}
}
