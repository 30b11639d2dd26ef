package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The auth providers that kubectl knows.
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const checkAdvice = "`kubectl kubeconfig-fix check` names the file, the line and the cause"

// tuning holds the client flags that Helm passes on to its plugins.
type tuning struct {
	qps   float32
	burst int
	debug bool
}

func (t *tuning) addFlags(flags *pflag.FlagSet) {
	flags.Float32Var(&t.qps, "qps", 0, "Most requests a second; 0 leaves the pace to the server")
	flags.IntVar(&t.burst, "burst-limit", 100, "Most requests in a burst, with --qps")
	flags.BoolVar(&t.debug, "debug", false, "Log each request's method, path, status and time; never headers or bodies")
}

// Connect returns a client for the cluster that the flags select. It sends no request.
func (a *App) Connect() (*kube.Client, error) {
	raw, err := a.Flags.ToRawKubeConfigLoader().RawConfig()
	if unreadable := new(fs.PathError); errors.As(err, &unreadable) {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", unreadable)
	} else if err != nil {
		// client-go's own message can quote private keys and tokens.
		return nil, errors.New("the kubeconfig cannot be loaded; " + checkAdvice)
	}
	config, err := a.Flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, checkAdvice)
	}
	contextName := cmp.Or(*a.Flags.Context, raw.CurrentContext)
	if *a.Flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		// Left alone, client-go would try whatever listens on localhost:8080.
		context := raw.Contexts[contextName]
		if context == nil || raw.Clusters[context.Cluster] == nil || raw.Clusters[context.Cluster].Server == "" {
			return nil, errors.New("no cluster is selected: set KUBECONFIG, or pass --kubeconfig or --context")
		}
	}
	config.QPS, config.Burst = a.tuning.qps, a.tuning.burst
	config.UserAgent = "kubestead"
	if a.tuning.debug {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &requestLog{next, a.Progress} })
	}
	return kube.NewClient(config, contextName)
}

type requestLog struct {
	next     http.RoundTripper
	progress report.Progress
}

func (l *requestLog) RoundTrip(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := l.next.RoundTrip(request)
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = response.Status
	}
	l.progress.Infof("debug: %s %s: %s in %s", request.Method, request.URL.RequestURI(), outcome, time.Since(start).Round(time.Millisecond))
	return response, err
}
