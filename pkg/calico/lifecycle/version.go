package lifecycle

import "k8s.io/apimachinery/pkg/util/version"

// minor is a Calico release without its patch number, as major*100 + minor.
type minor uint

// The releases at which an upgrade needs care.
const (
	unknownMinor minor = 0
	calico3      minor = 300
	// oldestUpgradable is the oldest release that Calico can upgrade from in one step.
	oldestUpgradable minor = 315
	// newUIDs is the release that changed the UIDs of projectcalico.org/v3 objects.
	newUIDs minor = 328
	// clusterPolicies is the release that dropped AdminNetworkPolicy, renamed stored policies and began to follow kube-proxy's mode.
	clusterPolicies minor = 332
)

func minorOf(text string) minor {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return unknownMinor
	}
	return minor(parsed.Major()*100 + parsed.Minor())
}
