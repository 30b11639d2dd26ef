package cli

import (
	"cmp"
	"os"
)

// Namespace returns the namespace that the user named, or else fallback, or for "" the context's own.
// Helm always sets HELM_NAMESPACE, so that counts as named only where it differs from the context's.
func (a *App) Namespace(fallback string) string {
	if *a.Flags.Namespace != "" {
		return *a.Flags.Namespace
	}
	ofContext, _, _ := a.Flags.ToRawKubeConfigLoader().Namespace()
	ofContext = cmp.Or(ofContext, "default")
	if ofHelm := os.Getenv("HELM_NAMESPACE"); underHelm() && ofHelm != "" && ofHelm != ofContext {
		return ofHelm
	}
	return cmp.Or(fallback, ofContext)
}

// NamedNamespace returns the namespace that the user certainly named, or else "", for a command that covers the whole cluster.
func (a *App) NamedNamespace() string {
	const unnamed = "*"
	if namespace := a.Namespace(unnamed); namespace != unnamed {
		return namespace
	}
	return ""
}

// NarrowNamespace is NamedNamespace for a command that must never reach further than was asked.
// Under Helm it is never "", since Helm hides whether -n was typed.
func (a *App) NarrowNamespace() string {
	if underHelm() {
		return a.Namespace("")
	}
	return a.NamedNamespace()
}
