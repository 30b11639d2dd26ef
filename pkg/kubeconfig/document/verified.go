package document

import (
	"errors"
	"reflect"
	"sync"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ErrUnloadable stands in for client-go's own load errors, which can quote keys and tokens.
var ErrUnloadable = errors.New("kubectl cannot load it")

// Load starts to read the file as kubectl does, and returns a function that waits for the result. That takes longer
// than all else that is done with a large file. The error can quote secrets.
func (d *Document) Load() func() (*clientcmdapi.Config, error) {
	load := sync.OnceValues(func() (*clientcmdapi.Config, error) { return clientcmd.Load(d.Bytes()) })
	go func() { _, _ = load() }()
	return load
}

// Edit is Apply with proof: client-go must read the result as the original with intent applied, and nothing more.
func (d *Document) Edit(intent func(*clientcmdapi.Config), splices ...Splice) ([]byte, error) {
	original := d.Load()
	text, spliceErr := d.spliced(splices)
	edited := d.form.encode(text)
	got, loadErr := clientcmd.Load(edited)
	want, err := original()
	if err != nil || len(d.Damage) > 0 {
		return nil, ErrUnloadable
	}
	if intent(want); spliceErr != nil || loadErr != nil || !reflect.DeepEqual(want, got) {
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
