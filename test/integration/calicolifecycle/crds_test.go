package calicolifecycle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/test/blackbox"
)

const poolsCRD = "crd/ippools.crd.projectcalico.org"

func (s *site) calicoCRDs() int {
	return strings.Count(s.Kubectl(s.t, "get", "crds", "-o", "name"), ".crd.projectcalico.org")
}

func (s *site) removeCRDs(names ...string) {
	require.NoError(s.t, crds.Remove(s.t.Context(), s.Client, names))
}

func TestPrintedCRDsAreWhatInstallWants(t *testing.T) {
	s := newSite(t, 1)
	s.removeCRDs("ippools.crd.projectcalico.org")
	printed := blackbox.NewUser(t, "").Run(plugin, "crds").OK().Stdout
	require.Equal(t, 23, strings.Count(printed, "\nkind: CustomResourceDefinition\n"))
	s.Kubectl(t, "apply", "--server-side", "-f", s.user.WriteFile("crds.yaml", printed))

	require.NotContains(t, s.run("install", "--dry-run").OK().Stdout, "CRD")
}

func TestCRDsAreUpdatedButNeverDowngraded(t *testing.T) {
	const mark, fields = "kubestead.io/calico-version", "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/"
	s := installed(t, 1)
	t.Cleanup(func() { s.Kubectl(t, "delete", poolsCRD) })
	schema := func() string { return s.Kubectl(t, "get", poolsCRD, "-o", "jsonpath={.spec.versions}") }

	s.Kubectl(t, "annotate", poolsCRD, mark+"-")
	s.idles("install")

	s.Kubectl(t, "patch", poolsCRD, "--type=json", "-p", `[{"op": "remove", "path": "`+fields+`disableBGPExport"}]`)
	s.run("upgrade").OK("1 definition established")
	require.Contains(t, schema(), "disableBGPExport")

	s.Kubectl(t, "patch", poolsCRD, "--type=json", "-p", `[{"op": "add", "path": "`+fields+`ofTheFuture", "value": {"type": "string"}}]`)
	for _, annotation := range []string{mark + "=v3.33.1", mark + "-"} {
		s.Kubectl(t, "annotate", "--overwrite", poolsCRD, annotation)
		s.idles("install")
		s.idles("upgrade")
	}
	require.Contains(t, schema(), "ofTheFuture")
}

func TestNativeV3CRDsAreRefused(t *testing.T) {
	s := newSite(t, 1)
	s.removeCRDs("ippools.crd.projectcalico.org")
	s.Apply(t, strings.NewReplacer("adminnetworkpolicies", "ippools", "AdminNetworkPolicy", "IPPool", "policy.networking.k8s.io", "projectcalico.org").
		Replace(testdata(t, "adminnetworkpolicies")))
	t.Cleanup(func() { s.Kubectl(t, "delete", "crd/ippools.projectcalico.org") })
	s.refuses("install", "empty datastore")
}
