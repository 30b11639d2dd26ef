package cli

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
