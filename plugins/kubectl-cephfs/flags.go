package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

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

func addImageFlags(flags *pflag.FlagSet, image *oneshot.Image) {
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
