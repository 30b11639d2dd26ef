package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

// Calico's docs have people save calicoctl as kubectl-calico, so its verbs get typed at this plugin.
// Each is listed with the nearest thing that kubectl or this plugin offers.

func calicoctlCommands() []*cobra.Command {
	return hintCommands("calicoctl", map[string]string{
		"get": "kubectl get KIND.crd.projectcalico.org", "node": "kubectl calico status --bgp", "cluster": "kubectl calico status",
		"create": "", "replace": "", "apply": "", "patch": "", "delete": "", "label": "", "validate": "", "convert": "", "datastore": "",
	})
}

func calicoctlIPAMCommands() []*cobra.Command {
	return hintCommands("calicoctl ipam", map[string]string{
		"show": "kubectl calico ipam", "check": "kubectl calico ipam", "release": "", "split": "", "configure": "",
	})
}

func hintCommands(parent string, nearest map[string]string) []*cobra.Command {
	var commands []*cobra.Command
	for verb, ours := range nearest {
		commands = append(commands, &cobra.Command{
			Use: verb, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				// The arguments are not repeated: they may hold a token or a BGP password.
				lines := []string{fmt.Sprintf("%q is a calicoctl command, and this plugin is not calicoctl. Run `%s %[1]s ...`; `kubectl calico ctl-config` writes its configuration.", verb, parent)}
				if ours != "" {
					lines = append(lines, "Without calicoctl, try `"+ours+"`.")
				}
				if other := namesake(); other != "" {
					lines = append(lines, "Another kubectl-calico is hidden by this one. If that is calicoctl, rename "+report.ShellWord(other)+" to calicoctl.")
				}
				return cli.Usagef("%s", strings.Join(lines, "\n"))
			},
		})
	}
	return commands
}

// namesake returns a kubectl-calico on the PATH that is not this program, or "".
func namesake() string {
	path, _ := os.Executable()
	self, _ := os.Stat(path)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		candidate, _ := exec.LookPath(filepath.Join(dir, "kubectl-calico"))
		if info, err := os.Stat(candidate); err == nil && !os.SameFile(self, info) {
			return candidate
		}
	}
	return ""
}
