package blackbox

import (
	"path/filepath"
	"slices"
)

// KillAfterChanges kills the process once some folders have changed n times. Wherever that hits it, a rerun must finish.
func (p *Process) KillAfterChanges(n int, dirs ...string) {
	defer p.Wait()
	for last := []string(nil); n >= 0; {
		var names []string
		for _, dir := range dirs {
			found, _ := filepath.Glob(dir + "/*")
			names = append(names, found...)
		}
		if !slices.Equal(names, last) {
			last, n = names, n-1
		}
		select {
		case <-p.Ended():
			return
		default:
		}
	}
	p.Kill()
}
