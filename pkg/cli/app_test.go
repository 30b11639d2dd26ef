package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubestead/kubestead/pkg/report"
)

type work func(context.Context, *App, *Change) error

func runPlugin(t *testing.T, do work, args ...string) (status int, stdout, stderr string) {
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	app := NewApp(streams)
	root := &cobra.Command{Use: "sample"}
	root.AddCommand(app.Changing(&cobra.Command{Use: "do"}, time.Minute, func(ctx context.Context, change *Change, _ []string) error {
		return do(ctx, app, change)
	}))
	return app.Run(t.Context(), root, args), out.String(), errOut.String()
}

func returning(err error) work { return func(context.Context, *App, *Change) error { return err } }

func TestExitStatus(t *testing.T) {
	ask := func(ctx context.Context, _ *App, change *Change) error { return change.Confirm(ctx, "Go on?") }
	hang := func(ctx context.Context, _ *App, _ *Change) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, test := range []struct {
		do      work
		args    []string
		status  int
		message string
	}{
		{returning(nil), []string{"do"}, 0, ""},
		{returning(errors.New("it broke")), []string{"do"}, 1, "error: it broke"},
		{returning(Usagef("name a node")), []string{"do"}, 2, "Run 'kubectl sample do --help'"},
		{returning(nil), []string{"undo"}, 2, "unknown command"},
		{returning(nil), []string{"do", "extra"}, 2, "extra"},
		{returning(nil), []string{"do", "-o", "xml"}, 2, "use one of text, json, yaml"},
		{returning(Verdict(report.Findings{{Severity: report.Warning}})), []string{"do"}, 0, ""},
		{returning(Verdict(report.Findings{{Severity: report.Error}})), []string{"do"}, 3, ""},
		{ask, []string{"do"}, 1, "pass --yes"},
		{ask, []string{"do", "--yes"}, 0, ""},
		{hang, []string{"do", "--timeout=1ms"}, 1, "timed out after 1ms"},
	} {
		status, stdout, stderr := runPlugin(t, test.do, test.args...)
		assert.Equal(t, test.status, status, test.args)
		assert.Contains(t, stderr, test.message, test.args)
		assert.Empty(t, stdout, test.args)
	}
}

func TestResultsAndProgressGoTheirOwnWays(t *testing.T) {
	do := func(_ context.Context, app *App, _ *Change) error {
		app.Progress.Donef("node-1", "ready")
		return app.Print(map[string]bool{"changed": true}, func(p *report.Printer) { p.Linef("Done.") })
	}
	for format, want := range map[string]string{"text": "Done.\n", "json": "{\n  \"changed\": true\n}\n", "yaml": "changed: true\n"} {
		_, stdout, stderr := runPlugin(t, do, "do", "-o", format)
		assert.Equal(t, want, stdout)
		assert.Equal(t, "ok  node-1: ready\n", stderr)
	}
}

const twoContexts = `current-context: production
contexts: [{name: production, context: {cluster: production}}, {name: staging, context: {cluster: staging}}]
clusters: [{name: production, cluster: {server: "https://127.0.0.1:1"}}, {name: staging, cluster: {server: "https://127.0.0.1:2"}}]
`

func connectWith(t *testing.T, kubeconfig string, args ...string) (stderr string) {
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte(kubeconfig), 0o600))
	_, _, stderr = runPlugin(t, func(_ context.Context, _ *App, change *Change) error {
		_, err := change.Connect()
		return err
	}, append([]string{"do", "--kubeconfig", path}, args...)...)
	return stderr
}

func TestHelmsContextCountsOnlyUnderHelm(t *testing.T) {
	t.Setenv("HELM_KUBECONTEXT", "staging")
	t.Setenv("HELM_PLUGIN_NAME", "")
	assert.Contains(t, connectWith(t, twoContexts), `Context "production", server https://127.0.0.1:1`)
	t.Setenv("HELM_PLUGIN_NAME", "sample")
	assert.Contains(t, connectWith(t, twoContexts), `Context "staging", server https://127.0.0.1:2`)
	assert.Contains(t, connectWith(t, twoContexts, "--context", "production"), `Context "production"`)
}

func TestUnusableKubeconfig(t *testing.T) {
	assert.Contains(t, connectWith(t, ""), "no cluster is selected")
	stderr := connectWith(t, "users: [{name: a, user: {token: planted}}, {name: a, user: {token: planted}}]\n")
	assert.Contains(t, stderr, "kubectl kubeconfig-fix check")
	assert.NotContains(t, stderr, "planted")
}
