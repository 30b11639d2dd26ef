package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// usualName is in every serving certificate that kubeadm makes.
const usualName = "kubernetes"

var errLacksName = errors.New("name the control planes with --ssh, --all-nodes or --kube-dir, and pass --reissue-cert to add the name")

func (m *move) routeTo(site *Site) access.Route {
	route := site.route()
	route.Server, route.RunPlugins = m.URL.String(), m.RunPlugins
	return route
}

// probe tries the new endpoint with a file's own CA and credential, from the machine that has the file.
func (m *move) probe(ctx context.Context, site *Site, current access.Context, anonymous bool) (report.Findings, error) {
	if m.NoProbe {
		return nil, nil
	}
	route := m.routeTo(site)
	route.Anonymous = anonymous
	outcome, err := m.try(ctx, site, current, route)
	if outcome.State == access.WrongName && m.reissuing {
		m.mutex.Lock()
		m.unverified[site] = append(m.unverified[site], current)
		m.mutex.Unlock()
		route.ServerName = usualName
		outcome, err = m.try(ctx, site, current, route)
	}
	path := current.Cluster.File.Path
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case outcome.State == access.WrongName:
		return nil, fmt.Errorf("%s: %s %s. Use one of those, or %w", path, m.URL, outcome.Cause, errLacksName)
	case !outcome.Good():
		return nil, fmt.Errorf("%s: %s %s. Nothing was changed; --no-probe skips this test", path, m.URL, outcome.Cause)
	case outcome.State == access.OK || anonymous:
		return nil, nil
	}
	why := "it has none, or only a plugin, which --exec would run"
	if problem := current.CredentialProblem(); problem != nil {
		why = problem.Error()
	}
	return report.Findings{site.finding(report.Warning, "credential-untried", path, "the new endpoint answers, but the credential was not tried: "+why, "")}, nil
}

func (m *move) try(ctx context.Context, site *Site, current access.Context, route access.Route) (access.Outcome, error) {
	client, err := current.Connect(route)
	if err != nil {
		return access.Outcome{}, err
	}
	defer client.Close()
	start := time.Now()
	outcome := client.ProbeReady(ctx, m.ProbeTimeout)
	if outcome.State == access.OK {
		err = m.checkSameCluster(ctx, site, current, client, time.Since(start))
	}
	return outcome, err
}

// checkSameCluster catches two clusters with one CA, if the old endpoint still answers and the credential may ask.
func (m *move) checkSameCluster(ctx context.Context, site *Site, current access.Context, atNew *access.Client, roundTrips time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, m.ProbeTimeout)
	defer cancel()
	newUID, _ := atNew.Namespace(ctx)
	if newUID == "" {
		return nil
	}
	// The old endpoint is often gone without a trace, so connecting to it may take only a little longer than the whole probe did.
	const leastPatience = 50 * time.Millisecond
	route := site.route()
	route.RunPlugins = m.RunPlugins
	config, _, err := current.Config(route)
	if err != nil {
		return nil
	}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, max(leastPatience, 2*roundTrips))
		defer cancel()
		return site.machine.Dial(ctx, network, address)
	}
	atOld, err := access.NewClient(config, true)
	if err != nil {
		return nil
	}
	defer atOld.Close()
	if oldUID, _ := atOld.Namespace(ctx); oldUID != "" && oldUID != newUID {
		return fmt.Errorf("%s is another cluster than %s: it accepts the same credential, but its kube-system has another UID. "+
			"Nothing was changed; --no-probe skips this test", m.URL, document.Printable(current.Server()))
	}
	return nil
}
