package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"
)

const evidenceLines = 10

// Evidence is what an admin would look at first when a pod fails.
type Evidence struct {
	Events []string `json:"events,omitempty"`
	Log    []string `json:"log,omitempty"`
}

// String returns the evidence as indented sections, each starting on a new line, to append to an error.
func (e Evidence) String() string {
	section := func(title string, lines []string) string {
		if len(lines) == 0 {
			return ""
		}
		return "\n  " + title + ":\n    " + strings.Join(lines, "\n    ")
	}
	return section("events", e.Events) + section("last log lines", e.Log)
}

// PodEvidence gathers what it can of a pod's last events and log lines, even after ctx has ended.
func (c *Client) PodEvidence(ctx context.Context, pod *corev1.Pod) Evidence {
	ctx, cancel := CleanupContext(ctx)
	defer cancel()
	var evidence Evidence
	var gathering sync.WaitGroup
	gathering.Go(func() { evidence.Events = c.LastEvents(ctx, pod) })
	gathering.Go(func() { evidence.Log = c.lastLogLines(ctx, pod) })
	gathering.Wait()
	return evidence
}

// LastEvents returns an object's newest events, oldest first, or nothing if they cannot be read.
func (c *Client) LastEvents(ctx context.Context, object metav1.Object) []string {
	selector := fields.OneTermEqualSelector("involvedObject.uid", string(object.GetUID())).String()
	events, _ := List(ctx, c.CoreV1().Events(object.GetNamespace()), Query[*corev1.Event]{Fields: selector})
	SortEvents(events)
	var lines []string
	for _, event := range events[max(0, len(events)-evidenceLines):] {
		lines = append(lines, event.Type+" "+event.Reason+": "+strings.TrimSpace(event.Message))
	}
	return lines
}

// EventTime returns when an event last happened.
func EventTime(event *corev1.Event) time.Time {
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time)
}

// SortEvents puts the oldest first.
func SortEvents(events []*corev1.Event) {
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return EventTime(a).Compare(EventTime(b)) })
}

func (c *Client) lastLogLines(ctx context.Context, pod *corev1.Pod) []string {
	options := &corev1.PodLogOptions{Container: PodTrouble(pod).Container, TailLines: ptr.To[int64](evidenceLines)}
	if options.Container == "" && len(pod.Spec.Containers) > 0 {
		options.Container = pod.Spec.Containers[0].Name
	}
	log, err := c.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}
