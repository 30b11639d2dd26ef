package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// helmVariables maps our flags to the variables in which Helm hands over the flags that it swallows.
var helmVariables = map[string]string{
	"context":                  "HELM_KUBECONTEXT",
	"token":                    "HELM_KUBETOKEN",
	"server":                   "HELM_KUBEAPISERVER",
	"as":                       "HELM_KUBEASUSER",
	"as-group":                 "HELM_KUBEASGROUPS",
	"certificate-authority":    "HELM_KUBECAFILE",
	"tls-server-name":          "HELM_KUBETLS_SERVER_NAME",
	"insecure-skip-tls-verify": "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
	"debug":                    "HELM_DEBUG",
	"qps":                      "HELM_QPS",
	"burst-limit":              "HELM_BURST_LIMIT",
}

func underHelm() bool { return os.Getenv("HELM_PLUGIN_NAME") != "" }

func applyHelmEnvironment(flags *pflag.FlagSet) error {
	if !underHelm() {
		return nil
	}
	for name, variable := range helmVariables {
		flag, value := flags.Lookup(name), os.Getenv(variable)
		if flag.Changed || value == "" {
			continue
		}
		values := []string{value}
		if name == "as-group" {
			values = strings.Split(value, ",")
		}
		for _, value := range values {
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}
