package release

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// earlierObject is an object of the revisions in force.
type earlierObject struct {
	// step is for the newest version.
	step     *step
	versions []*unstructured.Unstructured
	deployed bool
}

func (m *Manager) earlierObjects() ([]*earlierObject, error) {
	var all []*earlierObject
	known := map[identity]*earlierObject{}
	for _, stored := range inForce(m.history) {
		objects, err := parseManifest(stored.content.Manifest)
		if err != nil {
			return nil, fmt.Errorf("revision %d of release %s is damaged: %w", stored.number(), m.owner.name, err)
		}
		for _, object := range objects {
			s, err := m.newStep(object)
			if meta.IsNoMatchError(err) {
				continue // The object has gone with its kind.
			} else if err != nil {
				return nil, err
			}
			entry := known[object.identity()]
			if entry == nil {
				entry = &earlierObject{deployed: stored.status() == Deployed}
				known[object.identity()], all = entry, append(all, entry)
			}
			entry.step, entry.versions = s, append(entry.versions, object.Unstructured)
		}
	}
	return all, nil
}
