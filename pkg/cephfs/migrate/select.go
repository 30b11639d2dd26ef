package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/report"
)

// journaled is a static volume that a migration made.
type journaled struct {
	volume  *corev1.PersistentVolume
	journal *Journal
}

// selectClaims finds where each selected claim stands. It goes by the volumes' source, never by their class.
func (p *Plan) selectClaims() error {
	journals, replaced := map[cache.ObjectName][]journaled{}, map[string]bool{}
	for _, volume := range p.Volumes.List() {
		journal, err := JournalOf(volume)
		if err != nil {
			return err
		}
		// Deleting the static volume is a rollback's last step.
		if journal != nil && (volume.DeletionTimestamp == nil || journal.Phase != RollingBack) {
			journals[journal.ClaimName()], replaced[journal.OldVolume] = append(journals[journal.ClaimName()], journaled{volume, journal}), true
		}
	}
	names := slices.Clone(p.options.Claims)
	if len(names) == 0 {
		names = slices.Concat(slices.Collect(maps.Keys(journals)), p.legacyClaims(replaced))
	}
	slices.SortFunc(names, byName)
	for _, name := range slices.Compact(names) {
		move := &Move{Claim: name.String(), Status: Planned, name: name}
		move.claim, _ = p.Claims.Get(name.Namespace, name.Name)
		err := p.locate(move, journals[name])
		// A claim that was deleted, or made anew elsewhere, after its migration is no business of --all.
		if len(p.options.Claims) > 0 || !errors.Is(err, errNotOurs) {
			move.skipOn(err)
			p.Moves = append(p.Moves, move)
		}
	}
	return nil
}

// legacyClaims returns the claims on in-tree volumes, and notes the volumes that have none.
func (p *Plan) legacyClaims(replaced map[string]bool) (names []cache.ObjectName) {
	claimed := map[string]bool{}
	for _, claim := range p.Claims.List() {
		if volume, found := p.Volumes.Get("", claim.Spec.VolumeName); found && volume.Spec.CephFS != nil {
			names, claimed[volume.Name] = append(names, cache.MetaObjectToName(claim)), true
		}
	}
	for _, volume := range p.Volumes.List() {
		if volume.Spec.CephFS != nil && !claimed[volume.Name] && !replaced[volume.Name] && !p.Rollback {
			p.Findings = append(p.Findings, report.Finding{
				Severity: report.Info, Code: "volume-unclaimed", Object: "volume " + volume.Name, Message: "it has no claim to migrate",
				Fix: "if you need its data: kubectl cephfs import --path " + report.ShellWord(PathOf(volume)) + " --pvc NAMESPACE/NAME --keyring FILE",
			})
		}
	}
	return names
}

var errNotOurs = errors.New("there is no claim of that name on an in-tree CephFS volume")

// locate finds a claim's old and static volume, and which of them it leaves.
func (p *Plan) locate(m *Move, candidates []journaled) error {
	var current string
	if m.claim != nil {
		current = m.claim.Spec.VolumeName
	}
	for _, candidate := range candidates {
		if candidate.journal.Phase != Migrated || candidate.volume.Name == current {
			m.static, m.journal = candidate.volume, candidate.journal
		}
	}
	oldName := current
	if m.journal != nil {
		oldName = m.journal.OldVolume
	}
	m.old.PersistentVolume, _ = p.Volumes.Get("", oldName)
	if m.journal == nil {
		if m.old.PersistentVolume == nil || m.old.Spec.CephFS == nil {
			return errNotOurs
		}
		m.From, m.Path = oldName, m.old.Path()
		if p.Rollback {
			m.Status, m.From, m.To = Unchanged, "", oldName
		}
		return nil
	}

	m.From, m.To, m.Path, m.ScaleDown = oldName, m.static.Name, PathOf(m.static), m.journal.Scaled
	if p.Rollback {
		m.From, m.To = m.To, m.From
	}
	switch {
	case !p.Rollback && m.journal.Phase == Migrated:
		m.Status = Unchanged
	case current != "" && current != m.From && current != m.To:
		return errors.New(takenBy(current, m.To))
	case p.Rollback && m.old.PersistentVolume == nil:
		return fmt.Errorf("its old volume %s has been deleted", oldName)
	case p.Rollback && (m.old.Spec.CephFS == nil || m.old.Path() != m.Path):
		return fmt.Errorf("volume %s is no longer the one that it was migrated from", oldName)
	}
	return nil
}
