package boot

import (
	"io"
	"net"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// forward passes connections to the API port of one address on to another, for as long as this process lives.
func forward(fromIP, toIP string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(fromIP, kubeadm.APIPort))
	if err != nil {
		return err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, net.JoinHostPort(toIP, kubeadm.APIPort))
		}
	}()
	return nil
}

func relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
