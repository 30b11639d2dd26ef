package release

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var smallChart = fstest.MapFS{
	"Chart.yaml":         {Data: []byte("apiVersion: v2\nname: small\nversion: 1.0.0\nkubeVersion: '>=1.30.0-0'\n")},
	"values.yaml":        {Data: []byte("names: [a]\nlimits: {cpu: 1, memory: 2}\n")},
	"values.schema.json": {Data: []byte(`{"properties": {"names": {"type": "array"}}}`)},
	"templates/maps.yaml": {Data: []byte(`{{ if not .Values.names }}{{ fail "name at least one" }}{{ end }}
{{- range .Values.names }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ quote . }}}}
{{- end }}`)},
}

func renderSmall(values Values, outside ...runtime.Object) ([]Object, error) {
	return Render(Spec{Chart: smallChart, Values: values, Outside: outside}, Target{Name: "small", Namespace: "here"})
}

func TestRenderOrdersObjectsAndLeavesSecretsOut(t *testing.T) {
	named := metav1.ObjectMeta{Name: "here"}
	objects, err := renderSmall(nil, &corev1.Secret{ObjectMeta: named}, &corev1.Namespace{ObjectMeta: named})
	require.NoError(t, err)
	require.Len(t, objects, 2)
	assert.Equal(t, []string{"Namespace", "ConfigMap"}, []string{objects[0].GetKind(), objects[1].GetKind()})
}

func TestRenderGivesTheChartsReason(t *testing.T) {
	_, err := renderSmall(Values{"names": []string{}})
	require.EqualError(t, err, "chart small refuses these values: name at least one")
	_, err = renderSmall(Values{"names": "a"})
	require.EqualError(t, err, "chart small refuses these values: at '/names': got string, want array")
	_, err = Render(Spec{Chart: smallChart}, Target{KubeVersion: "1.20"})
	require.ErrorContains(t, err, "needs Kubernetes >=1.30.0-0")
}

func TestEffectiveValuesDropWhatIsNull(t *testing.T) {
	info, err := Inspect(smallChart)
	require.NoError(t, err)
	assert.Equal(t, Values{"names": []any{"a"}, "limits": map[string]any{"memory": 2.0}}, info.Effective(Values{"limits": map[string]any{"cpu": nil}}))
}

func TestFolderLosesOnlyItsOwnUneditedFiles(t *testing.T) {
	dir := t.TempDir()
	write := func(names ...string) Folder {
		objects, err := renderSmall(Values{"names": names})
		require.NoError(t, err)
		folder, err := WriteFolder(dir, "small", objects, false)
		require.NoError(t, err)
		return folder
	}
	assert.Len(t, write("../a", "b", "c").Written, 3)
	assert.False(t, write("../a", "b", "c").Changed)

	edited := filepath.Join(dir, "1-configmap-c.yaml")
	content, err := os.ReadFile(edited)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(edited, append(content, "# mine\n"...), 0o600))
	assert.Equal(t, []string{filepath.Join(dir, "1-configmap-b.yaml")}, write("../a").Removed)
	assert.FileExists(t, edited)
	assert.FileExists(t, filepath.Join(dir, "1-configmap-.._a.yaml"))
}

func TestBlockScalarAtTheEndOfADocumentKeepsItsLineEnd(t *testing.T) {
	const document = "---\napiVersion: v1\nkind: ConfigMap\ndata:\n  file: |\n    line\n"
	objects, err := parseManifest(document + document)
	require.NoError(t, err)
	require.Len(t, objects, 2)
	for _, object := range objects {
		assert.Equal(t, map[string]any{"file": "line\n"}, object.Object["data"])
	}
}
