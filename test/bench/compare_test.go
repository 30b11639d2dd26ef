// Package bench times the built plugins beside what a user would run instead. `make bench` runs it.
package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// contender is one way to do a piece of work.
type contender struct {
	name string
	// setUp, if set, runs before each run and is not timed.
	setUp func()
	run   func()
	// exclude, if set, says after each run how much of its time is not the contender's, such as a pod's start-up.
	exclude func() time.Duration
}

// compare times the contenders in turns, so that the machine's noise hits them alike, and prints their medians.
// The first is ours; the ratio says how many times as long each of the others takes. It returns the medians.
func compare(b *testing.B, work string, rounds int, contenders ...contender) []time.Duration {
	b.Helper()
	samples := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			if contender.setUp != nil {
				contender.setUp()
			}
			start := time.Now()
			contender.run()
			elapsed := time.Since(start)
			if contender.exclude != nil {
				elapsed -= contender.exclude()
			}
			samples[i] = append(samples[i], elapsed)
		}
	}

	medians := make([]time.Duration, len(contenders))
	var rows [][]string
	for i, contender := range contenders {
		slices.Sort(samples[i])
		medians[i] = (samples[i][(rounds-1)/2] + samples[i][rounds/2]) / 2
		rows = append(rows, []string{
			"  " + contender.name, fmt.Sprintf("%.3f s", medians[i].Seconds()),
			fmt.Sprintf("(%.3f to %.3f)", samples[i][0].Seconds(), samples[i][rounds-1].Seconds()),
			fmt.Sprintf("%.2fx", float64(medians[i])/float64(medians[0])),
		})
	}
	printer := report.NewPrinter(os.Stdout)
	printer.Linef("\n%s: median of %s", work, report.Count(rounds, "run"))
	printer.Table(nil, rows)
	b.ReportMetric(float64(medians[0]), "ns/op")
	return medians
}

// script runs shell commands in which $kubectl is the pinned kubectl.
func script(user blackbox.User, commands string) blackbox.Result {
	return user.With("kubectl="+blackbox.Tool("kubectl")).Run("/bin/sh", "-euc", commands).OK()
}

// note prints a further figure under a comparison, such as memory or a count of requests.
func note(format string, args ...any) { fmt.Printf("  "+format+"\n", args...) }
