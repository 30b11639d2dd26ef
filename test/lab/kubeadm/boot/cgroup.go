package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// cgroupName is the parent of the lab's cgroups. They are the only thing that its namespaces do not take with them.
const cgroupName = "kubestead-lab"

// cgroupHierarchies returns where this machine mounts its cgroups: one folder for v2, several for v1.
func cgroupHierarchies() []string {
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.procs"); err == nil {
		return []string{"/sys/fs/cgroup"}
	}
	hierarchies, _ := filepath.Glob("/sys/fs/cgroup/*/cgroup.procs")
	for i, procs := range hierarchies {
		hierarchies[i] = filepath.Dir(procs)
	}
	return hierarchies
}

// makeCgroup makes a child of the lab's cgroup in every hierarchy.
func makeCgroup(name string) error {
	for _, hierarchy := range cgroupHierarchies() {
		parent := filepath.Join(hierarchy, cgroupName)
		if err := errors.Join(os.MkdirAll(parent, 0o755), inherit(parent)); err != nil {
			return err
		}
		dir := filepath.Join(parent, name)
		if err := errors.Join(os.MkdirAll(dir, 0o755), inheritCPUs(dir)); err != nil {
			return err
		}
	}
	return nil
}

// favourLab gives this process, its children and the pods ten times the usual CPU weight.
// That keeps the control plane answering while compilers fill the machine.
func favourLab() error {
	const daemons = "daemons"
	errs := []error{makeCgroup(daemons)}
	for _, hierarchy := range cgroupHierarchies() {
		parent := filepath.Join(hierarchy, cgroupName)
		for file, weight := range map[string]string{"cpu.shares": "10240", "cpu.weight": "1000"} {
			if _, err := os.Stat(filepath.Join(parent, file)); err == nil {
				errs = append(errs, setIfPresent(parent, file, weight), setIfPresent(filepath.Join(parent, daemons), "cgroup.procs", "0"))
			}
		}
	}
	return errors.Join(errs...)
}

// inherit gives a new cgroup what it does not get by itself: CPUs in v1, and controllers for its children in v2.
func inherit(dir string) error {
	errs := []error{inheritCPUs(dir)}
	controllers, _ := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	for controller := range strings.FieldsSeq(string(controllers)) {
		errs = append(errs, setIfPresent(dir, "cgroup.subtree_control", "+"+controller))
	}
	return errors.Join(errs...)
}

func inheritCPUs(dir string) error {
	var errs []error
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		if value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), name)); err == nil {
			errs = append(errs, setIfPresent(dir, name, string(value)))
		}
	}
	return errors.Join(errs...)
}

func setIfPresent(dir, name, value string) error {
	file := filepath.Join(dir, name)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.WriteFile(file, []byte(value), 0o600)
}

// janitor removes the cgroups that its arguments name, once its standard input has closed and their processes are gone.
// It thaws them first: runc freezes a container for a moment to update it, and a frozen process cannot die.
const janitor = `
read -r _
for try in $(seq 600); do
	left=$(ls -d "$@" 2>/dev/null)
	[ -n "$left" ] || exit 0
	echo THAWED | tee $(find $left -name freezer.state) >/dev/null
	find $left -depth -type d -delete || sleep 0.1
done
exit 1`

// startJanitor starts a process that removes the lab's cgroups when finish is called, or when this process is killed.
// It holds the lock until then, so that the next lab starts clean.
func startJanitor(lock *os.File) (finish func() error, err error) {
	args := []string{"-c", janitor, "janitor"}
	for _, hierarchy := range cgroupHierarchies() {
		args = append(args, filepath.Join(hierarchy, cgroupName))
	}
	cmd := exec.Command("sh", args...)
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = ownSession()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error {
		if err := errors.Join(stdin.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("remove the cgroups named %s: %w", cgroupName, err)
		}
		return nil
	}, cmd.Start()
}
