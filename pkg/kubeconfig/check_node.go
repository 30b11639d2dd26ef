package kubeconfig

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/kubeconfig/objects"
	"github.com/kubestead/kubestead/pkg/report"
)

const renewAdvice = "Run `" + command + " renew` on this node"

// checkNode adds what only a node has. The machine has one row for each kubeconfig so far.
func (r *Run) checkNode(ctx context.Context, machine *Machine, options CheckOptions) {
	n := machine.site.node
	machine.Role, machine.Dir = "worker", n.Dir
	if n.ControlPlane {
		machine.Role = "control plane"
	}
	for i, finding := range machine.findings {
		if slices.Contains([]string{"file-missing", "empty-file", "syntax"}, finding.Code) {
			machine.findings[i].Fix = renewAdvice
		}
	}
	for i, conf := range n.Confs {
		if machine.Rows[i].Reach == access.OK && (conf.Name == node.AdminConf || conf.Name == node.KubeletConf && machine.declared == "") {
			r.askCluster(ctx, machine, conf)
		}
	}
	if kubelet := n.Conf(node.KubeletConf); kubelet != nil && kubelet.Err == nil && n.RotatingUsable() && !n.PointsAtRotating(kubelet) {
		machine.add(report.Warning, "kubelet-not-rotating", kubelet.Context.At("user"),
			"it does not use the certificate that the kubelet rotates, so the kubelet will not start once this one has expired", renewAdvice)
	}
	names := slices.Clone(node.Authorities)
	for _, leaf := range node.Leaves {
		names = append(names, leaf.Name)
	}
	for _, name := range names {
		machine.checkCertificate(name, options)
	}
}

func (m *Machine) add(severity report.Severity, code, path, message, fix string) {
	m.findings = append(m.findings, m.site.finding(severity, code, path, message, fix))
}

func (r *Run) askCluster(ctx context.Context, machine *Machine, conf *node.Conf) {
	client, err := conf.Context.Connect(machine.site.route())
	if err != nil {
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, r.ProbeTimeout)
	defer cancel()
	var settings corev1.ConfigMap
	status, _ := client.Get(ctx, objects.KubeadmConfigPath, &settings)
	machine.declared = objects.KubeadmEndpoint(&settings)
	if status == http.StatusForbidden && conf.IsAdmin() {
		machine.add(report.Error, "forbidden", conf.Path, "the server accepts its credential, but gives it no admin rights",
			"With super-admin.conf, bind the group kubeadm:cluster-admins to the ClusterRole cluster-admin")
	}
}

func (m *Machine) checkCertificate(name string, options CheckOptions) {
	file, certificate := m.site.node.CertificateFile(name), m.site.node.Certificate(name)
	if file.Missing {
		return
	}
	if certificate == nil {
		m.add(report.Error, "bad-certificate", file.Path, "it is not a readable PEM certificate", "Restore it from a backup")
		return
	}
	m.Rows = append(m.Rows, &Row{
		File: file.Path, Identity: certificate.Subject.CommonName, Mode: modeOf(file),
		Expires: &certificate.NotAfter, DaysLeft: new(access.DaysLeft(certificate)),
	})
	what, fix := "certificate", renewAdvice
	if slices.Contains(node.Authorities, name) {
		what, fix = "ca", lint.NewCAAdvice
	}
	if finding, due := lint.Expiry(what, certificate, options.Window); due {
		m.add(finding.Severity, finding.Code, file.Path, "it "+finding.Message, fix)
	}
}

// judgeFits compares each file's server with the shared endpoint: the user's, or kubeadm-config's, or an admin.conf's.
func judgeFits(machines []*Machine, wanted string) {
	machines = slices.DeleteFunc(slices.Clone(machines), func(machine *Machine) bool { return machine.Role == "" })
	var declared, ofAdmin string
	for _, machine := range machines {
		declared = cmp.Or(declared, machine.declared)
		if admin := machine.site.node.Conf(node.AdminConf); admin != nil && !access.IsLoopback(admin.Context.Server()) {
			ofAdmin = cmp.Or(ofAdmin, admin.Context.Server())
		}
	}
	shared, source, severity := wanted, "--endpoint", report.Error
	if wanted == "" {
		shared, source, severity = declared, "kubeadm-config", report.Warning
	}
	if shared == "" {
		shared, source = ofAdmin, node.AdminConf
	}
	for _, machine := range machines {
		n := machine.site.node
		for i, conf := range n.Confs {
			switch row, server := machine.Rows[i], conf.Context.Server(); {
			case conf.Err != nil:
			case n.StaysLocal(conf):
				row.Fit = "own API server"
			case access.SameServer(server, shared):
				row.Fit = "shared endpoint"
			case access.ViaLocalBalancer(server, shared):
				row.Fit = "local"
			case shared == "":
				row.Fit = "unknown"
			default:
				row.Fit = "wrong"
				machine.add(severity, "wrong-endpoint", conf.Context.Cluster.At("server"),
					"it points at "+row.Server+", but "+source+" says "+document.Printable(shared),
					"Run `"+command+" endpoint URL --cluster-objects` on all nodes, with the URL that is right")
			}
		}
	}
}
