package main

import (
	"context"
	"fmt"

	"github.com/kubestead/kubestead/test/lab"
)

// No Ceph runs here, so there is nothing for the preflight to reach.
const installCephFS = "cephfs install --fs-name shared --ceph-conf ceph.conf --keyring ceph.client.kubernetes.keyring --skip-preflight"

const exitFindings = 3

func demo(ctx context.Context, bench *workbench) error {
	if err := installCalico(ctx, bench); err != nil {
		return err
	}
	for _, next := range []step{
		{title: "Calico: restart it node by node", command: "calico roll --all --max-unavailable 2 --yes"},
		{command: "calico status"},
		{title: "CephFS: install the driver from a Ceph admin's files, twice", command: installCephFS},
		{command: installCephFS},
		{title: "Kubeconfig: the API server has moved", command: "kubeconfig-fix check --kubeconfig stale.conf", status: exitFindings},
		{command: "kubeconfig-fix endpoint " + bench.cluster.URL + " --kubeconfig stale.conf"},
		{command: "get nodes --kubeconfig stale.conf"},
	} {
		if err := bench.kubectl(ctx, next); err != nil {
			return err
		}
	}
	fmt.Println("\nThe nodes above were simulated. `make lab` leaves such a cluster running.")
	return nil
}

func installCalico(ctx context.Context, bench *workbench) error {
	if err := bench.kubectl(ctx, step{title: "Calico: install it", command: "calico install"}); err != nil {
		return err
	}
	return bench.cluster.AddIPPool(ctx, lab.PodCIDR)
}
