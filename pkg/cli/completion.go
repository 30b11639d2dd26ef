package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/report"
)

type completionResult struct {
	Changed bool     `json:"changed"`
	Files   []string `json:"files"`
}

func (a *App) newCompletionCommand(plugin string) *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "completion",
		Short: "Make kubectl's shell completion cover this plugin",
		Long: `Write the small kubectl_complete-NAME script through which kubectl completes a plugin's commands, flags and names.
It serves every shell in which kubectl's own completion is set up. Helm's completion needs no such step.`,
		Example: "  kubectl " + plugin + " completion\n  kubectl " + plugin + " completion --dir ~/.local/bin",
	}
	command.Flags().StringVar(&dir, "dir", "", "Folder on PATH for the script (default: the plugin's own)")
	return a.Changing(command, 0, func(_ context.Context, change *Change, _ []string) error {
		hooks, err := completionHooks(plugin, dir)
		if err != nil {
			return err
		}
		var result completionResult
		for _, hook := range hooks {
			result.Files = append(result.Files, hook.path)
			if current, _ := os.ReadFile(hook.path); string(current) == hook.script {
				continue
			}
			result.Changed = true
			if change.DryRun {
				continue
			}
			if err := os.WriteFile(hook.path, []byte(hook.script), 0o755); err != nil {
				return fmt.Errorf("%w; name another folder on PATH with --dir", err)
			}
		}
		return a.Print(result, func(p *report.Printer) {
			outcome := "Wrote"
			if !result.Changed {
				outcome = "Nothing to change in"
			} else if change.DryRun {
				outcome = "Would write"
			}
			p.Linef("%s %s", outcome, strings.Join(result.Files, " and "))
		})
	})
}

type completionHook struct{ path, script string }

// completionHooks returns a script for each spelling under which kubectl finds the plugin:
// kubectl-helm_setup is "kubectl helm-setup", and kubectl-helm-setup is "kubectl helm setup".
func completionHooks(plugin, dir string) ([]completionHook, error) {
	var hooks []completionHook
	for _, spelling := range slices.Compact([]string{strings.ReplaceAll(plugin, "-", "_"), plugin}) {
		program, err := exec.LookPath("kubectl-" + spelling)
		if err != nil {
			continue
		}
		hook := completionHook{
			path:   filepath.Join(cmp.Or(dir, filepath.Dir(program)), "kubectl_complete-"+spelling),
			script: "#!/bin/sh\nexec kubectl-" + spelling + " __complete \"$@\"\n",
		}
		if runtime.GOOS == "windows" {
			hook.path, hook.script = hook.path+".cmd", "@kubectl-"+spelling+" __complete %*\r\n"
		}
		hooks = append(hooks, hook)
	}
	if hooks == nil {
		return nil, fmt.Errorf("kubectl-%s is not on PATH, so kubectl cannot find it: add its folder first. As a Helm plugin it completes without this step", plugin)
	}
	return hooks, nil
}
