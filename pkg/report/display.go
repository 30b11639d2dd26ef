package report

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	redrawPeriod = 120 * time.Millisecond
	spinner      = `|/-\`
	eraseLine    = "\r\x1b[K"
)

// Display shows progress. A pipe gets one line for each event; a terminal keeps running work on one live line.
type Display struct {
	printer  *Printer
	asJSON   bool
	terminal *os.File

	mutex   sync.Mutex
	running []Event
	redraw  *time.Timer
}

// NewDisplay returns a Display that writes to out, with one JSON object a line if asJSON is set.
func NewDisplay(out io.Writer, asJSON bool) *Display {
	display := &Display{printer: NewPrinter(out), asJSON: asJSON}
	if !asJSON && IsTerminal(out) && os.Getenv("TERM") != "dumb" {
		display.terminal, _ = out.(*os.File)
	}
	return display
}

// Show is the Display's Progress.
func (d *Display) Show(event Event) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case d.asJSON:
		_ = json.NewEncoder(d.printer).Encode(event)
	case d.terminal == nil:
		d.printLine(event)
	default:
		d.erase()
		d.running = slices.DeleteFunc(d.running, func(earlier Event) bool {
			return earlier.Subject == event.Subject && event.Kind != Noted && event.Kind != Warned
		})
		if event.Kind == Started {
			d.running = append(d.running, event)
		} else {
			d.printLine(event)
		}
		d.draw()
	}
}

// Clear removes the live line, before something else writes to the terminal.
func (d *Display) Clear() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.erase()
	d.running = nil
}

func (d *Display) printLine(event Event) {
	label := map[EventKind]string{
		Started: "...", Done: d.printer.Good("ok "), Warned: d.printer.Notable("warning:"), Failed: d.printer.Bad("failed:"),
	}[event.Kind]
	d.printer.Linef("%s", strings.TrimPrefix(label+" "+about(event.Subject, event.Message), " "))
}

func (d *Display) erase() {
	if d.redraw != nil {
		d.redraw.Stop()
		d.redraw = nil
		d.printer.write(eraseLine)
	}
}

func (d *Display) draw() {
	if len(d.running) == 0 {
		return
	}
	oldest := d.running[0]
	elapsed := time.Since(oldest.Time)
	line := fmt.Sprintf("%c   %s (%s)", spinner[int(elapsed/redrawPeriod)%len(spinner)],
		about(oldest.Subject, oldest.Message), elapsed.Truncate(time.Second))
	if others := len(d.running) - 1; others > 0 {
		line += fmt.Sprintf(", and %d more", others)
	}
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(d.terminal.Fd())); err == nil && width > 0 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	d.printer.write(strings.ReplaceAll(line, "\n", " "))
	d.redraw = time.AfterFunc(redrawPeriod, func() {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.erase()
		d.draw()
	})
}
