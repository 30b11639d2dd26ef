package main

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newImportCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "import --path DIR --pvc NAMESPACE/NAME",
		Short: "Make a claim for an existing CephFS directory",
		Long: `Make a static volume and a claim for a directory that already exists. Deleting them never deletes the directory.

A pod first mounts it and, unless it is read-only, writes and removes one file. The driver's own user can usually write
only to the volumes that it made, so name a user whose caps cover the directory.`,
		Example: "  kubectl cephfs import --path /projects/web --pvc web/content --keyring web.keyring",
	}
	var options migrate.ImportOptions
	var user userFlags
	flags := command.Flags()
	flags.StringVar(&options.Path, "path", "", "The directory, from the root of the filesystem")
	claim := flags.String("pvc", "", "The claim to make, as NAMESPACE/NAME")
	size := flags.String("size", "1Gi", "The size that the claim shows; nothing enforces it")
	flags.BoolVar(&options.ReadOnly, "read-only", false, "Mount it read-only")
	user.add(command)
	addCommonFlags(app, command, &options.Common)
	return app.Changing(command, 5*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) (err error) {
		if !strings.HasPrefix(options.Path, "/") || strings.ContainsFunc(options.Path, unicode.IsControl) {
			return cli.Usagef("--path takes a directory from the root of the filesystem, such as /projects/web")
		}
		if options.Size, err = resource.ParseQuantity(*size); err != nil || options.Size.Sign() <= 0 {
			return cli.Usagef("--size takes a quantity such as 10Gi, not %q", *size)
		}
		if options.Claim, err = parseClaim(*claim); err != nil {
			return err
		}
		if options.User, err = user.read(app); err != nil {
			return err
		}
		options.Namespace, options.Progress = app.Namespace(driver.DefaultNamespace), app.Progress
		client, err := change.Connect()
		if err != nil {
			return err
		}
		plan, err := migrate.PlanImport(ctx, client, options)
		if err != nil {
			return err
		}
		defer plan.Close()
		if !change.DryRun {
			if err := plan.Apply(ctx); err != nil {
				return err
			}
		}
		return app.Print(plan.ImportResult, func(p *report.Printer) { printImport(p, plan.ImportResult, change.DryRun) })
	})
}

func printImport(p *report.Printer, result migrate.ImportResult, dryRun bool) {
	if len(result.Retained) > 0 {
		p.Linef("Deleting volume %s would purge this directory, so it gets the policy Retain.", strings.Join(result.Retained, " or "))
	}
	switch {
	case !result.Changed:
		p.Linef("Nothing to do: claim %s is already Bound to %s.", result.Claim, result.Path)
	case dryRun:
		p.Linef("Dry run: claim %s would be bound to %s through volume %s. Nothing was written.", result.Claim, result.Path, result.Volume)
	default:
		p.Linef("Claim %s is Bound to %s through volume %s.", result.Claim, result.Path, result.Volume)
	}
}
