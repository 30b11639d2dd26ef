package proxy

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fault is what happens to a request. The zero value lets it pass.
type Fault struct {
	// Status is sent instead of the server's answer. A 429 comes with Retry-After.
	Status int
	// Body, if set, is the JSON that comes with Status.
	Body string
	// Stored lets the request reach the server before Status is sent, like a write whose answer is lost.
	Stored bool
	// Hang never answers.
	Hang bool
	// CutAfter ends a watch in mid-stream.
	CutAfter time.Duration
}

// SetFaults has each request judged, from several goroutines, before it is forwarded; nil ends that.
// The function may also block, or act on the cluster, to put an event at an exact point of a run.
func (p *Proxy) SetFaults(choose func(Request) Fault) { p.locked(func() { p.fault = choose }) }

func (f Fault) serve(p *Proxy, response http.ResponseWriter, request *http.Request) {
	if f.Stored {
		p.backend.ServeHTTP(httptest.NewRecorder(), request)
	}
	if f.Hang {
		<-request.Context().Done()
		return
	}
	status := apierrors.NewGenericServerResponse(f.Status, "", schema.GroupResource{}, "", "", 0, false).ErrStatus
	status.APIVersion, status.Kind, status.Message = "v1", "Status", "injected fault: "+http.StatusText(f.Status)
	switch f.Status {
	case http.StatusTooManyRequests:
		response.Header().Set("Retry-After", "0")
	case http.StatusGone:
		status.Reason = metav1.StatusReasonExpired
	}
	response.Header().Set("Content-Type", "application/json")
	response.WriteHeader(f.Status)
	if f.Body != "" {
		_, _ = io.WriteString(response, f.Body)
		return
	}
	_ = json.NewEncoder(response).Encode(status)
}

// Flaky is a bad day for SetFaults: dropped and expired watches, 429s, 500s, conflicts, and writes whose answer is lost.
// One in three requests is hit, but never the same one twice in a row, so a command that retries gets through.
func Flaky(seed uint64) func(Request) Fault {
	var mutex sync.Mutex
	random := rand.New(rand.NewPCG(seed, seed))
	justHit := map[Request]bool{}
	return func(request Request) Fault {
		mutex.Lock()
		defer mutex.Unlock()
		if justHit[request] = !justHit[request] && (request.Watch || random.IntN(3) == 0); !justHit[request] {
			return Fault{}
		}
		faults := []Fault{{Status: http.StatusTooManyRequests}, {Status: http.StatusInternalServerError}}
		if request.Watch {
			faults = append(faults, Fault{Status: http.StatusGone}, Fault{CutAfter: 50 * time.Millisecond})
		}
		if request.Write {
			faults = append(faults, Fault{Status: http.StatusInternalServerError, Stored: true})
		}
		if request.Method != http.MethodGet && request.Method != http.MethodPost {
			faults = append(faults, Fault{Status: http.StatusConflict})
		}
		return faults[random.IntN(len(faults))]
	}
}
