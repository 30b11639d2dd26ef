package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/report"
)

const (
	leaseDuration = 20 * time.Second
	renewPeriod   = 2 * time.Second
	// renewDeadline is how long a holder carries on without a renewal. It stops before another run may take over.
	renewDeadline = leaseDuration - renewPeriod
)

// HeldError says that another run holds a lock.
type HeldError struct{ Lease, Holder string }

func (e *HeldError) Error() string {
	return fmt.Sprintf("another run holds Lease %s: %s. Let it finish or stop it, then run this again", e.Lease, e.Holder)
}

// LockRights are the rights that Lock needs.
func LockRights(namespace string) []Right {
	return Rights(namespace, "leases.coordination.k8s.io", "get", "list", "watch", "create", "update", "delete")
}

type heldLock struct{ namespace, name string }

// Lock takes a Lease, so that one run works at a time; purpose is what other runs are told, such as "calico roll".
// A live holder gives a *HeldError; a dead one is replaced. The returned context ends if the lock is lost,
// and locking the same Lease again under it does nothing.
func (c *Client) Lock(ctx context.Context, namespace, name, purpose string, progress report.Progress) (locked context.Context, unlock func(), err error) {
	key := heldLock{namespace, name}
	if ctx.Value(key) != nil {
		return ctx, func() {}, nil
	}
	self := newHolder(purpose)
	lock := &lock{leases: c.CoordinationV1().Leases(namespace), name: name, title: namespace + "/" + name, self: self, progress: progress}
	if err := Retry(ctx, func() error { return lock.acquire(ctx) }); err != nil {
		self.leave()
		if held := new(HeldError); errors.As(err, &held) {
			return nil, nil, err
		}
		return nil, nil, fmt.Errorf("cannot take Lease %s: %w", lock.title, err)
	}

	locked, lose := context.WithCancelCause(context.WithValue(ctx, key, true))
	// Renewals outlive ctx, so that the lock still covers what a cancelled command tidies up.
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		lose(lock.keepRenewing(renewing))
	}()
	return locked, func() {
		stopRenewing()
		<-stopped
		if lock.release(ctx) == nil {
			self.leave()
		}
	}, nil
}

type lock struct {
	leases      coordinationclient.LeaseInterface
	name, title string
	self        *holder
	progress    report.Progress
	lease       *coordinationv1.Lease
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func (l *lock) acquire(ctx context.Context) (err error) {
	for {
		fresh := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}
		if l.lease, err = l.leases.Create(ctx, l.claim(fresh), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		abandoned, err := l.awaitAbandoned(ctx)
		if err != nil {
			return err
		}
		if abandoned != nil {
			l.lease, err = l.leases.Update(ctx, l.claim(abandoned), metav1.UpdateOptions{})
			return err
		}
	}
}

func (l *lock) claim(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	now := metav1.NowMicro()
	if holderOf(lease) != l.self.identity {
		lease.Spec.AcquireTime = &now
	}
	lease.Spec.HolderIdentity = &l.self.identity
	lease.Spec.LeaseDurationSeconds = ptr.To(int32(leaseDuration.Seconds()))
	lease.Spec.RenewTime = &now
	return lease
}

// awaitAbandoned returns the Lease once its holder is known to be dead, or nil if it has been released.
func (l *lock) awaitAbandoned(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := l.leases.Get(ctx, l.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	holder := holderOf(lease)
	if holder == "" || holder == l.self.identity {
		return lease, nil
	}
	held := &HeldError{Lease: l.title, Holder: holder}
	switch localRunState(holder) {
	case runDead:
		return lease, nil
	case runAlive:
		return nil, held
	case runUnknown:
	}

	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	remaining := min(duration, time.Until(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Add(duration)))
	if remaining > leaseDuration {
		return nil, held
	}
	// Clocks may disagree, so even a Lease that looks expired is watched for a few renewals.
	remaining = max(remaining, 3*renewPeriod)
	l.progress.Infof("Lease %s is held by %s; waiting up to %s to see whether that run is alive", l.title, holder, remaining.Round(time.Second))
	silence, cancel := context.WithTimeout(ctx, remaining)
	defer cancel()
	latest, err := Await(silence, l.leases, l.name, func(latest *coordinationv1.Lease) (bool, error) {
		return latest == nil || latest.ResourceVersion != lease.ResourceVersion, nil
	})
	switch {
	case ctx.Err() != nil:
		return nil, held
	case silence.Err() != nil:
		return lease, nil
	case err != nil || latest == nil:
		return nil, err
	default:
		return nil, &HeldError{Lease: l.title, Holder: holderOf(latest)}
	}
}

// keepRenewing returns why the lock was lost, or nil when ctx ends.
func (l *lock) keepRenewing(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(renewPeriod):
		}
		attempt, cancel := context.WithDeadline(ctx, l.lease.Spec.RenewTime.Add(renewDeadline))
		err := l.renewUntilDeadline(attempt)
		cancel()
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("stopped, because Lease %s could not be renewed: %w", l.title, err)
		}
	}
}

// renewUntilDeadline tries at a steady pace, since a growing pause could miss the server's return.
func (l *lock) renewUntilDeadline(ctx context.Context) (err error) {
	_ = wait.PollUntilContextCancel(ctx, relistPeriod, true, func(ctx context.Context) (bool, error) {
		err = l.renew(ctx)
		return !Transient(err) && !refused(err) && !apierrors.IsConflict(err), nil
	})
	return err
}

func (l *lock) renew(ctx context.Context) error {
	renewed, err := l.leases.Update(ctx, l.claim(l.lease), metav1.UpdateOptions{})
	if err == nil {
		l.lease = renewed
	}
	return l.refreshAfter(ctx, err)
}

func (l *lock) release(ctx context.Context) error {
	ctx, cancel := CleanupContext(ctx)
	defer cancel()
	return Retry(ctx, func() error {
		unchanged := &metav1.Preconditions{ResourceVersion: &l.lease.ResourceVersion}
		return l.refreshAfter(ctx, l.leases.Delete(ctx, l.name, metav1.DeleteOptions{Preconditions: unchanged}))
	})
}

// refreshAfter tells a conflict with our own unanswered write, which is worth a retry, from a takeover.
func (l *lock) refreshAfter(ctx context.Context, writeErr error) error {
	if !apierrors.IsConflict(writeErr) {
		return writeErr
	}
	latest, err := l.leases.Get(ctx, l.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if holderOf(latest) != l.self.identity {
		return &HeldError{Lease: l.title, Holder: holderOf(latest)}
	}
	l.lease = latest
	return writeErr
}
