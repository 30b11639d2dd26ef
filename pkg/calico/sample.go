package calico

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Sample returns the names of at most size nodes, spread over the zones and over each zone's list of nodes.
func Sample(nodes []*corev1.Node, size int) []string {
	byZone := map[string][]string{}
	for _, node := range nodes {
		zone := node.Labels[corev1.LabelTopologyZone]
		byZone[zone] = append(byZone[zone], node.Name)
	}
	zones := slices.Sorted(maps.Keys(byZone))
	shares := map[string]int{}
	for turn, left := 0, min(size, len(nodes)); left > 0; turn++ {
		if zone := zones[turn%len(zones)]; shares[zone] < len(byZone[zone]) {
			shares[zone]++
			left--
		}
	}
	var sample []string
	for zone, share := range shares {
		for i := range share {
			sample = append(sample, byZone[zone][i*len(byZone[zone])/share])
		}
	}
	slices.Sort(sample)
	return sample
}
