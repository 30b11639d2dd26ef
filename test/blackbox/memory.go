package blackbox

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// PeakMiB follows the process to its end and returns its largest resident size, on Linux.
// The kernel's own total would include this process, which the child shares until it starts its program.
func (p *Process) PeakMiB() float64 {
	var kiB float64
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(peak, &kiB)
		}
		select {
		case <-p.exited:
			return kiB / 1024
		case <-time.After(2 * time.Millisecond):
		}
	}
}
