package crds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Plan names the definitions that differ from the cluster's.
type Plan struct {
	Create []string `json:"create,omitempty"`
	Update []string `json:"update,omitempty"`
	// Newer ones come from a later Calico, and stay as they are.
	Newer []string `json:"newer,omitempty"`
}

// Changed reports whether Apply would write anything.
func (p Plan) Changed() bool { return len(p.Create)+len(p.Update) > 0 }

// RequireServer fails if that version of Kubernetes would refuse a definition, after it has taken the others.
func (p Plan) RequireServer(kubeVersion string) error {
	// Calico's validation rules have a reason, and the shared definition's call isCIDR.
	needed := version.MajorMinor(1, 28)
	if slices.Contains(p.Create, Shared) || slices.Contains(p.Update, Shared) {
		needed = version.MajorMinor(1, 31)
	}
	if server, err := version.ParseGeneric(kubeVersion); err == nil && p.Changed() && server.LessThan(needed) {
		return fmt.Errorf("the CRDs of Calico %s need Kubernetes %s or later, and this is %s, so nothing was written: upgrade Kubernetes first", Version, needed, kubeVersion)
	}
	return nil
}

// Installed returns the metadata of every CustomResourceDefinition in the cluster, by name.
func Installed(ctx context.Context, client *kube.Client) (map[string]*metav1.PartialObjectMetadata, error) {
	list, err := kube.List(ctx, client.Metadata.Resource(Resource), kube.Query[*metav1.PartialObjectMetadata]{})
	if err != nil {
		return nil, fmt.Errorf("cannot read the CustomResourceDefinitions: %w", err)
	}
	installed := make(map[string]*metav1.PartialObjectMetadata, len(list))
	for _, crd := range list {
		installed[crd.Name] = crd
	}
	return installed, nil
}

// Compare plans what brings the cluster's definitions up to Version.
func Compare(ctx context.Context, client *kube.Client) (Plan, error) {
	var plan Plan
	installed, err := Installed(ctx, client)
	if err != nil {
		return plan, err
	}
	if installed["ippools.projectcalico.org"] != nil && installed["ippools."+Group] == nil {
		return plan, errors.New("this cluster keeps Calico's data in the native projectcalico.org/v3 CRDs. " +
			"Adding the " + Group + " ones would point Calico at an empty datastore, so manage it with the tool that installed it")
	}
	ours := version.MustParseGeneric(Version)
	var unmarked []string
	for _, name := range Names() {
		live := installed[name]
		if live == nil {
			plan.Create = append(plan.Create, name)
			continue
		}
		if live.DeletionTimestamp != nil {
			return plan, fmt.Errorf("CustomResourceDefinition %s is being deleted: wait until it is gone, then run this again", name)
		}
		switch theirs, err := version.ParseGeneric(live.Annotations[versionAnnotation]); {
		case err != nil && name == Shared:
		case err != nil:
			unmarked = append(unmarked, name)
		case theirs.LessThan(ours):
			plan.Update = append(plan.Update, name)
		case theirs.GreaterThan(ours):
			plan.Newer = append(plan.Newer, name)
		}
	}
	return plan, plan.compareSchemas(ctx, client, unmarked)
}

// compareSchemas dates definitions that someone else applied. Calico adds fields in every release and marks no
// definition with its version, so a set that has more fields than ours is from a later release.
func (p *Plan) compareSchemas(ctx context.Context, client *kube.Client, names []string) error {
	lives, err := kube.Map(ctx, names, func(ctx context.Context, name string) (live apiextensionsv1.CustomResourceDefinition, err error) {
		object, err := client.Dynamic.Resource(Resource).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return live, fmt.Errorf("cannot read CustomResourceDefinition %s: %w", name, err)
		}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &live)
		return live, err
	})
	if err != nil {
		return err
	}
	var different []string
	surplus := 0
	for _, live := range lives {
		if ours := named(live.Name).Spec; !equality.Semantic.DeepEqual(live.Spec.Versions, ours.Versions) {
			different = append(different, live.Name)
			surplus += fields(live.Spec).Len() - fields(ours).Len()
		}
	}
	if surplus > 0 {
		p.Newer = slices.Concat(p.Newer, different)
	} else {
		p.Update = slices.Concat(p.Update, different)
	}
	return nil
}

// fields returns the path of every field that a definition's schemas declare.
func fields(spec apiextensionsv1.CustomResourceDefinitionSpec) sets.Set[string] {
	paths := sets.New[string]()
	var walk func(path string, schema *apiextensionsv1.JSONSchemaProps)
	walk = func(path string, schema *apiextensionsv1.JSONSchemaProps) {
		paths.Insert(path)
		for name, property := range schema.Properties {
			walk(path+"."+name, &property)
		}
		if schema.Items != nil && schema.Items.Schema != nil {
			walk(path, schema.Items.Schema)
		}
	}
	for _, served := range spec.Versions {
		if served.Schema != nil && served.Schema.OpenAPIV3Schema != nil {
			walk(served.Name, served.Schema.OpenAPIV3Schema)
		}
	}
	return paths
}
