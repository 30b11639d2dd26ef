package driver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Warnings is a live view of warning events.
type Warnings struct{ events *kube.View[*corev1.Event] }

// WatchWarnings starts the view for a namespace, or for "" the cluster.
func WatchWarnings(watcher *kube.Watcher, client *kube.Client, namespace string) Warnings {
	return Warnings{kube.Watch(watcher, client.CoreV1().Events(namespace), kube.Query[*corev1.Event]{
		Fields:  "type=" + corev1.EventTypeWarning,
		GroupBy: func(event *corev1.Event) []string { return []string{string(event.InvolvedObject.UID)} },
	})}
}

// About explains an object's warnings with one of the given reasons, or with any for none: the newest that has a known cause, or else the newest.
func (w Warnings) About(object metav1.Object, reasons ...string) (cause Cause, found bool) {
	events := w.events.Group(string(object.GetUID()))
	kube.SortEvents(events)
	for _, event := range events {
		if len(reasons) == 0 || slices.Contains(reasons, event.Reason) {
			if next := Explain(event.Message); next.Meaning != "" || cause.Meaning == "" {
				cause, found = next, true
			}
		}
	}
	return cause, found
}
