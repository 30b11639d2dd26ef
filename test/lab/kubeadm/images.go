package kubeadm

import (
	"context"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Import loads image archives on every node.
func (s State) Import(ctx context.Context, archives ...string) error {
	var imports errgroup.Group
	for _, node := range s.Nodes {
		imports.Go(func() error { return node.Import(ctx, archives...) })
	}
	return imports.Wait()
}

// Import loads image archives into the node's containerd, but for those that it has loaded before.
func (n Node) Import(ctx context.Context, archives ...string) error {
	for _, archive := range archives {
		if err := n.importOnce(ctx, archive); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) importOnce(ctx context.Context, archive string) error {
	done := filepath.Join(StateDir, "imported", n.Name, archive)
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := n.run(ctx, file, "ctr", "--namespace=k8s.io", "images", "import", "-"); err != nil {
		return err
	}
	return os.MkdirAll(done, 0o700)
}
