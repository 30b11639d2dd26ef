package kube

import (
	"context"
	"sync"
)

// Watcher keeps Views current, and lets callers wait for a condition on them.
//
//	watcher := kube.NewWatcher(ctx)
//	defer watcher.Stop()
//	pods := kube.Watch(watcher, client.CoreV1().Pods(namespace), kube.Query[*corev1.Pod]{Labels: "app=x"})
//	err := watcher.Until(ctx, func() (bool, error) { return len(pods.List()) == 0, nil })
type Watcher struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	mutex    sync.Mutex
	changed  chan struct{}
	unsynced int
}

// NewWatcher returns a Watcher whose watches end with ctx or Stop.
func NewWatcher(ctx context.Context) *Watcher {
	ctx, stop := context.WithCancelCause(ctx)
	return &Watcher{ctx: ctx, stop: stop, changed: make(chan struct{})}
}

// Stop ends the watches. Their Views keep their last content.
func (w *Watcher) Stop() { w.stop(nil) }

// Sync waits until every View is filled.
func (w *Watcher) Sync(ctx context.Context) error {
	return w.Until(ctx, func() (bool, error) { return true, nil })
}

// Until calls done once every View is filled and again after changes, until it returns true or an error.
// If ctx ends first, or a watch fails for good, Until returns the cause. Several goroutines may wait at once.
func (w *Watcher) Until(ctx context.Context, done func() (bool, error)) error {
	for {
		w.mutex.Lock()
		changed, synced := w.changed, w.unsynced == 0
		w.mutex.Unlock()
		if synced {
			if finished, err := done(); finished || err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-w.ctx.Done():
			return context.Cause(w.ctx)
		}
	}
}

// Wake makes waiting callers look again, for a condition that also depends on time.
func (w *Watcher) Wake() { w.announce(0) }

func (w *Watcher) announce(unsyncedDelta int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.unsynced += unsyncedDelta
	close(w.changed)
	w.changed = make(chan struct{})
}

// Err returns why the Views are no longer kept current, or nil while they are.
func (w *Watcher) Err() error { return context.Cause(w.ctx) }
