package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const adminPolicyGroup = "policy.networking.k8s.io"

// networkSettings matches the variables and ConfigMap keys that would get past the guards on the values of the same meaning.
var networkSettings = regexp.MustCompile(
	`^((CALICO_)?DATASTORE_TYPE|ETCD_ENDPOINTS|CALICO_IPV[46]POOL_\w+|CALICO_NETWORKING_BACKEND|FELIX_(IPINIPENABLED|VXLAN(ENABLED|PORT|VNI))|calico_backend|etcd_endpoints)$`)

// refuseBreakingChange fails if going from one set of values to the other would cut pods off, or silently do nothing.
func refuseBreakingChange(from, to *chart.Values, pools []calico.Pool) error {
	for _, check := range []func(from, to *chart.Values, pools []calico.Pool) error{checkDatastore, checkNetwork, checkBackend, checkOverrides, checkVersion} {
		if err := check(from, to, pools); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	return nil
}

func checkDatastore(from, to *chart.Values, _ []calico.Pool) error {
	if from.Datastore != to.Datastore {
		return fmt.Errorf("the datastore is %s, and Calico would find %s empty. Its data has to be moved with `calicoctl datastore migrate`", from.Datastore, to.Datastore)
	}
	if to.Datastore == chart.DatastoreEtcd && !sets.New(from.Etcd.Endpoints...).HasAny(to.Etcd.Endpoints...) {
		return errors.New("etcd.endpoints has no member in common with the present ones, so it may be another datastore. If it is the same, upgrade to both lists first")
	}
	return nil
}

// checkNetwork lets the values change only to catch up with a pool that exists: they create the first pool, and never alter one.
func checkNetwork(from, to *chart.Values, pools []calico.Pool) error {
	const advice = "Change the IPPools first, as Calico's documentation describes; the values can then follow"
	for _, key := range []string{"ipv4", "ipv6"} {
		before, after := *from.Families()[key], *to.Families()[key]
		before.Detection, after.Detection = "", ""
		inUse := slices.ContainsFunc(pools, func(pool calico.Pool) bool { return familyKey(pool.CIDR) == key })
		switch {
		case !after.Enabled && before.Enabled && (inUse || len(pools) == 0):
			return fmt.Errorf("turning %s off would cut off the pods that have such an address. %s", key, advice)
		case !after.Enabled || describesPool(to, key, pools):
		case from.Encapsulation != to.Encapsulation:
			return fmt.Errorf("the encapsulation is %s, and no IPPool uses %s, so nodes would lose their routes to each other. %s", from.Encapsulation, to.Encapsulation, advice)
		case before != after:
			return fmt.Errorf("no IPPool is as the new %s values say (%s, blocks of /%d, natOutgoing %t), and Calico would ignore them. %s",
				key, after.CIDR, after.BlockSize, after.NATOutgoing, advice)
		}
	}
	return nil
}

func checkBackend(from, to *chart.Values, pools []calico.Pool) error {
	before, after := from.RunningBackend(), to.RunningBackend()
	if before == after || before == calico.BackendVXLAN && after == calico.BackendBIRD {
		return nil
	}
	needsBGP := func(pool calico.Pool) bool { return pool.VXLANMode == calico.Never }
	if after == calico.BackendVXLAN && before == calico.BackendBIRD && len(pools) > 0 && !slices.ContainsFunc(pools, needsBGP) {
		return nil
	}
	return fmt.Errorf("the backend is %s, and with %s the routes of some IPPool would have nothing to program them", before, after)
}

func checkOverrides(from, to *chart.Values, _ []calico.Pool) error {
	overrides := func(values *chart.Values) map[string]any {
		all := map[string]any{}
		maps.Copy(all, values.Node.Env)
		for key, value := range values.Config {
			all[key] = value
		}
		for _, name := range values.Node.UnsetEnv {
			all[name] = "unset"
		}
		return all
	}
	before, after := overrides(from), overrides(to)
	for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if networkSettings.MatchString(name) && !equality.Semantic.DeepEqual(before[name], after[name]) {
			return fmt.Errorf("%s decides the datastore, the encapsulation or the pool, and nodes that differ in it cannot reach each other", name)
		}
	}
	return nil
}

func checkVersion(from, to *chart.Values, _ []calico.Pool) error {
	switch before, after := minorOf(from.Version), minorOf(to.Version); {
	case after < before:
		return fmt.Errorf("%s is a release before %s, whose data it may not read", to.Version, from.Version)
	case after > before && before < oldestUpgradable:
		return fmt.Errorf("%s is too old to go straight to %s: upgrade it to v3.15 or later by its own manifests first", from.Version, to.Version)
	}
	for _, key := range slices.Sorted(maps.Keys(to.Images)) {
		before, after := from.Images[key], to.Images[key]
		for field, same := range map[string]bool{"tag": after.Tag != "" && after.Tag == before.Tag, "digest": after.Digest != "" && after.Digest == before.Digest} {
			if same && from.Version != to.Version {
				return fmt.Errorf("images.%s.%s would keep that image at %s: set it for %s too, or to null", key, field, from.Version, to.Version)
			}
		}
	}
	return nil
}

// refuseAdminPolicies fails while policies exist that v3.32 would silently stop enforcing.
func refuseAdminPolicies(ctx context.Context, client *kube.Client) error {
	var names []string
	for _, resource := range []string{"adminnetworkpolicies", "baselineadminnetworkpolicies"} {
		source := client.Metadata.Resource(schema.GroupVersionResource{Group: adminPolicyGroup, Version: "v1alpha1", Resource: resource})
		policies, err := kube.List(ctx, source, kube.Query[*metav1.PartialObjectMetadata]{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot look for %s: %w", resource, err)
		}
		for _, policy := range policies {
			names = append(names, strings.TrimSuffix(resource, "ies")+"y/"+policy.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed: Calico v3.32 no longer enforces AdminNetworkPolicy and BaselineAdminNetworkPolicy, and this cluster has %s. "+
		"Replace them with Calico's own policies, delete them, then run this again", report.Some(names, calico.ShownNames))
}

// requireEtcdSecret fails where the pods would wait for their certificates for ever.
func (s *site) requireEtcdSecret(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	secret, err := s.client.CoreV1().Secrets(s.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("etcd.existingSecret must name a Secret in namespace %s: %w", s.Namespace, err)
	}
	if missing := sets.New("etcd-ca", "etcd-cert", "etcd-key").Difference(sets.KeySet(secret.Data)); missing.Len() > 0 {
		return fmt.Errorf("etcd.existingSecret %s lacks the keys %s", name, strings.Join(sets.List(missing), ", "))
	}
	return nil
}
