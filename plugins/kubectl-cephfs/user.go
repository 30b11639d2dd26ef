package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cli"
)

// userFlags name a Ceph user and its key. No flag takes the key itself, which would show in the process list.
type userFlags struct{ keyring, name, keyFile string }

func (f *userFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.keyring, "keyring", "", "Keyring as 'ceph auth get' prints it, or - for standard input")
	flags.StringVar(&f.name, "user", "", "Ceph user, with --key-file or to choose one from --keyring")
	flags.StringVar(&f.keyFile, "key-file", "", "File with the key of --user, or - for standard input")
	command.MarkFlagsMutuallyExclusive("keyring", "key-file")
}

// read returns nil if no user is named.
func (f *userFlags) read(app *cli.App) (*ceph.User, error) {
	var user ceph.User
	var err error
	switch {
	case f.keyring != "":
		var keyring ceph.Keyring
		if keyring, err = ceph.ReadKeyring(f.keyring); err == nil {
			user, err = keyring.User(f.name)
		}
	case f.keyFile != "" && f.name != "":
		user, err = ceph.ReadKey(f.keyFile, f.name)
	case f.keyFile != "":
		return nil, cli.Usagef("--key-file needs --user")
	case f.name != "":
		return nil, cli.Usagef("--user names a Ceph user here, and needs --keyring or --key-file; choose a Kubernetes user with --context")
	default:
		return nil, nil
	}
	if err == nil && f.name != "" && f.name != user.ID {
		app.Progress.Infof("Using the ID %s: Ceph-CSI takes it without \"client.\"", user.ID)
	}
	return &user, err
}
