package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/aymanbagabas/go-udiff"
	"github.com/fatih/color"
	"golang.org/x/term"
)

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Printer writes results for people. It keeps the first write error, so that callers check once.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
}

// NewPrinter returns a Printer that colours its output on a terminal, unless NO_COLOR is set.
func NewPrinter(out io.Writer) *Printer {
	return &Printer{out: out, colour: IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Write makes a Printer an io.Writer.
func (p *Printer) Write(data []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.out.Write(data)
	}
	return n, p.err
}

// Err returns the first write error.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(text string) { _, _ = io.WriteString(p, text) }

// Linef writes one line.
func (p *Printer) Linef(format string, args ...any) { p.write(fmt.Sprintf(format, args...) + "\n") }

// Table writes aligned columns. A nil header suits a list of names and values. Colour only the last column.
func (p *Printer) Table(header []string, rows [][]string) {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	for _, row := range rows {
		_, _ = io.WriteString(table, strings.Join(row, "\t")+"\n")
	}
	_ = table.Flush()
}

// Section writes an empty line and a table, or nothing if there are no rows. Past the limit it counts the rows,
// and says what shows them.
func (p *Printer) Section(header []string, rows [][]string, limit int, showsAll string) {
	if len(rows) == 0 {
		return
	}
	p.Linef("")
	p.Table(header, rows[:min(len(rows), limit)])
	if more := len(rows) - limit; more > 0 {
		p.Linef("%s", p.Faint(fmt.Sprintf("and %d more, which %s shows", more, showsAll)))
	}
}

// Findings writes each finding with its fix, the most severe first.
func (p *Printer) Findings(findings Findings) {
	paint := map[Severity]func(string) string{Error: p.Bad, Warning: p.Notable, Info: p.Faint}
	for _, finding := range findings.Sorted() {
		p.Linef("%s %s", paint[finding.Severity](fmt.Sprintf("%-7s", finding.Severity)), about(finding.Object, finding.Message))
		if finding.Fix != "" {
			p.Linef("        %s %s", p.Faint("fix:"), strings.ReplaceAll(finding.Fix, "\n", "\n             "))
		}
	}
}

// Diff writes a unified diff.
func (p *Printer) Diff(diff string) {
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(line, "+"):
			line = p.Good(line)
		case strings.HasPrefix(line, "-"):
			line = p.Bad(line)
		case strings.HasPrefix(line, "@@"):
			line = p.Faint(line)
		}
		p.write(line + "\n")
	}
}

// Diff returns the unified diff between two versions of the named thing, or "" if they are equal.
func Diff(name, before, after string) string {
	return udiff.Unified(name+" (now)", name+" (planned)", before, after)
}

// Good marks text as a success.
func (p *Printer) Good(text string) string { return p.paint(color.FgGreen, text) }

// Bad marks text as a failure.
func (p *Printer) Bad(text string) string { return p.paint(color.FgRed, text) }

// Notable marks text as a warning.
func (p *Printer) Notable(text string) string { return p.paint(color.FgYellow, text) }

// Faint marks text as less important.
func (p *Printer) Faint(text string) string { return p.paint(color.Faint, text) }

func (p *Printer) paint(attribute color.Attribute, text string) string {
	if !p.colour {
		return text
	}
	brush := color.New(attribute)
	brush.EnableColor()
	return brush.Sprint(text)
}

func about(subject, message string) string {
	if subject == "" {
		return message
	}
	return subject + ": " + message
}
