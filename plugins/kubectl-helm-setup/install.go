package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/helmsetup/client"
	"github.com/kubestead/kubestead/pkg/report"
)

const mirrorVariable = "KUBESTEAD_HELM_MIRROR"

type installFlags struct{ version, dir, mirror, sha256, archive, os, arch string }

func newInstallCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "install",
		Short: "Download, verify and install the Helm client",
		Long: `Download Helm, verify its SHA-256, try it, and only then put it in place. The right version is left alone without a download.
No cluster is needed. HTTPS_PROXY, HTTP_PROXY and NO_PROXY are honoured.`,
		Example: `  # The latest Helm, into ~/.local/bin
  kubectl helm-setup install

  # A pinned release from your own mirror
  kubectl helm-setup install --version v4.2.0 --mirror https://mirror.example.com/helm --sha256 "$HELM_SHA256"

  # Without a network; the .sha256sum file lies beside the archive
  kubectl helm-setup install --archive helm-v4.2.0-linux-amd64.tar.gz`,
	}
	var given installFlags
	flags := command.Flags()
	flags.StringVar(&given.version, "version", "", "A release such as v4.2.0, or 3 or 4 for the latest of that line (default: the latest of the installed line, else of 4)")
	flags.StringVar(&given.dir, "dir", "", `Folder for the program (default ~/.local/bin, on Windows %LOCALAPPDATA%\Programs\helm)`)
	flags.StringVar(&given.mirror, "mirror", "", "Where to download from (default $"+mirrorVariable+", else "+client.OfficialMirror+")")
	flags.StringVar(&given.sha256, "sha256", "", "The archive's SHA-256 (default: the one in the .sha256sum file beside it)")
	flags.StringVar(&given.archive, "archive", "", "Install from this .tar.gz or .zip instead of downloading")
	flags.StringVar(&given.os, "os", "", "Install for another operating system: linux, darwin or windows")
	flags.StringVar(&given.arch, "arch", "", "Install for another architecture, such as amd64 or arm64")
	command.MarkFlagsMutuallyExclusive("archive", "mirror")
	_ = command.MarkFlagDirname("dir")

	return app.Changing(command, 10*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		if err := refuseEmpty(flags, "sha256", "archive"); err != nil {
			return err
		}
		options, err := given.options()
		if err != nil {
			return cli.Usagef("%w", err)
		}
		options.DryRun, options.Progress = change.DryRun, app.Progress
		if report.IsTerminal(app.ErrOut) {
			options.Meter = progressBar(app.ErrOut)
		}
		result, err := client.Install(ctx, options)
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) { printInstall(p, result, change.DryRun) })
	})
}

func (f installFlags) options() (options client.Options, err error) {
	here := client.ThisPlatform()
	options = client.Options{Dir: f.dir, Archive: f.archive, Platform: client.Platform{OS: cmp.Or(f.os, here.OS), Arch: cmp.Or(f.arch, here.Arch)}}
	if !regexp.MustCompile(`^[a-z]+-[a-z0-9]+$`).MatchString(options.Platform.String()) {
		return options, cli.Usagef("--os and --arch take names such as linux and amd64")
	}
	if options.Dir == "" && options.Platform != here {
		return options, cli.Usagef("a Helm for %s would not run here: name a folder for it with --dir", options.Platform)
	}
	if options.Request, err = client.ParseRequest(f.version); err != nil {
		return options, err
	}
	if options.SHA256, err = client.ParseSum(f.sha256); err != nil {
		return options, err
	}
	options.Mirror, err = client.NewMirror(cmp.Or(f.mirror, os.Getenv(mirrorVariable), client.OfficialMirror))
	return options, err
}

func progressBar(out io.Writer) client.Meter {
	return func(name string, size int64) io.WriteCloser {
		return progressbar.NewOptions64(size, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(name),
			progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
}

func printInstall(p *report.Printer, result *client.Result, dryRun bool) {
	helm := strings.TrimSpace("Helm " + result.Version)
	replacing := ""
	if result.Previous != "" {
		replacing = ", replacing " + result.Previous
	}
	switch {
	case !result.Changed:
		p.Linef("%s is already at %s; nothing to change", helm, result.Path)
	case dryRun:
		p.Linef("Would install %s from %s at %s%s", helm, result.Source, result.Path, replacing)
	default:
		p.Linef("Installed %s at %s%s", helm, result.Path, replacing)
	}
	p.Findings(result.Findings)
}
