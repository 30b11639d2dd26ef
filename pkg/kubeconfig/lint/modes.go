package lint

import (
	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

func (l *linter) checkModes(file *access.File) {
	holders := map[string]bool{}
	expose := func(holder host.File, what string) {
		if l.IgnoreModes || holder.Mode&0o077 == 0 || holders[holder.Target] {
			return
		}
		holders[holder.Target] = true
		l.add(report.Warning, "open-permissions", holder.Path, "its mode is %04o, so other users %s", holder.Mode, what).
			mend(file, "close it to group and others").exposed = &holder
	}
	if file.Mode&0o022 != 0 {
		expose(file.File, "can change it, and with it what kubectl runs")
	}
	for _, user := range file.Entries(document.User) {
		body := user.Body
		if body.Text(access.KeyKey+access.DataSuffix)+body.Text("token")+body.Text("password") != "" || body.Map("auth-provider").Exists() {
			expose(file.File, "can read its credentials")
		}
		if key := user.Material(access.KeyKey); key.Source != nil && key.Problem == nil {
			expose(*key.Source, "can read this private key")
		}
	}
}
