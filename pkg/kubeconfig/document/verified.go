package document

import (
	"errors"
	"reflect"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ErrUnloadable stands in for client-go's own load errors, which can quote keys and tokens.
var ErrUnloadable = errors.New("kubectl cannot load it")

// Edit is Apply with proof: client-go must read the result as the original with intent applied, and nothing more.
func (d *Document) Edit(intent func(*clientcmdapi.Config), splices ...Splice) ([]byte, error) {
	want, err := clientcmd.Load(d.Bytes())
	if err != nil || len(d.Damage) > 0 {
		return nil, ErrUnloadable
	}
	intent(want)
	edited, err := d.Apply(splices...)
	if err != nil {
		return nil, err
	}
	if got, err := clientcmd.Load(edited); err != nil || !reflect.DeepEqual(want, got) {
		return nil, ErrUneditable
	}
	return edited, nil
}

// SetServer returns the file with one cluster's server changed.
func (d *Document) SetServer(cluster Entry, server string) ([]byte, error) {
	return d.Edit(func(config *clientcmdapi.Config) {
		if target := config.Clusters[cluster.Name]; target != nil {
			target.Server = server
		}
	}, d.Set(cluster.Body, "server", server))
}
