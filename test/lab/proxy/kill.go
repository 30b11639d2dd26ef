package proxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
)

// trap lets a number of writes through, one at a time, and withholds the answer to the last.
type trap struct {
	mutex  sync.Mutex
	left   int
	last   Request
	sprung chan struct{}
}

func (t *trap) serve(p *Proxy, seen Request, response http.ResponseWriter, request *http.Request) {
	t.mutex.Lock()
	// Renewals of a Lease come by the clock, and would make the count depend on the machine's speed.
	renewal := seen.Method == http.MethodPut && strings.Contains(seen.Path, "/leases/")
	if t.left > 1 || t.left == 1 && renewal {
		defer t.mutex.Unlock()
		if !renewal {
			t.left--
		}
		p.backend.ServeHTTP(response, request)
		return
	}
	if t.left == 1 {
		t.left, t.last = 0, seen
		p.backend.ServeHTTP(httptest.NewRecorder(), request)
		close(t.sprung)
	}
	t.mutex.Unlock()
	<-request.Context().Done()
}

// KillAfterWrite starts a program, and kills it once the server has stored its nth write, from 1 up, and no later one.
// If the program makes fewer writes it must succeed, and killed is false.
func (p *Proxy) KillAfterWrite(n int, start func() *blackbox.Process) (last Request, killed bool) {
	p.t.Helper()
	set := &trap{left: n, sprung: make(chan struct{})}
	p.locked(func() { p.trap = set })
	defer p.locked(func() { p.trap = nil })

	process := start()
	select {
	case <-set.sprung:
		process.Kill()
		<-process.Ended()
		return set.last, true
	case <-process.Ended():
		process.Wait().OK()
		return Request{}, false
	}
}

// Round is one run for KillAfterEachWrite.
type Round struct {
	Proxy *Proxy
	Start func() *blackbox.Process
	// Check looks at the end state.
	Check func()
}

// KillAfterEachWrite kills a program after its first write and runs it again, then after its second, and so on until
// it runs through, which must take at least so many writes.
func KillAfterEachWrite(t testing.TB, atLeast int, setUp func(n int) Round) {
	t.Helper()
	for n := 1; ; n++ {
		round := setUp(n)
		last, killed := round.Proxy.KillAfterWrite(n, round.Start)
		if killed {
			t.Logf("killed after write %d, %s", n, last)
			round.Start().Wait().OK()
		}
		if round.Check(); !killed {
			require.Greater(t, n, atLeast)
			return
		}
	}
}
