package lifecycle

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/derive"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// typhaAdvised is the number of nodes above which Calico advises Typha.
const typhaAdvised = 50

// spareRanges are tried in turn on a cluster that names no pod range.
var spareRanges = parseRanges("10.244.0.0/16, 172.24.0.0/16, 192.168.0.0/16")

// PodRangeValues returns the values for pods in these ranges: one of IPv4, one of IPv6, or one of each.
func PodRangeValues(ranges []netip.Prefix) release.Values {
	values := release.Values{"ipv4": release.Values{"enabled": false}}
	for _, cidr := range ranges {
		values[familyKey(cidr)] = release.Values{"enabled": true, "cidr": cidr.String()}
	}
	return values
}

func familyKey(cidr netip.Prefix) string {
	if cidr.Addr().Is6() {
		return "ipv6"
	}
	return "ipv4"
}

// networkValues returns what the cluster says about the pod network, and where it says so.
func (s *survey) networkValues() (values release.Values, source string) {
	if len(s.pools) > 0 {
		values = PodRangeValues(nil)
		for _, ipv6 := range []bool{true, false} {
			if pool := derive.MainPool(s.pools, ipv6); pool != nil {
				values[familyKey(pool.CIDR)] = release.Values{"enabled": true, "cidr": pool.CIDR.String(), "blockSize": pool.BlockSize, "natOutgoing": pool.NATOutgoing}
				values["encapsulation"] = pool.Encapsulation()
			}
		}
		return values, "from the existing IPPools"
	}
	if len(s.kubeadmPods) > 0 {
		return PodRangeValues(s.kubeadmPods), "from kubeadm's configuration"
	}
	if len(s.kubeProxyPods) > 0 {
		return PodRangeValues(s.kubeProxyPods), "from kube-proxy's configuration"
	}
	spare := max(0, slices.IndexFunc(spareRanges, func(cidr netip.Prefix) bool { return s.collision(cidr) == "" }))
	return PodRangeValues(spareRanges[spare : spare+1]), "chosen because the cluster names none; --pod-cidr sets another"
}

// complete fills in what the user has left to the cluster, and refuses a network that could not work there.
func (s *survey) complete(given release.Values, progress report.Progress) (release.Values, error) {
	found, source := s.networkValues()
	var switches struct{ IPv4, IPv6 struct{ Enabled *bool } }
	// A value of the wrong type is the schema's to report.
	_ = given.Decode(&switches)
	for key, enabled := range map[string]*bool{"ipv4": switches.IPv4.Enabled, "ipv6": switches.IPv6.Enabled} {
		if enabled != nil && !*enabled {
			delete(found, key)
		}
	}
	values := withTyphaSized(release.Merge(found, given), len(s.nodes))
	effective, err := chart.Effective(values)
	if err != nil {
		return nil, err
	}
	asked, err := chart.Effective(given)
	if err != nil {
		return nil, err
	}
	families := effective.Families()
	for _, key := range slices.Sorted(maps.Keys(families)) {
		if family := families[key]; family.Enabled && effective.CreatePools {
			if err := s.checkRange(key, family.CIDR, progress); err != nil {
				return nil, err
			}
			if asked.Families()[key].CIDR == "" {
				progress.Infof("Pod range %s, %s", family.CIDR, source)
			}
		}
	}
	if len(s.nodes) > typhaAdvised && !effective.Typha.Enabled && effective.Datastore == chart.DatastoreKubernetes {
		progress.Warnf("with %d nodes, --set typha.enabled=true would spare the API server much load", len(s.nodes))
	}
	return values, s.checkPools(effective)
}

func (s *survey) checkRange(key, text string, progress report.Progress) error {
	if text == "" {
		return fmt.Errorf("%s is enabled, but the cluster names no such pod range: give one with --pod-cidr", key)
	}
	cidr, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s.cidr %q is not a range such as 10.244.0.0/16", key, text)
	case cidr != cidr.Masked():
		return fmt.Errorf("%s.cidr %s is an address within a range: did you mean %s?", key, cidr, cidr.Masked())
	case s.collision(cidr) != "":
		return fmt.Errorf("the pod range %s overlaps %s, which pods could then not reach. Choose another with --pod-cidr", cidr, s.collision(cidr))
	}
	for _, told := range slices.Concat(s.kubeadmPods, s.kubeProxyPods) {
		if familyKey(told) == key && (!told.Contains(cidr.Addr()) || cidr.Bits() < told.Bits()) {
			progress.Warnf("the pod range %s is not within the cluster's %s, so kube-proxy will masquerade pods' traffic to services", cidr, told)
			break
		}
	}
	return nil
}

// checkPools refuses values that calico-node would ignore, since it creates a pool only where the family has none.
func (s *survey) checkPools(values *chart.Values) error {
	for key, family := range values.Families() {
		if pool := derive.MainPool(s.pools, key == "ipv6"); pool != nil && family.Enabled && !describesPool(values, key, s.pools) {
			return fmt.Errorf("IPPool %s (%s, %s) remains from an earlier Calico, and would win over these values. "+
				"Leave the range and the encapsulation unset to use it, or remove it with `kubectl calico uninstall --purge`", pool.Name, pool.CIDR, pool.Encapsulation())
		}
	}
	return nil
}

// describesPool reports whether a pool exists that is as the values of one family say.
func describesPool(values *chart.Values, key string, pools []calico.Pool) bool {
	wanted := *values.Families()[key]
	wanted.Detection = ""
	return slices.ContainsFunc(pools, func(pool calico.Pool) bool {
		// The value speaks of IPv4 where there is both: IPv6 cannot use IPIP.
		sameTunnel := pool.Encapsulation() == values.Encapsulation || key == "ipv6" && values.IPv4.Enabled
		return derive.FamilyOf(pool) == wanted && sameTunnel
	})
}

// withTyphaSized gives an enabled Typha a pod for each 200 nodes and two to spare, unless the values name a number.
func withTyphaSized(values release.Values, nodes int) release.Values {
	if !wantsTyphaSized(values) {
		return values
	}
	replicas := max(3, nodes/200+2)
	if nodes <= 4 {
		replicas = max(1, (nodes+1)/2)
	}
	return release.Merge(values, release.Values{"typha": release.Values{"replicas": replicas}})
}

func wantsTyphaSized(values release.Values) bool {
	var given struct{ Typha chart.Deployment }
	return values.Decode(&given) == nil && given.Typha.Enabled && given.Typha.Replicas == 0
}
