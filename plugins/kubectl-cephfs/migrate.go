package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

type migrateCommand struct {
	app     *cli.App
	options migrate.Options
	claims  []string
	keyring string
	all     bool
	retire  bool
}

type migrateResult struct {
	migrate.Result
	Retirement *install.Retirement `json:"retirement,omitempty"`
}

func newMigrateCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate (--pvc NAMESPACE/NAME ... | --all)",
		Short: "Move claims from in-tree CephFS volumes to the CSI driver, on the same directories",
		Long: `Swap each in-tree CephFS volume for a static CSI volume on the same directory, under the same claim name. No data moves.

The first write sets Retain on the old volume. A pod then proves that the new volume mounts, and only then is the claim
deleted and made again. The journal is in the cluster, so the same command finishes an interrupted run from any machine.
The exit status is 1 if any selected claim was skipped or failed.`,
		Example: `  # See what would happen
  kubectl cephfs migrate --all --dry-run

  # One claim, with its Deployment scaled to 0 and back
  kubectl cephfs migrate --pvc web/content --scale-down

  # Undo that
  kubectl cephfs migrate --pvc web/content --scale-down --rollback`,
	}
	m, flags := &migrateCommand{app: app}, command.Flags()
	flags.StringSliceVar(&m.claims, "pvc", nil, "A claim as NAMESPACE/NAME; repeatable")
	flags.BoolVar(&m.all, "all", false, "Every claim on an in-tree CephFS volume, or with --rollback every migrated one")
	flags.BoolVar(&m.options.Rollback, "rollback", false, "Put the claims back on their old volumes")
	flags.BoolVar(&m.options.ScaleDown, "scale-down", false, "Scale the owners of a claim's pods to 0 for the swap, and back")
	flags.DurationVar(&m.options.ClaimTimeout, "claim-timeout", 10*time.Minute, "Give up on a claim, and scale its owners back, when one of its steps takes this long")
	flags.BoolVar(&m.options.IgnoreMonitors, "ignore-monitors", false, "Treat volumes as on the driver's Ceph cluster, although they name other monitors")
	flags.StringVar(&m.keyring, "keyring", "", "Keyring with the volumes' users, where their Secrets are missing or stale")
	flags.BoolVar(&m.retire, "retire-provisioner", false, "At the end, remove the old provisioner and recreate its classes on the CSI driver")
	addCommonFlags(app, command, &m.options.Common)
	command.MarkFlagsMutuallyExclusive("pvc", "all")
	command.MarkFlagsMutuallyExclusive("rollback", "retire-provisioner")
	return app.Changing(command, time.Hour, m.run)
}

func (m *migrateCommand) readFlags() error {
	if !m.all && len(m.claims) == 0 {
		return cli.Usagef("name claims with --pvc NAMESPACE/NAME, or pass --all")
	}
	if m.options.ClaimTimeout <= 0 {
		return cli.Usagef("--claim-timeout must be positive")
	}
	for _, text := range m.claims {
		claim, err := parseClaim(text)
		if err != nil {
			return err
		}
		m.options.Claims = append(m.options.Claims, claim)
	}
	m.options.Namespace, m.options.Progress = m.app.Namespace(driver.DefaultNamespace), m.app.Progress
	if m.keyring == "" {
		return nil
	}
	keyring, err := ceph.ReadKeyring(m.keyring)
	m.options.Keyring = &keyring
	return err
}

func (m *migrateCommand) run(ctx context.Context, change *cli.Change, _ []string) error {
	if err := m.readFlags(); err != nil {
		return err
	}
	client, err := change.Connect()
	if err != nil {
		return err
	}
	plan, err := migrate.NewPlan(ctx, client, m.options)
	if err != nil {
		return err
	}
	defer plan.Close()
	if planned := plan.With(migrate.Planned); len(planned) > 0 && !change.DryRun {
		m.app.Show(func(p *report.Printer) { printPlanned(p, &plan.Result) })
		if err := change.Confirm(ctx, fmt.Sprintf("Delete %s and recreate each on the volume under TO? No data moves.", report.Count(len(planned), "claim"))); err != nil {
			return err
		}
	}
	if !change.DryRun {
		err = plan.Apply(ctx)
	}
	var result migrateResult
	if err = cmp.Or(err, plan.Err()); err == nil && !m.options.Rollback {
		result.Retirement, err = m.offerRetirement(ctx, change, client, plan)
	}
	result.Result = plan.Result
	result.Changed = result.Changed || result.Retirement != nil && result.Retirement.Changed
	return cmp.Or(m.app.Print(result, func(p *report.Printer) { printMigration(p, result, change.DryRun) }), err)
}

// offerRetirement needs the flag or a person's answer: --yes alone agrees only to what was asked for.
func (m *migrateCommand) offerRetirement(ctx context.Context, change *cli.Change, client *kube.Client, plan *migrate.Plan) (*install.Retirement, error) {
	if remaining := plan.Remaining(); len(remaining) > 0 && m.retire {
		return nil, fmt.Errorf("the old provisioner stays, since claims remain on in-tree volumes: %s", report.Some(remaining, namesShown))
	} else if !m.retire && (len(remaining) > 0 || !plan.HasOldProvisioner()) {
		return nil, nil
	}
	if !m.retire && (change.Yes || change.DryRun || !change.CanAsk()) {
		plan.Findings = append(plan.Findings, report.Finding{
			Severity: report.Info, Code: "old-provisioner", Message: "no claim needs the old provisioner after this",
			Fix: "`kubectl cephfs migrate --all --retire-provisioner` removes it, and recreates its class on the CSI driver",
		})
		return nil, nil
	}
	retirement, err := install.PlanRetirement(ctx, client, m.options.Namespace, m.options.Class, plan.Provisioners(), m.app.Progress)
	if err != nil {
		return nil, err
	} else if !retirement.Changed || change.DryRun {
		return retirement, nil
	}
	m.app.Show(func(p *report.Printer) { printRetirement(p, retirement) })
	if err := change.Confirm(ctx, "Retire the old provisioner?"); errors.Is(err, cli.ErrDeclined) && !m.retire {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := retirement.Apply(ctx); err != nil {
		return nil, err
	}
	return retirement, nil
}

func printPlanned(p *report.Printer, result *migrate.Result) {
	var rows [][]string
	for _, move := range result.With(migrate.Planned) {
		var owners []string
		for _, scale := range move.ScaleDown {
			owners = append(owners, scale.Kind+"/"+scale.Name)
		}
		rows = append(rows, []string{move.Claim, move.Path, move.To, cmp.Or(strings.Join(owners, ", "), "-")})
	}
	if len(rows) > 0 {
		p.Table([]string{"CLAIM", "PATH", "TO", "SCALE DOWN"}, rows)
	}
	if len(result.Retained) > 0 {
		p.Linef("First, the policy Retain goes on %s.", report.Count(len(result.Retained), "volume"))
	}
}

func printRetirement(p *report.Printer, retirement *install.Retirement) {
	var rows [][]string
	for _, class := range retirement.Classes {
		rows = append(rows, []string{"recreate", "StorageClass " + class})
	}
	for _, part := range retirement.Parts {
		rows = append(rows, []string{"delete", part.String()})
	}
	p.Table(nil, rows)
}

func printMigration(p *report.Printer, result migrateResult, dryRun bool) {
	if dryRun {
		printPlanned(p, &result.Result)
	}
	for _, move := range result.With(migrate.Skipped, migrate.Failed) {
		p.Linef("%s %s: %s", p.Bad(fmt.Sprintf("%-7s", move.Status)), move.Claim, move.Reason)
	}
	p.Findings(result.Findings)
	done := "migrated"
	if result.Rollback {
		done = "rolled back"
	}
	count := func(statuses ...migrate.Status) string { return report.Count(len(result.With(statuses...)), "claim") }
	retired := result.Retirement != nil && result.Retirement.Changed
	switch {
	case !result.Changed && result.Err() == nil:
		p.Linef("Nothing to do: %s already %s, and no other is selected.", count(migrate.Unchanged), done)
	case dryRun:
		if retired {
			printRetirement(p, result.Retirement)
		}
		p.Linef("Dry run: %s would be %s. Nothing was written.", count(migrate.Planned), done)
	default:
		p.Linef("%s %s.", count(migrate.Moved), done)
		if retired {
			p.Linef("The old provisioner is retired. Turn off kubespray's cephfs_provisioner_enabled, or its next run brings it back.")
			for _, secret := range result.Retirement.Secrets {
				p.Linef("Secret %s with its admin key stays: delete it once you no longer need to roll back.", secret)
			}
		}
	}
}
