package release

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/report"
)

// bookkeeping is what the server and kubectl write. The last-applied annotation can also hold a Secret's data.
var bookkeeping = [][]string{
	{"status"},
	{"metadata", "managedFields"},
	{"metadata", "resourceVersion"},
	{"metadata", "uid"},
	{"metadata", "generation"},
	{"metadata", "creationTimestamp"},
	{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"},
	{"metadata", "annotations", "deprecated.daemonset.template.generation"},
	{"metadata", "annotations", "deployment.kubernetes.io/revision"},
}

// describe sets the diff from the live object to the given one. Either may be nil.
func (s *step) describe(planned *unstructured.Unstructured) error {
	before, after := essenceOf(s.live), essenceOf(planned)
	hideData(before, after, s.object.isSecret())
	hideCredentials(before)
	hideCredentials(after)
	var texts [2][]byte
	for i, content := range []map[string]any{before, after} {
		var err error
		if content == nil {
			continue
		} else if texts[i], err = yaml.Marshal(content); err != nil {
			return err
		}
	}
	s.Diff = report.Diff(s.Title(), string(texts[0]), string(texts[1]))
	return nil
}

func essenceOf(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	object = object.DeepCopy()
	for _, field := range bookkeeping {
		unstructured.RemoveNestedField(object.Object, field...)
	}
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	return object.Object
}

// hideData hides all of a Secret's data, and the credentials that someone has put into a ConfigMap.
func hideData(before, after map[string]any, all bool) {
	hidden := func(key string, value any) bool {
		text, _ := value.(string)
		return all || credentialName.MatchString(key) || strings.Contains(text, "PRIVATE KEY")
	}
	for _, field := range []string{"data", "stringData", "binaryData"} {
		old, _ := before[field].(map[string]any)
		planned, _ := after[field].(map[string]any)
		for key, value := range planned {
			if !hidden(key, value) {
				continue
			} else if planned[key] = "(hidden)"; value != old[key] {
				planned[key] = "(hidden, new)"
			}
		}
		for key, value := range old {
			if hidden(key, value) {
				old[key] = "(hidden)"
			}
		}
	}
}

var credentialName = regexp.MustCompile(`(?i)(PASSWORD|PASSWD|TOKEN|SECRET|KEY)$`)

// hideCredentials covers what someone has set on the live object, as with `kubectl set env`.
func hideCredentials(content any) {
	switch content := content.(type) {
	case map[string]any:
		if name, _ := content["name"].(string); content["value"] != nil && credentialName.MatchString(name) {
			content["value"] = "(hidden)"
		}
		for _, field := range content {
			hideCredentials(field)
		}
	case []any:
		for _, item := range content {
			hideCredentials(item)
		}
	}
}
