package proxy

import (
	"sync/atomic"
	"time"

	"github.com/kubestead/kubestead/test/blackbox"
)

// FinishAcross runs a program into an outage, such as a restart of the API server, at its nth write.
// The program must carry on, or stop with a message and succeed when it is started again.
func (p *Proxy) FinishAcross(outage func(), n int64, start func() *blackbox.Process) {
	p.t.Helper()
	const untilTheServerIsDown = 200 * time.Millisecond
	var writes atomic.Int64
	reached := make(chan struct{})
	p.SetFaults(func(request Request) Fault {
		if request.Write && writes.Add(1) == n {
			close(reached)
			time.Sleep(untilTheServerIsDown)
		}
		return Fault{}
	})
	defer p.SetFaults(nil)

	process := start()
	select {
	case <-reached:
		outage()
	case <-process.Ended():
		p.t.Fatalf("fewer than %d writes came from %s", n, process.Wait())
	}
	if result := process.Wait(); result.Code != 0 {
		p.t.Log(result.Exits(1, "error: "))
		start().Wait().OK()
	}
}
