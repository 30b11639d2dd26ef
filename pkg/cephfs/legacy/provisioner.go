package legacy

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// accountName is what kubespray and the provisioner's own manifests call its account, roles and bindings.
const accountName = "cephfs-provisioner"

var provisionerImage = regexp.MustCompile(`(^|/)cephfs-provisioner([:@]|$)`)

// Part is one object of the old provisioner.
type Part struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`

	version schema.GroupVersion
	uid     types.UID
}

func (p Part) String() string { return report.Title(p.Kind, p.Namespace, p.Name) }

func (p Part) resource() schema.GroupVersionResource {
	return p.version.WithResource(strings.ToLower(p.Kind) + "s")
}

// Provisioners picks the workloads that run the old provisioner and nothing else.
func Provisioners(sources []*workload.Workload) []*workload.Workload {
	return slices.DeleteFunc(slices.Clone(sources), func(w *workload.Workload) bool {
		return w.Kind != "Deployment" && w.Kind != "ReplicaSet" || len(w.Images) != 1 || !provisionerImage.MatchString(w.Images[0])
	})
}

// FindParts returns the provisioners' objects in the order of removal. They are found through the workloads, so those come last.
// A namespace or a Secret is never among them.
func FindParts(ctx context.Context, client *kube.Client, provisioners []*workload.Workload) ([]Part, error) {
	var parts, workloads []Part
	for _, w := range provisioners {
		workloads = append(workloads, Part{w.Kind, w.Namespace, w.Name, appsv1.SchemeGroupVersion, w.UID})
		if w.ServiceAccount != accountName {
			continue
		}
		rbac := rbacv1.SchemeGroupVersion
		for _, part := range []Part{
			{Kind: "ClusterRoleBinding", version: rbac}, {Kind: "ClusterRole", version: rbac},
			{Kind: "RoleBinding", Namespace: w.Namespace, version: rbac}, {Kind: "Role", Namespace: w.Namespace, version: rbac},
			{Kind: "ServiceAccount", Namespace: w.Namespace, version: corev1.SchemeGroupVersion},
		} {
			part.Name = accountName
			live, err := client.Metadata.Resource(part.resource()).Namespace(part.Namespace).Get(ctx, part.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", part, err)
			}
			if part.uid = live.UID; !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return append(parts, workloads...), nil
}

// Rights are what Remove needs.
func (p Part) Rights() []kube.Right {
	return kube.Rights(p.Namespace, p.resource().GroupResource().String(), "delete")
}

// Remove deletes the object.
func (p Part) Remove(ctx context.Context, client *kube.Client) error {
	if err := client.Remove(ctx, p.resource(), &metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, UID: p.uid}); err != nil {
		return fmt.Errorf("cannot delete %s: %w", p, err)
	}
	return nil
}
