package release

import (
	"slices"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Rights are what storing a release in that namespace needs, whatever its objects.
func Rights(namespace string) []kube.Right {
	return slices.Concat(kube.Rights(namespace, "secrets", "get", "list", "create", "update", "delete"), kube.LockRights(namespace))
}

func (m *Manager) rightsFor(steps []*step, more []kube.Right) []kube.Right {
	rights := slices.Concat(Rights(m.owner.namespace), more)
	for _, s := range steps {
		rights = append(rights, s.rights()...)
	}
	return rights
}

// rights returns what reading, writing and waiting for the object need.
func (s *step) rights() []kube.Right {
	verbs := map[Action][]string{Create: {"create"}, Update: {"patch"}, Adopt: {"patch"}, Recreate: {"delete", "create"}, Delete: {"delete"}}
	resource := s.resource.GroupResource().String()
	rights := kube.Rights(s.Namespace, resource, append(verbs[s.Action], "get")...)
	if s.object.Wave() == waveWorkloads {
		rights = append(rights, kube.Rights(s.Namespace, resource, "list", "watch")...)
		rights = append(rights, kube.Rights(s.Namespace, "pods", "list", "watch")...)
	}
	return rights
}
