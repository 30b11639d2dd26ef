// Package migrate puts claims on static CSI volumes of existing CephFS directories. No data ever moves.
//
// A migration swaps a claim from its in-tree volume to a new one, a rollback swaps it back, and an import has no old volume.
// Every step can be repeated, and a later run derives from the cluster where an earlier one stopped.
package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Options say which claims move, and what the user consents to.
type Options struct {
	Common
	// Claims is empty for all.
	Claims   []cache.ObjectName
	Rollback bool
	// ScaleDown lets the owners of a claim's pods be scaled to zero and back.
	ScaleDown bool
	// ClaimTimeout bounds each step of a claim, such as the wait for its pods to stop.
	ClaimTimeout time.Duration
	// IgnoreMonitors takes the user's word that a volume is on the class's cluster.
	IgnoreMonitors bool
	// Keyring, if set, supplies users' keys before the volumes' own Secrets do.
	Keyring *ceph.Keyring
}

// Status is what becomes of a claim.
type Status string

// A claim is Planned until it is Moved or has Failed.
const (
	Planned   Status = "planned"
	Moved     Status = "moved"
	Unchanged Status = "unchanged"
	Skipped   Status = "skipped"
	Failed    Status = "failed"
)

// Move is one claim's way from a volume to another.
type Move struct {
	Claim  string `json:"claim"`
	Status Status `json:"status"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Path   string `json:"path,omitempty"`
	User   string `json:"user,omitempty"`
	// Pods use the claim, and ScaleDown are the workloads that do, or are about to.
	Pods      []string         `json:"pods,omitempty"`
	ScaleDown []workload.Scale `json:"scaleDown,omitempty"`
	Reason    string           `json:"reason,omitempty"`

	name cache.ObjectName
	// claim is nil between its deletion and its creation.
	claim *corev1.PersistentVolumeClaim
	old   legacy.Volume
	// static is the CSI volume. It exists if journal is set.
	static  *corev1.PersistentVolume
	journal *Journal
	secret  *corev1.Secret
}

// Result is what a Plan does, or did.
type Result struct {
	Changed  bool    `json:"changed"`
	Rollback bool    `json:"rollback"`
	Moves    []*Move `json:"claims"`
	// Retained are the volumes whose reclaim policy is set to Retain.
	Retained []string        `json:"retainedVolumes"`
	Findings report.Findings `json:"findings"`
}

// With returns the claims that have one of the statuses.
func (r *Result) With(statuses ...Status) []*Move {
	return slices.DeleteFunc(slices.Clone(r.Moves), func(move *Move) bool { return !slices.Contains(statuses, move.Status) })
}

// Plan is the way of each selected claim. Close it after use.
type Plan struct {
	Result

	*cluster
	options Options
	mounter *probe.Mounter
	// endangered are the volumes that Retained names.
	endangered []*corev1.PersistentVolume
}

// NewPlan observes, checks and plans. It changes nothing.
func NewPlan(ctx context.Context, client *kube.Client, options Options) (*Plan, error) {
	options.SkipProof = options.SkipProof || options.Rollback
	observed, err := observe(ctx, client, options.Common)
	if err != nil {
		return nil, err
	}
	p := &Plan{cluster: observed, options: options}
	p.Result = Result{Rollback: options.Rollback, Moves: []*Move{}, Retained: []string{}, Findings: report.Findings{}}
	if err := p.plan(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the Plan's watches.
func (p *Plan) Close() { p.watcher.Stop() }

func (p *Plan) plan(ctx context.Context) (err error) {
	if p.notInstalled != nil && !p.Rollback {
		return p.notInstalled
	}
	if err := p.selectClaims(); err != nil {
		return err
	}
	var rights []kube.Right
	for _, move := range p.With(Planned) {
		move.skipOn(p.vet(move))
		rights = append(rights, p.rightsFor(move)...)
	}
	if err := p.client.Require(ctx, rights); err != nil {
		return err
	}
	_ = kube.Each(ctx, p.With(Planned), func(ctx context.Context, move *Move) error {
		move.skipOn(p.prepare(ctx, move))
		return nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if slices.ContainsFunc(p.With(Planned), (*Move).isNew) {
		if p.mounter, err = probe.NewMounter(p.driver, p.nodes, p.Image); err != nil && !p.SkipProof {
			return err
		}
	}
	p.planRetention()
	p.Changed = len(p.With(Planned)) > 0 || p.Rollback && len(p.unusedSecrets(slices.Collect(maps.Keys(p.secrets)), p.Volumes.List())) > 0
	p.addFindings()
	return nil
}

func (m *Move) skipOn(err error) {
	if err != nil {
		m.Status, m.Reason = Skipped, ceph.Redact(err.Error())
	}
}

// isNew reports whether the move's static volume is yet to be made.
func (m *Move) isNew() bool { return m.journal == nil }

// planRetention tells the user of each volume that it protects besides the claims' own.
func (p *Plan) planRetention() {
	own, all := map[string]bool{}, map[string]*corev1.PersistentVolume{}
	for _, move := range p.With(Planned) {
		own[move.From] = true
		for _, volume := range p.endangering(move.Path) {
			all[volume.Name] = volume
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p.Retained, p.endangered = append(p.Retained, name), append(p.endangered, all[name])
		if !own[name] {
			p.Findings = append(p.Findings, report.Finding{
				Severity: report.Info, Code: "shared-path", Object: "volume " + name,
				Message: fmt.Sprintf("it gets the policy Retain too, since deleting it would purge %s", PathOf(all[name])),
			})
		}
	}
}

func (p *Plan) addFindings() {
	planned := p.With(Planned)
	if p.Rollback {
		if len(planned) > 0 {
			p.Findings = append(p.Findings, report.Finding{
				Severity: report.Warning, Code: "in-tree-removed",
				Message: "the old volumes keep the policy Retain, and nodes with Kubernetes 1.31 or later cannot mount them",
			})
		}
		return
	}
	var pinned []string
	for _, move := range planned {
		if claim := move.claim; claim != nil && claim.Spec.VolumeName == move.From && claim.Annotations["pv.kubernetes.io/bound-by-controller"] == "" {
			pinned = append(pinned, move.Claim)
		}
	}
	if len(pinned) > 0 {
		p.Findings = append(p.Findings, report.Finding{
			Severity: report.Info, Code: "volume-name-pinned", Message: "these claims were made with a volumeName: " + report.Few(pinned),
			Fix: "if a manifest of yours sets it, put the new volume's name there, or applying it again will fail",
		})
	}
	p.Findings = append(p.Findings, legacy.Inline(p.sources)...)
}

// Provisioners returns the workloads that run the old provisioner.
func (p *Plan) Provisioners() []*workload.Workload { return legacy.Provisioners(p.sources) }

// HasOldProvisioner reports whether the old provisioner, or a class of it, is still there.
func (p *Plan) HasOldProvisioner() bool {
	return len(p.Provisioners())+len(legacy.Classes(p.driver.OtherClasses)) > 0
}

// Remaining returns the claims that stay on in-tree volumes after this Plan.
func (p *Plan) Remaining() (claims []string) {
	leaving := map[string]bool{}
	for _, move := range p.With(Planned, Moved) {
		leaving[move.From] = true
	}
	for _, claim := range p.Claims.List() {
		if volume, found := p.Volumes.Get("", claim.Spec.VolumeName); found && volume.Spec.CephFS != nil && !leaving[volume.Name] {
			claims = append(claims, cache.MetaObjectToName(claim).String())
		}
	}
	return claims
}

func byName(a, b cache.ObjectName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
