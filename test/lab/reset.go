package lab

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

// spared are the resources that Reset leaves to the server, or that are costly to put back.
var spared = []string{"apiservices", "customresourcedefinitions", "flowschemas", "prioritylevelconfigurations", "ipaddresses", "servicecidrs"}

type stored struct {
	resource schema.GroupVersionResource
	*metav1.PartialObjectMetadata
}

func (l *Lab) noteBuiltIn(ctx context.Context) error {
	const systemNamespaces = 4
	if err := l.poll(ctx, func(ctx context.Context) bool {
		accounts, _ := kube.List(ctx, l.Client.CoreV1().ServiceAccounts(""), kube.Named[*corev1.ServiceAccount]("default"))
		roots, _ := kube.List(ctx, l.Client.CoreV1().ConfigMaps(""), kube.Named[*corev1.ConfigMap]("kube-root-ca.crt"))
		admin, err := l.Client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
		return len(accounts) == systemNamespaces && len(roots) == systemNamespaces && err == nil && len(admin.Rules) > 0
	}); err != nil {
		return fmt.Errorf("the controllers do not start: %w", err)
	}
	objects, err := l.addedObjects(ctx)
	l.builtIn = map[types.UID]bool{}
	for _, object := range objects {
		l.builtIn[object.UID] = true
	}
	return err
}

func (l *Lab) addedObjects(ctx context.Context) ([]stored, error) {
	// A definition that is being deleted can fail discovery for its group alone.
	lists, _ := l.Client.Discovery().ServerPreferredResources()
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	found, err := kube.Map(ctx, slices.Collect(maps.Keys(resources)), l.addedOf)
	return slices.Concat(found...), err
}

func (l *Lab) addedOf(ctx context.Context, resource schema.GroupVersionResource) (added []stored, err error) {
	if slices.Contains(spared, resource.Resource) || resource.Group == "events.k8s.io" {
		return nil, nil
	}
	objects, err := kube.List(ctx, l.Client.Metadata.Resource(resource), kube.Query[*metav1.PartialObjectMetadata]{})
	for _, object := range objects {
		serversOwn := object.Labels["apiserver.kubernetes.io/identity"] != "" || object.Namespace == metav1.NamespaceDefault && object.Name == "kubernetes"
		if !l.builtIn[object.UID] && !serversOwn {
			added = append(added, stored{resource, object})
		}
	}
	return added, ignoreGone(err)
}

// Reset removes everything that was added since the start, nodes too, but keeps CustomResourceDefinitions.
func (l *Lab) Reset(ctx context.Context) error {
	l.SetBehavior(nil)
	for {
		added, err := l.addedObjects(ctx)
		if err != nil || len(added) == 0 {
			return err
		}
		if err := l.removeDaemonSets(ctx, added); err != nil {
			return err
		}
		// Owners go before what their controllers would make again, and a namespace's end comes last.
		stages := make([][]stored, 3)
		for _, object := range added {
			stage := 1
			if object.resource.Resource == "namespaces" {
				stages[2] = append(stages[2], object)
			}
			if object.resource.Resource == "namespaces" || object.resource.Group == "apps" || object.resource.Group == "admissionregistration.k8s.io" {
				stage = 0
			}
			stages[stage] = append(stages[stage], object)
		}
		for i, remove := range []func(context.Context, stored) error{l.forceDelete, l.forceDelete, l.finalizeNamespace} {
			if err := kube.Each(ctx, stages[i], func(ctx context.Context, object stored) error { return ignoreGone(remove(ctx, object)) }); err != nil {
				return err
			}
		}
	}
}

// removeDaemonSets returns once their controller knows that they are gone. If it saw a pod or a revision go first,
// it could be left waiting for the replacement, and would ignore the next DaemonSet of that name for five minutes.
func (l *Lab) removeDaemonSets(ctx context.Context, added []stored) error {
	sets := slices.DeleteFunc(slices.Clone(added), func(object stored) bool { return object.resource.Resource != "daemonsets" })
	if len(sets) == 0 {
		return nil
	}
	if err := kube.Each(ctx, sets, func(ctx context.Context, set stored) error { return ignoreGone(l.forceDelete(ctx, set)) }); err != nil {
		return err
	}
	// The controller learns of changes in order, so it answers a newer DaemonSet, which fits no node, only after them.
	labels := map[string]string{"lab.kubestead.io/marker": "true"}
	client := l.Client.AppsV1().DaemonSets(metav1.NamespaceDefault)
	marker, err := client.Create(ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-"},
		Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{NodeSelector: labels, Containers: []corev1.Container{{Name: "none", Image: "none"}}},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if _, err := kube.Await(ctx, client, marker.Name, func(set *appsv1.DaemonSet) (bool, error) { return set != nil && set.Status.ObservedGeneration > 0, nil }); err != nil {
		return err
	}
	return kube.Delete(ctx, client.Delete, marker)
}

func (l *Lab) forceDelete(ctx context.Context, object stored) error {
	// Without its finalizer the controller ignores a namespace, and cannot go on to empty the next one of that name.
	if object.resource.Resource == "namespaces" && object.DeletionTimestamp == nil {
		if err := l.finalizeNamespace(ctx, object); err != nil {
			return err
		}
	}
	objects := l.Client.Metadata.Resource(object.resource).Namespace(object.Namespace)
	options := metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
	err := objects.Delete(ctx, object.Name, options)
	if err == nil && len(object.Finalizers) > 0 {
		_, err = objects.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	return err
}

// finalizeNamespace ends a deleted namespace at once, where its controller would first wait five seconds.
func (l *Lab) finalizeNamespace(ctx context.Context, object stored) error {
	namespace, err := l.Client.CoreV1().Namespaces().Get(ctx, object.Name, metav1.GetOptions{})
	if err == nil {
		namespace.Spec.Finalizers = nil
		_, err = l.Client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	}
	return err
}

func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsMethodNotSupported(err) {
		return nil
	}
	return err
}
