package release

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubestead/kubestead/pkg/kube"
)

var (
	dryRun = []string{metav1.DryRunAll}
	// immutableField matches the ways in which the API server words it. It sets no machine-readable cause.
	immutableField = regexp.MustCompile(`is immutable|updates to .* are forbidden|cannot change roleRef|may not change once set`)
)

// validate has the server try a step without storing it, and describes the outcome.
func (p *Plan) validate(ctx context.Context, s *step) error {
	var err error
	switch s.Action {
	case Create:
		if err = p.tryCreate(ctx, s); err == nil {
			err = s.describe(s.object.Unstructured)
		}
	case Update, Adopt:
		err = p.tryPatch(ctx, s)
	case Delete:
		err = s.describe(nil)
	}
	if err != nil {
		return fmt.Errorf("the cluster would refuse to %s %s, so nothing was written: %w", s.Action, s.Title(), err)
	}
	return nil
}

func (p *Plan) tryCreate(ctx context.Context, s *step) error {
	object := s.object.DeepCopy()
	// A namespace that is yet to be created cannot take a dry run, but any other checks the object's form.
	standIn := p.creates("Namespace", s.Namespace)
	if standIn {
		object.SetNamespace(metav1.NamespaceSystem)
	}
	options := metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	err := kube.Retry(ctx, func() error {
		_, err := p.manager.client.Dynamic.Resource(s.resource).Namespace(object.GetNamespace()).Create(ctx, object, options)
		return err
	})
	// Without the right to bind, the server wants to see a binding's role.
	role, _, _ := unstructured.NestedString(object.Object, "roleRef", "name")
	roleKind, _, _ := unstructured.NestedString(object.Object, "roleRef", "kind")
	switch {
	case apierrors.IsAlreadyExists(err) && (standIn || s.Action == Recreate),
		apierrors.IsForbidden(err) && standIn,
		apierrors.IsNotFound(err) && p.creates(roleKind, role):
		return nil
	default:
		return err
	}
}

func (p *Plan) creates(kind, name string) bool { return p.missing[[2]string{kind, name}] }

func (p *Plan) tryPatch(ctx context.Context, s *step) error {
	var patched *unstructured.Unstructured
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	err := kube.Retry(ctx, func() (err error) {
		patched, err = p.manager.objects(s).Patch(ctx, s.Name, s.patchType, s.patch, options)
		return err
	})
	switch {
	case apierrors.IsInvalid(err) && immutableField.MatchString(err.Error()) && slices.Contains(p.spec.Recreatable, s.Kind):
		s.Action = Recreate
		return errors.Join(p.tryCreate(ctx, s), s.describe(s.object.Unstructured))
	case err != nil:
		return withoutPatch(err)
	case equality.Semantic.DeepEqual(essenceOf(s.live), essenceOf(patched)):
		s.Action = "" // The patch only undid defaults, which the server has put back.
		return nil
	}
	if s.object.Wave() == waveWorkloads {
		strategy, _, _ := unstructured.NestedString(patched.Object, "spec", "updateStrategy", "type")
		paused, _, _ := unstructured.NestedBool(patched.Object, "spec", "paused")
		s.Restarts = strategy != "OnDelete" && !paused && !equality.Semantic.DeepEqual(podTemplateOf(s.live), podTemplateOf(patched))
	}
	return s.describe(patched)
}

// echoedPatch is the whole patched object, which the server quotes when it cannot decode it.
var echoedPatch = regexp.MustCompile(`(?s)^.*patch: Invalid value: ".*": `)

func withoutPatch(err error) error {
	if reason := echoedPatch.ReplaceAllString(err.Error(), ""); reason != err.Error() {
		return errors.New(reason)
	}
	return err
}
