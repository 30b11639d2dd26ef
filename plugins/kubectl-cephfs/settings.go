package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
)

// settingsFlags are the flags of install, upgrade and template.
type settingsFlags struct {
	settings       install.Settings
	user           userFlags
	conf, monitors string
	defaultClass   bool
	flags          *pflag.FlagSet
}

func addSettingsFlags(app *cli.App, command *cobra.Command) *settingsFlags {
	f := &settingsFlags{flags: command.Flags()}
	flags, s := f.flags, &f.settings
	flags.StringVar(&s.FSName, "fs-name", "", "CephFS filesystem, as in 'ceph fs ls'")
	flags.StringVar(&f.conf, "ceph-conf", "", "ceph.conf with the fsid and the monitors")
	flags.StringVar(&f.monitors, "monitors", "", "Monitors, in any spelling of mon_host")
	flags.StringVar(&s.ClusterID, "cluster-id", "", "Name for the Ceph cluster, usually its fsid; it cannot change while volumes exist")
	f.user.add(command)
	flags.StringVar(&s.ExistingSecret, "existing-secret", "", "Secret in the driver's namespace that holds userID and userKey")
	addClassFlag(app, command, &s.Class, `StorageClass to make or change; a new name adds one (default "cephfs")`)
	flags.StringVar(&s.Pool, "pool", "", "Data pool of new volumes, if not the filesystem's default")
	flags.StringVar(&s.Group, "subvolume-group", "", `Subvolume group of new volumes (default "csi")`)
	flags.StringVar(&s.Mounter, "mounter", "", "kernel, or fuse for nodes without the ceph module")
	flags.StringVar(&s.ReclaimPolicy, "reclaim-policy", "", `Delete or Retain: what happens to the data when a claim is deleted (default "Delete")`)
	flags.BoolVar(&f.defaultClass, "default-class", false, "Make the StorageClass the cluster's default")
	flags.StringVar(&s.KubeletDir, "kubelet-dir", "", "The kubelet's root folder on the nodes, if not the usual one")
	chartcli.AddValueFlags(flags, &s.Sources)
	chartcli.AddRegistryFlag(flags, &s.Registry)
	command.MarkFlagsMutuallyExclusive("existing-secret", "keyring")
	command.MarkFlagsMutuallyExclusive("existing-secret", "key-file")
	for name, words := range choices {
		_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
	return f
}

var choices = map[string][]string{"mounter": {"kernel", "fuse"}, "reclaim-policy": {"Delete", "Retain"}}

// read reads the files that the flags name. With needsClass, the flags or the values must describe a StorageClass.
func (f *settingsFlags) read(app *cli.App, needsClass bool) (settings install.Settings, err error) {
	settings = f.settings
	settings.Namespace = app.Namespace(driver.DefaultNamespace)
	if needsClass && !slices.ContainsFunc([]string{"fs-name", "values", "set", "set-string", "set-json"}, f.flags.Changed) {
		return settings, cli.Usagef("--fs-name is required: `ceph fs ls` lists the filesystems")
	}
	for name, words := range choices {
		if f.flags.Changed(name) && !slices.Contains(words, f.flags.Lookup(name).Value.String()) {
			return settings, cli.Usagef("--%s takes %s", name, strings.Join(words, " or "))
		}
	}
	if f.flags.Changed("default-class") {
		settings.DefaultClass = &f.defaultClass
	}
	if f.conf != "" {
		conf, err := ceph.ReadConf(f.conf)
		if err != nil && (f.monitors == "" || !errors.Is(err, ceph.ErrNoMonitors)) {
			return settings, err
		}
		settings.FSID, settings.Monitors = conf.FSID, conf.Monitors
	}
	if f.flags.Changed("monitors") {
		if settings.Monitors, err = ceph.ParseMonitors(f.monitors); err != nil {
			return settings, cli.Usagef("--monitors: %w", err)
		}
	}
	settings.User, err = f.user.read(app)
	return settings, err
}

// asUsage marks an error about a missing flag as one of usage.
func asUsage(err error) error {
	if errors.Is(err, install.ErrIncomplete) {
		return cli.Usagef("%w", err)
	}
	return err
}
