package release

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// computePatch sets the three-way patch that brings the live object to the wanted one, or none if they agree.
// Fields of the earlier versions that are no longer wanted go; those that others added stay.
func (s *step) computePatch(earlier []*unstructured.Unstructured) error {
	wanted, err := json.Marshal(s.object.Object)
	if err != nil {
		return err
	}
	live, err := json.Marshal(s.live.Object)
	if err != nil {
		return err
	}
	typed, err := scheme.Scheme.New(s.object.GroupVersionKind())
	if err != nil {
		return s.computeMergePatch(earlier, wanted, live)
	}

	// After a failed revision, a field may stem from any of the versions.
	union := map[string]any{}
	for _, version := range earlier {
		if union, err = strategicpatch.StrategicMergeMapPatch(union, version.DeepCopy().Object, typed); err != nil {
			return err
		}
	}
	original, err := json.Marshal(union)
	if err != nil {
		return err
	}
	rules, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, wanted, live, rules, true)
	if err != nil || string(patch) == "{}" {
		return err
	}
	patched, err := strategicpatch.StrategicMergePatch(live, patch, typed)
	if err != nil {
		return err
	}
	// Compared as Go values, 0.25 CPUs are 250m and a false is an absent field.
	before, after := typed, typed.DeepCopyObject()
	if json.Unmarshal(live, before) != nil || json.Unmarshal(patched, after) != nil || !equality.Semantic.DeepEqual(before, after) {
		s.patchType, s.patch = types.StrategicMergePatchType, patch
	}
	return nil
}

// computeMergePatch is for custom resources, whose lists have no merge keys.
func (s *step) computeMergePatch(earlier []*unstructured.Unstructured, wanted, live []byte) error {
	union := Values{}
	for _, version := range earlier {
		union = Merge(union, version.Object)
	}
	original, err := json.Marshal(union)
	if err != nil {
		return err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, live)
	if err == nil && string(patch) != "{}" {
		s.patchType, s.patch = types.MergePatchType, patch
	}
	return err
}

// podTemplateOf returns an object with nothing but the pod template, if there is one.
func podTemplateOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	only := &unstructured.Unstructured{Object: map[string]any{}}
	if template, found, _ := unstructured.NestedMap(object.Object, "spec", "template"); found {
		only.Object["spec"] = map[string]any{"template": template}
	}
	return only
}
