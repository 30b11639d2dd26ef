package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/kube"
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

func addClassFlag(app *cli.App, command *cobra.Command, class *string, usage string) {
	command.Flags().StringVar(class, "storage-class", "", usage)
	_ = command.RegisterFlagCompletionFunc("storage-class", app.Complete(func(ctx context.Context, client *kube.Client) (names []string, err error) {
		installed, err := driver.Find(ctx, client, app.Namespace(driver.DefaultNamespace))
		if err != nil {
			return nil, err
		}
		return installed.ClassNames(), nil
	}))
}

func addImageFlags(flags *pflag.FlagSet, image *probe.Image) {
	flags.StringVar(&image.Name, "image", "", "BusyBox image of the short-lived pods, if not the release's images.check")
	chartcli.AddRegistryFlag(flags, &image.Registry)
}

// addCommonFlags adds the flags of both migrate and import.
func addCommonFlags(app *cli.App, command *cobra.Command, options *migrate.Common) {
	flags := command.Flags()
	addClassFlag(app, command, &options.Class, "StorageClass whose Ceph cluster, filesystem and mounter to use")
	flags.BoolVar(&options.SkipProof, "skip-preflight", false, "Do not try to mount the directory first")
	flags.BoolVar(&options.AllowOwnershipChange, "allow-ownership-change", false, "Let a pod's fsGroup change the group and mode of the existing files")
	addImageFlags(flags, &options.Image)
}

func parseClaim(text string) (cache.ObjectName, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return cache.ObjectName{}, cli.Usagef("--pvc takes NAMESPACE/NAME in lower case, not %q", text)
	}
	return cache.NewObjectName(namespace, name), nil
}
