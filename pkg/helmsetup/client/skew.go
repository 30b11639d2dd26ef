package client

import "fmt"

const (
	lastMinorOf3 = 22
	// olderMinors is how many versions of Kubernetes a Helm supports before the one that it was built against.
	olderMinors = 3
)

// kubernetesOffset turns the minor version of a Helm line into that of the Kubernetes that it was built against.
var kubernetesOffset = map[uint64]uint64{3: 15, 4: 34}

// Kubernetes returns the oldest and newest minor version of Kubernetes 1 that this Helm supports.
// It returns zeros for Helm 2 and unknown lines.
func (v *Version) Kubernetes() (oldest, newest uint64) {
	offset, known := kubernetesOffset[v.Major()]
	if !known {
		return 0, 0
	}
	if newest = v.release.Minor() + offset; v.Major() == 3 && v.release.Minor() < 3 {
		newest++ // 3.2 and 3.3 were built against the same Kubernetes.
	}
	return newest - olderMinors, newest
}

// ReleaseFor returns a Helm release that supports that minor version of Kubernetes 1, of the preferred line if there is one.
func ReleaseFor(preferredMajor, kubernetes uint64) string {
	major := preferredMajor
	if kubernetes < kubernetesOffset[4]-olderMinors {
		major = 3
	} else if kubernetes > kubernetesOffset[3]+lastMinorOf3 {
		major = 4
	}
	return fmt.Sprintf("v%d.%d.0", major, max(kubernetes, kubernetesOffset[major])-kubernetesOffset[major])
}
