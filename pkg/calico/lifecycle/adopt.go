package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/derive"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

var releaseNumber = regexp.MustCompile(`^v\d+\.\d+\.\d+`)

// AdoptOptions describe an adoption.
type AdoptOptions struct {
	Options
	// Input goes over the derived values. It must not change a pod.
	Input Input
	// Approve sees an adoption in which some setting cannot be carried, and may stop it.
	Approve func(context.Context, *Adoption) error
}

// Adoption is the result of Adopt.
type Adoption struct {
	Result
	Calico *calico.Install `json:"calico"`
	// Values are the release's, without the pinned pod templates.
	Values     release.Values `json:"values"`
	NotCarried []string       `json:"notCarried"`
}

// Adopt makes a running Calico a release. It restarts no pod and deletes nothing, whether it succeeds or not.
func Adopt(ctx context.Context, client *kube.Client, options AdoptOptions) (*Adoption, error) {
	const purpose = "calico adopt"
	var pools []calico.Pool
	var comparison crdComparison
	s, err := observe(ctx, client, options.Options, comparison.read(ctx, client), func() (err error) { pools, err = calico.Pools(ctx, client); return err })
	if err != nil {
		return nil, err
	}
	if s.install == nil {
		return nil, fmt.Errorf("%w, so there is nothing to adopt. Check the context, or run `kubectl calico install`", calico.ErrNotInstalled)
	}
	if err := errors.Join(s.refuseHalfRemoved(), s.refuseUnadoptable()); err != nil {
		return nil, err
	}
	if s.install.Datastore == calico.Kubernetes && comparison.err != nil {
		return nil, s.explain(ctx, comparison.err)
	}
	adoption := &Adoption{Result: Result{DryRun: s.DryRun}, Calico: s.install, NotCarried: []string{}}
	values, err := s.adoptionValues(ctx, options.Input, pools, adoption)
	if err != nil {
		return nil, fmt.Errorf("cannot adopt %s: %w", s.install, err)
	}
	adoption.Values = chart.Without(values, chart.PinnedKey)
	spec := chart.Spec(values)
	spec.Adopt = true
	plan, err := s.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	if plan.Restarts() {
		return nil, fmt.Errorf("the pods of %s differ from what release %s holds, so nothing was written. `kubectl calico upgrade` brings them in line node by node", s.install, ReleaseName)
	}
	if adoption.Outcome = plan.Outcome; s.DryRun || !plan.Changed {
		return adoption, nil
	}

	if len(adoption.NotCarried) > 0 {
		if err := options.Approve(ctx, adoption); err != nil {
			return nil, err
		}
	}
	ctx, unlock, err := s.lock(ctx, purpose)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Adoption neither needs healthy pods nor affects them.
	if err := plan.Apply(ctx, release.ApplyOptions{Purpose: purpose, NoWait: true, Verify: s.requireSameTemplate}); err != nil {
		return nil, err
	}
	if flavour := s.install.Flavour; flavour == calico.Kubespray || flavour == calico.MicroK8s {
		s.Progress.Warnf("the next run of %s would apply its own manifest over this release: turn its Calico off there", flavour)
	}
	return adoption, nil
}

func (s *site) adoptionValues(ctx context.Context, input Input, pools []calico.Pool, adoption *Adoption) (release.Values, error) {
	if deployed := s.release.Deployed(); deployed != nil {
		adoption.Version = s.install.Version
		values, err := input.Over(deployed.Values)
		if err != nil {
			return nil, err
		}
		return deployed.Values, s.requireInstalledAs(values)
	}
	running, err := s.readRunning(ctx, pools)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	target := s.release.Target()
	derived, err := derive.Values(running, target)
	if err != nil {
		return nil, err
	}
	adoption.Version, adoption.NotCarried = running.Version, derived.NotCarried
	pinned, err := chart.Pin(derived.Values, derived.Templates, target)
	if err != nil {
		return nil, err
	}
	values, err := input.Over(pinned)
	if err != nil {
		return nil, err
	}
	objects, err := chart.Render(values, target)
	if err != nil {
		return nil, err
	}
	// Values lose their nulls, and the templates with them.
	for _, template := range derived.Templates {
		dropNulls(template)
	}
	if !equality.Semantic.DeepEqual(objects.Templates(), derived.Templates) {
		return nil, errors.New("the values that you gave would change its pods. Adopt it without them, then pass them to `kubectl calico upgrade`")
	}
	return values, nil
}

func (s *site) readRunning(ctx context.Context, pools []calico.Pool) (running derive.Running, err error) {
	running = derive.Running{Install: s.install, Pools: pools}
	if running.Version, err = s.runningVersion(ctx); err != nil {
		return running, err
	}
	if minorOf(running.Version) < calico3 {
		return running, errors.New("Calico 2 stores its data in another form, and no upgrade leads from it to this chart. `kubectl calico roll` and `status` work on it") //nolint:staticcheck // A name.
	}
	if name := chart.Node.Name(); s.install.Name != name {
		return running, fmt.Errorf("the chart's DaemonSet is named %s, and renaming one replaces its pods", name)
	}
	// With Typha on, the chart renders every object that it knows.
	known, err := chart.Render(release.Values{"typha": release.Values{"enabled": true}}, s.release.Target())
	if err != nil {
		return running, err
	}
	var group errgroup.Group
	for i, object := range known {
		group.Go(func() (err error) {
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			known[i].Unstructured, err = s.client.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Get(ctx, object.GetName(), metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	running.Objects = slices.DeleteFunc(known, func(object release.Object) bool { return object.Unstructured == nil })
	return running, err
}

// runningVersion asks the datastore where the image's tag does not tell.
func (s *site) runningVersion(ctx context.Context) (string, error) {
	if tag := s.install.Version; releaseNumber.MatchString(tag) {
		return tag, nil
	}
	type information struct {
		CalicoVersion string `json:"calicoVersion"`
	}
	var version string
	if err := calico.Each(ctx, s.client, "clusterinformations", func(object calico.Resource[information]) {
		version = releaseNumber.FindString("v" + strings.TrimPrefix(object.Spec.CalicoVersion, "v"))
	}); err != nil || version != "" {
		return version, err
	}
	return "", errors.New("neither its image's tag nor its ClusterInformation says which release of Calico it is")
}

// requireSameTemplate proves that the controller sees nothing to roll out.
func (s *site) requireSameTemplate(ctx context.Context) error {
	now, err := s.client.AppsV1().DaemonSets(s.Namespace).Get(ctx, s.install.Name, metav1.GetOptions{})
	if err == nil && !equality.Semantic.DeepEqual(now.Spec.Template, s.install.DaemonSet.Spec.Template) {
		return errors.New("something changed the pod template of calico-node during the adoption")
	}
	return err
}
