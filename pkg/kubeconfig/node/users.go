package node

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Users returns the components that read any of the files when they start, in the order in which to restart them.
func (n *Node) Users(paths ...string) []string {
	var users []string
	for _, one := range paths {
		name, inDir := strings.CutPrefix(one, n.Dir+"/")
		if one == n.Rotating.Path || name == KubeletConf {
			users = append(users, Kubelet)
		}
		for _, pod := range n.pods {
			// kubespray's manifests reach pki through its other name.
			if inDir && slices.ContainsFunc(pod.files, func(file string) bool {
				return slices.Contains([]string{one, DefaultDir + "/" + name, DefaultDir + "/" + strings.Replace(name, "pki/", "ssl/", 1)}, path.Clean(file))
			}) {
				users = append(users, pod.name)
			}
		}
		if inDir && len(n.pods) == 0 {
			users = append(users, usualUsers(name)...)
		}
	}
	slices.SortFunc(users, func(a, b string) int { return cmp.Or(cmp.Compare(stageOf(a), stageOf(b)), cmp.Compare(a, b)) })
	return slices.Compact(users)
}

// usualUsers stands in for manifests that are not there.
func usualUsers(name string) []string {
	for component, conf := range confOf {
		if conf == name {
			return []string{component}
		}
	}
	switch {
	case strings.HasPrefix(name, "pki/etcd/"):
		return []string{Etcd}
	case strings.HasPrefix(name, "pki/"):
		return []string{APIServer}
	default:
		return nil
	}
}
