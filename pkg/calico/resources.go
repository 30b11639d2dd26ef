package calico

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubestead/kubestead/pkg/kube"
)

// The API groups of Calico's resources. Components use the second only where the first is not served.
var (
	CRDGroup    = schema.GroupVersion{Group: "crd.projectcalico.org", Version: "v1"}
	NativeGroup = schema.GroupVersion{Group: "projectcalico.org", Version: "v3"}
)

// Resource is one of Calico's cluster-wide objects.
type Resource[Spec any] struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec Spec `json:"spec"`
}

// Each visits the objects of one of Calico's resources, such as "ipamblocks", a page at a time.
// It visits nothing where the resource is not served, as with the etcd datastore.
func Each[Spec any](ctx context.Context, client *kube.Client, resource string, visit func(Resource[Spec])) error {
	for _, group := range []schema.GroupVersion{CRDGroup, NativeGroup} {
		if err := eachIn(ctx, client, group.WithResource(resource), visit); err == nil {
			return nil
		} else if !apierrors.IsNotFound(err) {
			return fmt.Errorf("cannot read Calico's %s: %w", resource, err)
		}
	}
	return nil
}

// eachIn decodes straight into structs: the dynamic client's maps cost several times the time and memory.
func eachIn[Spec any](ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, visit func(Resource[Spec])) error {
	for position := ""; ; {
		result := client.CoreV1().RESTClient().Get().AbsPath("apis", resource.Group, resource.Version, resource.Resource).
			SetHeader("Accept", runtime.ContentTypeJSON).Param("limit", "500").Param("continue", position).Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []Resource[Spec] `json:"items"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		if position = page.Metadata.Continue; position == "" {
			return nil
		}
	}
}
