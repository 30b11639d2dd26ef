// Package blackbox runs the built plugins, and the real programs beside them, as a user would.
package blackbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Root returns the folder of the repository.
var Root = sync.OnceValue(func() string {
	start, err := os.Getwd()
	for dir := start; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("run this from inside the repository")
})

// Tool returns the path of a program that hack/tools.sh installs, such as "kubectl" or "helm3".
func Tool(name string) string { return filepath.Join(Root(), ".tools", "bin", name) }

// InstallTools installs what is missing of the named sets of hack/tools.sh.
func InstallTools(names ...string) error {
	return runInRoot(filepath.Join(Root(), "hack", "tools.sh"), names...)
}

var builds sync.Map

// Plugin builds a plugin, such as "kubectl-calico", once for each process, and returns its path.
func Plugin(name string) (string, error) {
	path := filepath.Join(Root(), "bin", name)
	build, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		if os.Getenv("KUBESTEAD_PREBUILT") != "" {
			return nil
		}
		return runInRoot("go", "build", "-o", path, "./plugins/"+name)
	}))
	return path, build.(func() error)()
}

func runInRoot(program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
