package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/helmsetup/account"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

func newRevokeCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "Remove a deploy account, its rights and its tokens",
		Long:    "Uninstall the release that grant made. The namespaces, and whatever the account has deployed, stay.",
		Example: "  kubectl helm-setup revoke ci -n shop",
		Args:    accountName,
		ValidArgsFunction: app.Complete(func(ctx context.Context, client *kube.Client) (names []string, err error) {
			accounts, err := account.List(ctx, client, app.Namespace(""))
			for _, one := range accounts {
				names = append(names, one.Name)
			}
			return names, err
		}),
	}
	return app.Changing(command, 2*time.Minute, func(ctx context.Context, change *cli.Change, args []string) error {
		client, err := change.Connect()
		if err != nil {
			return err
		}
		options := account.RevokeOptions{Name: args[0], Namespace: app.Namespace(""), DryRun: change.DryRun, Progress: app.Progress}
		options.Approve = approveChanges(app, change, fmt.Sprintf("Revoke account %s/%s?", options.Namespace, options.Name))
		outcome, err := account.Revoke(ctx, client, options)
		if err != nil {
			return err
		}
		return app.Print(outcome, func(p *report.Printer) { chartcli.PrintOutcome(p, *outcome, change.DryRun) })
	})
}
