package client

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kubestead/kubestead/pkg/report"
)

// resolveDir makes a folder absolute. The default is one that needs no administrator's rights.
func resolveDir(dir string) (string, error) {
	if programs := os.Getenv("LOCALAPPDATA"); dir == "" && runtime.GOOS == "windows" && programs != "" {
		return filepath.Join(programs, "Programs", "helm"), nil
	}
	// Shells leave the tilde in --dir=~/bin as it is.
	inHome, found := strings.CutPrefix(filepath.ToSlash(cmp.Or(dir, "~/.local/bin"))+"/", "~/")
	if !found {
		return filepath.Abs(dir)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: name a folder with --dir", err)
	}
	return filepath.Abs(filepath.Join(home, inHome))
}

// pathFindings says why typing "helm" would not run the program at target, which need not exist yet.
func pathFindings(target string) report.Findings {
	dir, shadow := filepath.Dir(target), ""
	for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(entry) {
			continue
		}
		other, err := exec.LookPath(filepath.Join(entry, "helm"))
		if filepath.Clean(entry) == dir || sameFile(entry, dir) || err == nil && sameFile(other, target) {
			if shadow == "" {
				return nil
			}
			return report.Findings{{
				Severity: report.Warning, Code: "helm-shadowed", Object: shadow,
				Message: "comes first on PATH, so it shadows " + target,
				Fix:     "remove it, or put " + dir + " first: " + prependToPath(dir),
			}}
		}
		if err == nil && shadow == "" {
			shadow = other
		}
	}
	finding := report.Finding{Severity: report.Warning, Code: "not-on-path", Object: dir, Message: "is not on PATH", Fix: prependToPath(dir)}
	if shadow != "" {
		finding.Message += `, so "helm" still runs ` + shadow
	}
	return report.Findings{finding}
}

func prependToPath(dir string) string {
	if runtime.GOOS == "windows" {
		return "$env:Path = '" + strings.ReplaceAll(dir, "'", "''") + ";' + $env:Path"
	}
	return "export PATH=" + report.ShellWord(dir) + `:"$PATH"`
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
