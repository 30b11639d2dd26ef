package helmsetup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/version"

	helmclient "github.com/kubestead/kubestead/pkg/helmsetup/client"
	"github.com/kubestead/kubestead/pkg/helmsetup/tiller"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

const installCommand = "kubectl helm-setup install"

var kubesteadRelease = regexp.MustCompile(`^(calico|cephfs|helm-deployer-.+)$`)

func notChecked(section string, err error) report.Finding {
	return report.Finding{
		Severity: report.Warning, Code: "not-checked", Object: section, Message: err.Error(),
		Fix: "use a context that may read the whole cluster; for one namespace's releases, pass -n",
	}
}

func judgeClient(path string, helm *helmclient.Version, err error, kubernetes string) (*Client, report.Findings) {
	finding := report.Finding{Severity: report.Warning, Object: path, Fix: installCommand}
	if err != nil {
		finding.Code, finding.Message = "helm-missing", "there is no helm on PATH"
		if path != "" {
			finding.Code, finding.Message = "helm-broken", "does not run: "+err.Error()
		}
		return nil, report.Findings{finding}
	}
	client := &Client{Path: path, Version: helm.String()}
	if helm.Major() < 3 {
		finding.Code, finding.Message = "helm-2", "is Helm "+client.Version+", which needs Tiller and gets no security fixes"
		return client, report.Findings{finding}
	}
	oldest, newest := helm.Kubernetes()
	server, err := version.ParseGeneric(kubernetes)
	if newest == 0 || err != nil {
		finding.Severity, finding.Code, finding.Fix = report.Info, "helm-unknown", ""
		finding.Message = fmt.Sprintf("whether Helm %s supports Kubernetes %s is not known", client.Version, kubernetes)
		return client, report.Findings{finding}
	}
	minor := uint64(server.Minor())
	client.Supports, client.Suits = fmt.Sprintf("1.%d to 1.%d", oldest, newest), oldest <= minor && minor <= newest
	if client.Suits {
		return client, nil
	}
	finding.Code = "helm-version-skew"
	finding.Message = fmt.Sprintf("Helm %s supports Kubernetes %s, and this cluster runs 1.%d", client.Version, client.Supports, minor)
	finding.Fix = installCommand + " --version " + helmclient.ReleaseFor(helm.Major(), minor)
	return client, report.Findings{finding}
}

func pendingAmong(releases []release.Summary, contextName string, stuckAfter time.Duration) []Pending {
	pending := []Pending{}
	for _, summary := range releases {
		// Rolling back to a first revision itself applies it again. Unlike uninstalling, that deletes nothing.
		fix := fmt.Sprintf("helm rollback %s %d", report.ShellWord(summary.Name), cmp.Or(summary.LastGood, summary.Revision))
		if summary.Status == release.Uninstalling {
			fix = "helm uninstall " + report.ShellWord(summary.Name)
		} else if !summary.Status.Pending() {
			continue
		}
		fix += flagFor("-n", summary.Namespace) + flagFor("--kube-context", contextName)
		pending = append(pending, Pending{Summary: summary, Stuck: time.Since(summary.Since) >= stuckAfter, Fix: fix})
	}
	return pending
}

// flagFor pins a suggested command to what was looked at.
func flagFor(flag, value string) string {
	if value == "" {
		return ""
	}
	return " " + flag + " " + report.ShellWord(value)
}

func pendingFindings(pending []Pending) (findings report.Findings) {
	for _, one := range pending {
		finding := report.Finding{
			Severity: report.Warning, Code: "release-stuck", Object: "release " + one.Namespace + "/" + one.Name, Fix: one.Fix,
			Message: fmt.Sprintf("revision %d, begun %s ago, is %s, which blocks upgrades", one.Revision, duration.HumanDuration(time.Since(one.Since)), one.Status),
		}
		if !one.Stuck {
			finding.Severity, finding.Code = report.Info, "release-pending"
			finding.Message += "; Helm may still be at work, so apply the fix only if that run is dead"
		}
		if kubesteadRelease.MatchString(one.Name) {
			finding.Fix = "if a Kubestead command was cut off, run it again, which finishes with its checks; otherwise:\n" + one.Fix
		}
		findings = append(findings, finding)
	}
	return findings
}

func tillerFindings(inventory *tiller.Inventory, namespace, contextName string) (findings report.Findings) {
	if inventory == nil {
		return nil
	}
	if parts := inventory.Removable(); len(parts) > 0 {
		var titles []string
		for _, part := range slices.Backward(parts) {
			titles = append(titles, part.Title())
		}
		danger := "anyone who reaches it gets its rights"
		if slices.ContainsFunc(parts, func(part tiller.Part) bool { return part.Role == "cluster-admin" }) {
			danger = "it holds cluster-admin"
		}
		findings = append(findings, report.Finding{
			Severity: report.Error, Code: "tiller", Object: "Tiller",
			Message: "is left over from Helm 2, and " + danger + ": " + report.Few(titles),
			Fix:     "kubectl helm-setup remove-tiller" + flagFor("-n", namespace) + flagFor("--context", contextName),
		})
	}
	for _, part := range inventory.Parts {
		if part.Action == tiller.Keep {
			findings = append(findings, report.Finding{
				Severity: report.Warning, Code: "tiller-account-shared", Object: part.Title(),
				Message: "keeps the rights that Tiller was given: " + part.Reason, Fix: "review its bindings",
			})
		}
	}
	if count := len(inventory.Releases); count > 0 {
		findings = append(findings, report.Finding{
			Severity: report.Info, Code: "helm2-records",
			Message: "the cluster holds the records of " + report.Count(count, "Helm 2 release") + ", which Helm 3 and 4 do not see",
		})
	}
	return findings
}
