// Package crds holds Calico's CustomResourceDefinitions, and applies them without ever downgrading one.
package crds

import (
	"slices"
	"strings"
	"sync"

	operatorv1 "github.com/tigera/operator/api/v1"
	operatorcrds "github.com/tigera/operator/pkg/imports/crds"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Version is the Calico release that the definitions belong to.
	Version = "v3.32.1"
	// Group is the API group of all the definitions but Shared.
	Group = "crd.projectcalico.org"
	// Shared is the one definition that other software may install and use too.
	Shared = "clusternetworkpolicies.policy.networking.k8s.io"

	versionAnnotation = "kubestead.io/calico-version"
)

// Resource is that of CustomResourceDefinitions themselves.
var Resource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// plurals spares a run that has nothing to change the parsing of every definition.
var plurals = []string{
	"bgpconfigurations", "bgpfilters", "bgppeers", "blockaffinities", "caliconodestatuses", "clusterinformations",
	"felixconfigurations", "globalnetworkpolicies", "globalnetworksets", "hostendpoints", "ipamblocks", "ipamconfigs",
	"ipamhandles", "ippools", "ipreservations", "kubecontrollersconfigurations", "networkpolicies", "networksets",
	"stagedglobalnetworkpolicies", "stagedkubernetesnetworkpolicies", "stagednetworkpolicies", "tiers",
}

// Names returns the names of the definitions.
func Names() []string {
	names := []string{Shared}
	for _, plural := range plurals {
		names = append(names, plural+"."+Group)
	}
	slices.Sort(names)
	return names
}

// Definition is a CustomResourceDefinition without a status.
type Definition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
}

// All returns the definitions by name. Callers must not change them.
var All = sync.OnceValue(func() []Definition {
	var all []Definition
	for _, crd := range operatorcrds.GetCRDs(operatorv1.Calico, false) {
		if crd.Spec.Group != operatorv1.GroupVersion.Group {
			metav1.SetMetaDataAnnotation(&crd.ObjectMeta, versionAnnotation, Version)
			all = append(all, Definition{TypeMeta: crd.TypeMeta, ObjectMeta: crd.ObjectMeta, Spec: crd.Spec})
		}
	}
	slices.SortFunc(all, func(a, b Definition) int { return strings.Compare(a.Name, b.Name) })
	return all
})

func named(name string) Definition {
	all := All()
	return all[slices.IndexFunc(all, func(d Definition) bool { return d.Name == name })]
}
