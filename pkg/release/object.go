package release

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation    = "helm.sh/resource-policy"
)

// Object is one object of a release.
type Object struct {
	*unstructured.Unstructured
	// YAML is the object as it was rendered.
	YAML string
}

// The waves in which objects are written. Those of one wave do not depend on each other.
const (
	waveFoundation = iota
	waveSettings
	waveBindings
	waveWorkloads
	waveCount
)

// Wave orders objects: one may depend only on those of a lower wave.
func (o Object) Wave() int {
	switch o.GetKind() {
	case "Namespace", "CustomResourceDefinition":
		return waveFoundation
	case "RoleBinding", "ClusterRoleBinding":
		return waveBindings
	case "DaemonSet", "Deployment":
		return waveWorkloads
	default:
		return waveSettings
	}
}

// Decode fills the object's Go type, such as an *appsv1.DaemonSet.
func (o Object) Decode(into any) error { return decode(o.Unstructured, into) }

func decode(object *unstructured.Unstructured, into any) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}

func (o Object) isSecret() bool {
	return o.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Secret")
}

func isKept(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[policyAnnotation] == "keep"
}

// identity is the same for every API version of an object.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func (o Object) identity() identity {
	return identity{o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()}
}

func parseManifest(manifest string) ([]Object, error) {
	var objects []Object
	for document := range strings.SplitSeq("\n"+manifest, "\n---\n") {
		// The split took the last line's end, which is part of a block scalar's value.
		data, err := yaml.YAMLToJSON([]byte(strings.TrimRight(document, "\n") + "\n"))
		if err != nil {
			return nil, err
		}
		if string(data) == "null" {
			continue
		}
		object := Object{Unstructured: &unstructured.Unstructured{}, YAML: strings.TrimSpace(document) + "\n"}
		if err := object.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func objectsOf(sources []runtime.Object) ([]Object, error) {
	objects := make([]Object, len(sources))
	for i, source := range sources {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(source.DeepCopyObject())
		if err != nil {
			return nil, err
		}
		delete(content, "status")
		object := &unstructured.Unstructured{Object: content}
		if object.GetKind() == "" {
			kinds, _, err := scheme.Scheme.ObjectKinds(source)
			if err != nil {
				return nil, fmt.Errorf("the kind of %s is not set: %w", object.GetName(), err)
			}
			object.SetGroupVersionKind(kinds[0])
		}
		text, err := yaml.Marshal(content)
		if err != nil {
			return nil, err
		}
		objects[i] = Object{Unstructured: object, YAML: string(text)}
	}
	return objects, nil
}

// owner is a release, as Helm marks it on an object.
type owner struct{ namespace, name string }

func ownerOf(object *unstructured.Unstructured) owner {
	annotations := object.GetAnnotations()
	return owner{annotations[namespaceAnnotation], annotations[nameAnnotation]}
}

func (o owner) mark(object *unstructured.Unstructured) {
	set := func(entries map[string]string, pairs ...string) map[string]string {
		if entries == nil {
			entries = map[string]string{}
		}
		for pair := range slices.Chunk(pairs, 2) {
			entries[pair[0]] = pair[1]
		}
		return entries
	}
	object.SetLabels(set(object.GetLabels(), managedByLabel, "Helm"))
	object.SetAnnotations(set(object.GetAnnotations(), nameAnnotation, o.name, namespaceAnnotation, o.namespace))
}
