package kube

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"
)

// readRetrier repeats GET requests that meet a server error or a lost connection.
type readRetrier struct {
	next http.RoundTripper
	// reached stays false for a server that never answered, so that a wrong address fails at once.
	reached atomic.Bool
}

func retryReads(next http.RoundTripper) http.RoundTripper { return &readRetrier{next: next} }

func (r *readRetrier) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r *readRetrier) RoundTrip(request *http.Request) (*http.Response, error) {
	backoff := patience
	for {
		response, err := r.next.RoundTrip(request)
		if err == nil {
			r.reached.Store(true)
		}
		if request.Method != http.MethodGet || backoff.Steps <= 1 || !r.worthRepeating(response, err, patience.Steps-backoff.Steps) {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		if err := pause(request.Context(), backoff.Step()); err != nil {
			return nil, err
		}
	}
}

func (r *readRetrier) worthRepeating(response *http.Response, err error, repeats int) bool {
	if err != nil {
		return r.reached.Load() && Transient(err)
	}
	// Some server errors last, such as those of a dead kubelet or API extension, so these get under a second.
	const maxRepeats = 4
	return response.StatusCode >= http.StatusInternalServerError && repeats < maxRepeats
}

// restartWaiter repeats a request that is refused soon after a lost connection: an API server that has restarted refuses
// everyone until it has read its roles. A refused request was not carried out, so writes are safe to repeat too.
type restartWaiter struct {
	next   http.RoundTripper
	lostAt atomic.Pointer[time.Time]
}

func outlastRestart(next http.RoundTripper) http.RoundTripper { return &restartWaiter{next: next} }

func (w *restartWaiter) WrappedRoundTripper() http.RoundTripper { return w.next }

func (w *restartWaiter) RoundTrip(request *http.Request) (*http.Response, error) {
	for {
		response, err := w.next.RoundTrip(request)
		// Behind a proxy, a lost connection arrives as a status.
		if Transient(err) || err == nil && response.StatusCode == http.StatusBadGateway {
			w.lostAt.Store(ptr.To(time.Now()))
		}
		if err != nil || !w.mayPass(response.StatusCode) {
			return response, err
		}
		_ = response.Body.Close()
		if err := pause(request.Context(), relistPeriod); err != nil {
			return nil, err
		}
		if request.GetBody != nil {
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (w *restartWaiter) mayPass(status int) bool {
	lostAt := w.lostAt.Load()
	return (status == http.StatusForbidden || status == http.StatusUnauthorized) && lostAt != nil && time.Since(*lostAt) < refusalPatience
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
