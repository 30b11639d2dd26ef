package ctlconfig

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const privateMode fs.FileMode = 0o600

// Result says what Write did.
type Result struct {
	Changed bool   `json:"changed"`
	DryRun  bool   `json:"dryRun,omitempty"`
	File    string `json:"file"`
	// Spec has its secrets redacted.
	Spec Spec `json:"spec"`
}

// Options say where and how to write.
type Options struct {
	File   string
	DryRun bool
	// Approve is asked before a file with other content is replaced.
	Approve  func(context.Context) error
	Progress report.Progress
}

// Write makes a file hold the Spec, at mode 0600. The file is replaced in one step, and keeps its owner and any symlink to it.
func Write(ctx context.Context, spec Spec, options Options) (*Result, error) {
	machine := host.Local()
	defer machine.Close()
	files, err := machine.Read(ctx, options.File)
	if err != nil {
		return nil, err
	}
	file, document := files[0], spec.Document()
	if file.Err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", options.File, file.Err)
	}
	differs, exposed := !bytes.Equal(file.Data, document), file.Mode != privateMode && runtime.GOOS != "windows"
	result := &Result{Changed: differs || exposed, DryRun: options.DryRun, File: options.File, Spec: spec.Redacted()}
	// A run that was killed after its write has left its lock, which goes once it is taken over.
	lock := file.Target + ".lock"
	if _, unlocked := os.Stat(lock); options.DryRun || !result.Changed && unlocked != nil {
		return result, nil
	}
	if differs && len(file.Data) > 0 {
		if err := options.Approve(ctx); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(file.Target), 0o700); err != nil {
		return nil, err
	}
	holder, leave := kube.NewRun("calico ctl-config")
	defer leave()
	if err := host.Lock(ctx, machine, lock, holder, options.Progress); err != nil {
		return nil, err
	} else if !result.Changed {
		return result, nil
	}
	file.Mode = privateMode
	return result, machine.Write(ctx, file.With(document))
}
