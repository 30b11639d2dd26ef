package crds

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNamesAreThoseOfTheDefinitions(t *testing.T) {
	var names []string
	for _, definition := range All() {
		names = append(names, definition.Name)
		require.Equal(t, "CustomResourceDefinition", definition.Kind)
		require.Equal(t, Version, definition.Annotations[versionAnnotation])
	}
	require.Len(t, names, 23)
	require.Equal(t, names, Names())
}

func TestFieldsReachIntoLists(t *testing.T) {
	paths := fields(named("networkpolicies." + Group).Spec)
	require.True(t, paths.Has("v1.spec.ingress.source.nets"))
}
