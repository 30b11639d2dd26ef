package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

const cleanupTimeout = 5 * time.Second

// patience spans about 25 seconds, which outlasts the restart of an API server.
var patience = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 10}

// Transient reports whether trying again may succeed. After such an error, a write may or may not have happened.
func Transient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	var network *net.OpError
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// refusalPatience is how long a refusal may be that of an API server which has restarted and not yet read its roles.
const refusalPatience = 10 * time.Second

func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// Retry repeats a write after a transient error or a conflict, so the write must be safe to repeat.
// Reads need no such help: a Client repeats them by itself.
func Retry(ctx context.Context, write func() error) error {
	return retryOn(ctx, func(err error) bool { return Transient(err) || apierrors.IsConflict(err) }, write)
}

// RetryTransient is Retry for a write with a precondition, whose conflict is an answer.
func RetryTransient(ctx context.Context, write func() error) error {
	return retryOn(ctx, Transient, write)
}

func retryOn(ctx context.Context, retriable func(error) bool, attempt func() error) error {
	var last error
	err := wait.ExponentialBackoffWithContext(ctx, patience, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil || !retriable(last), nil
	})
	if last != nil {
		return last
	}
	return err
}

// CleanupContext gives a few seconds for tidying up, even after a timeout or Ctrl-C.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// OutlastRefusal repeats a step for as long as a restarting API server may refuse it. The step must be safe to repeat,
// and its rights must have been checked: it suits work that would leave an outage if it stopped halfway.
func OutlastRefusal(ctx context.Context, step func() error) error {
	firstRefusal := sync.OnceValue(time.Now)
	return retryOn(ctx, func(err error) bool { return refused(err) && time.Since(firstRefusal()) < refusalPatience }, step)
}
