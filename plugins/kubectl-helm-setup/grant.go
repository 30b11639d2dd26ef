package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/helmsetup/account"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

func newGrantCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "grant NAME",
		Short: "Make a service account that can run Helm in the given namespaces only",
		Long: `Install the helm-deployer chart as release helm-deployer-NAME, and wait until the API server enforces the account's rights.
The command line is the whole grant: rights that an earlier one gave and this one leaves out are removed, after a question.
Namespaces that do not exist are created.`,
		Example: `  # An account in namespace shop that deploys there, and a kubeconfig for one hour
  kubectl helm-setup grant ci -n shop --write-kubeconfig ci.kubeconfig

  # An account that lives apart from what it deploys, so that it cannot issue itself tokens
  kubectl helm-setup grant ci -n deployers --deploy-to shop,blog

  # For charts with CRDs or other cluster-wide objects
  kubectl helm-setup grant platform -n deployers --cluster-admin`,
		Args: accountName,
	}
	options := account.GrantOptions{Progress: app.Progress}
	var sources release.Sources
	flags := command.Flags()
	flags.StringSliceVar(&options.Namespaces, "deploy-to", nil, "Namespaces in which the account may run Helm (default: its own)")
	flags.StringVar(&options.Role, "role", "", "Built-in role to bind there: admin, or edit for charts without Roles (default admin)")
	flags.BoolVar(&options.ClusterAdmin, "cluster-admin", false, "Give the account every right in the whole cluster instead")
	flags.StringVar(&options.Kubeconfig, "write-kubeconfig", "", "Write a kubeconfig with a short-lived token to this file, at mode 0600")
	flags.DurationVar(&options.Lifetime, "duration", time.Hour, "How long that token lasts; at least 10m")
	chartcli.AddValueFlags(flags, &sources)
	command.MarkFlagsMutuallyExclusive("cluster-admin", "deploy-to")
	command.MarkFlagsMutuallyExclusive("cluster-admin", "role")
	_ = command.RegisterFlagCompletionFunc("deploy-to", app.CompleteNamespaces())
	_ = command.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{"admin", "edit"}, cobra.ShellCompDirectiveNoFileComp))

	return app.Changing(command, 2*time.Minute, func(ctx context.Context, change *cli.Change, args []string) (err error) {
		if err := refuseEmpty(flags, "role", "write-kubeconfig"); err != nil {
			return err
		}
		switch {
		case flags.Changed("deploy-to") && len(options.Namespaces) == 0:
			return cli.Usagef("--deploy-to names no namespace")
		case flags.Changed("duration") && options.Kubeconfig == "":
			return cli.Usagef("--duration needs --write-kubeconfig")
		case options.Kubeconfig == "-":
			return cli.Usagef("--write-kubeconfig takes a file: a token is never printed")
		case options.Lifetime < account.MinLifetime:
			return cli.Usagef("--duration must be at least 10m: the API server issues no shorter tokens")
		}
		if options.Values, err = sources.Over(nil); err != nil {
			return err
		}
		client, err := change.Connect()
		if err != nil {
			return err
		}
		options.Name, options.Namespace, options.DryRun = args[0], app.Namespace(""), change.DryRun
		options.Approve = approveChanges(app, change, fmt.Sprintf("This may take rights away from account %s/%s. Go ahead?", options.Namespace, options.Name))
		granted, err := account.Grant(ctx, client, options)
		if err != nil {
			return err
		}
		return app.Print(granted, func(p *report.Printer) { printGrant(p, granted, change.DryRun) })
	})
}

func accountName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return cli.Usagef("give exactly one NAME, that of the account")
	}
	return account.CheckName(args[0])
}

func approveChanges(app *cli.App, change *cli.Change, question string) account.Approve {
	return func(ctx context.Context, changes []release.Change) error {
		app.Show(func(p *report.Printer) { chartcli.PrintChanges(p, changes) })
		return change.Confirm(ctx, question)
	}
}

func printGrant(p *report.Printer, granted *account.Granted, dryRun bool) {
	outcome := granted.Outcome
	for _, change := range outcome.Changes {
		if change.Kind == "Namespace" && !dryRun {
			p.Linef("Created namespace %s.", change.Name)
		}
	}
	chartcli.PrintOutcome(p, outcome, dryRun)
	verb := "is"
	if dryRun && outcome.Changed {
		verb = "would be"
	}
	p.Linef("Account %s %s %s.", granted.Account, verb, granted.Account.Reach())
	switch file := granted.Kubeconfig; {
	case file == nil:
	case !file.Changed:
		p.Linef("%s already holds a new token, valid until %s.", file.Path, file.Expires.Format(time.RFC3339))
	case dryRun:
		p.Linef("Would write %s.", file.Path)
	default:
		p.Linef("Wrote %s; its token is valid until %s.", file.Path, file.Expires.Format(time.RFC3339))
	}
	p.Findings(granted.Findings)
}
