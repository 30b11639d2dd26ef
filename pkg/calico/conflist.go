package calico

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// barePlaceholder matches a string, so as to pass over it, or a placeholder such as __CNI_MTU__ that stands for a number.
var barePlaceholder = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|__[A-Z0-9_]+__`)

// CNIPlugin is what a CNI configuration says about Calico's plugin. It holds no credential.
type CNIPlugin struct {
	Type             string `json:"type"`
	DatastoreType    string `json:"datastore_type"`
	EtcdEndpoints    string `json:"etcd_endpoints"`
	EtcdDiscoverySRV string `json:"etcd_discovery_srv"`
	IPAM             struct {
		Type string `json:"type"`
	} `json:"ipam"`
}

// Datastore returns the datastore that the plugin talks to.
func (p *CNIPlugin) Datastore() Datastore {
	return datastoreOf(p.DatastoreType, p.EtcdEndpoints != "" || p.EtcdDiscoverySRV != "")
}

// ParseConflist finds Calico's plugin, wherever it stands, in a CNI configuration or in the template for one.
func ParseConflist(text string) (*CNIPlugin, error) {
	text = barePlaceholder.ReplaceAllStringFunc(userfile.PlainSpaces(text), func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "0"
	})
	var config struct {
		Plugins []json.RawMessage `json:"plugins"`
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(text[:max(0, syntax.Offset-1)], "\n"), err)
		}
		return nil, errors.New(`it is not a CNI configuration, which is a JSON object with a list of "plugins"`)
	}
	if len(config.Plugins) == 0 {
		config.Plugins = []json.RawMessage{json.RawMessage(text)}
	}
	var others []string
	for _, raw := range config.Plugins {
		plugin := &CNIPlugin{}
		// Other plugins may give these keys other types, so an error counts only in Calico's.
		err := json.Unmarshal(raw, plugin)
		if plugin.Type != "calico" {
			others = append(others, cmp.Or(plugin.Type, "one without a type"))
		} else if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) {
			return nil, fmt.Errorf("the calico plugin's %q must not be a JSON %s", wrong.Field, wrong.Value)
		} else {
			return plugin, err
		}
	}
	return nil, fmt.Errorf("it has no plugin of type calico, only %s", strings.Join(others, ", "))
}

// Conflist returns the template from which install-cni writes each node's CNI configuration, or "" if there is none.
func (i *Install) Conflist() string { return i.Env(CNIContainer)["CNI_NETWORK_CONFIG"] }

// WithoutIPAM returns why the Kubernetes API holds no record of pod addresses, or "" if it does.
func (i *Install) WithoutIPAM() string {
	plugin, err := ParseConflist(i.Conflist())
	switch {
	case i.Datastore == Etcd:
		return "Calico keeps its pools and addresses in etcd"
	case i.Flavour == Canal:
		return "Canal takes pod addresses from each node's podCIDR, not from Calico's pools"
	case err == nil && plugin.IPAM.Type != "" && plugin.IPAM.Type != "calico-ipam":
		return "pod addresses come from " + plugin.IPAM.Type + ", not from Calico's pools"
	default:
		return ""
	}
}
