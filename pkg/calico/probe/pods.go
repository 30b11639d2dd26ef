package probe

import (
	"context"
	_ "embed" // The probes' scripts.
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

// The values of RoleLabel.
const (
	RoleServer = "server"
	RoleClient = "client"
)

const (
	openPort   = 8080
	closedPort = 8081
	// patienceSeconds is how long a client repeats a test that fails.
	patienceSeconds = 10
)

var (
	//go:embed server.sh
	serverScript string
	//go:embed client.sh
	clientScript string
)

// Test is one thing for a client pod to try.
type Test string

func httpTest(kind string, address netip.Addr, port uint16) Test {
	return Test(kind + ",http://" + netip.AddrPortFrom(address, port).String())
}

// Reach passes if a server, or the Service in front of the servers, answers.
func Reach(address netip.Addr) Test { return httpTest("reach", address, openPort) }

// FullMTU passes if packets as large as the server's interface allows arrive from it.
func FullMTU(address netip.Addr) Test {
	if address.Is4() {
		return httpTest("full4", address, openPort)
	}
	return httpTest("full6", address, openPort)
}

// Denied passes if a server stays silent on the port that the policy leaves out.
func Denied(address netip.Addr) Test { return httpTest("denied", address, closedPort) }

// Resolve passes if the cluster's DNS gives this address for a name.
func Resolve(name string, address netip.Addr) Test {
	return Test("resolve," + name + "=" + address.String())
}

// Server is a running server pod.
type Server struct {
	Node      string
	Addresses []netip.Addr
}

// Serve starts a server pod on a node.
func (s *Session) Serve(ctx context.Context, node string) (Server, error) {
	pod := s.pod(RoleServer, node, serverScript, strconv.Itoa(openPort), strconv.Itoa(closedPort))
	pod, err := s.Start(ctx, pod, func(pod *corev1.Pod) (bool, error) {
		return kube.PodReady(pod) && len(pod.Status.PodIPs) > 0, failure(pod)
	})
	if err != nil {
		return Server{}, err
	}
	server := Server{Node: node}
	for _, ip := range pod.Status.PodIPs {
		address, err := netip.ParseAddr(ip.IP)
		if err != nil {
			return Server{}, err
		}
		server.Addresses = append(server.Addresses, address)
	}
	return server, nil
}

// Try runs tests in a new pod on a node, and returns which of them passed.
func (s *Session) Try(ctx context.Context, node string, tests []Test) (map[Test]bool, error) {
	args := make([]string, len(tests))
	for i, test := range tests {
		args[i] = string(test)
	}
	pod, err := s.Start(ctx, s.pod(RoleClient, node, clientScript, args...), func(pod *corev1.Pod) (bool, error) {
		_, finished := oneshot.Result(pod)
		return finished, failure(pod)
	})
	if err != nil {
		return nil, err
	}
	message, _ := oneshot.Result(pod)
	passed, err := parseResults(message, tests)
	if err != nil {
		return nil, &PodError{Node: node, Reason: err.Error(), Evidence: s.client.PodEvidence(ctx, pod)}
	}
	return passed, s.Remove(ctx, pod)
}

func parseResults(message string, tests []Test) (map[Test]bool, error) {
	lines := strings.Split(message, "\n")
	passed := make(map[Test]bool, len(tests))
	for position, test := range tests {
		passed[test] = slices.Contains(lines, fmt.Sprintf("%d ok", position))
		if !passed[test] && !slices.Contains(lines, fmt.Sprintf("%d no", position)) {
			return nil, fmt.Errorf("it left no result for the test %s; its image must have BusyBox", test)
		}
	}
	return passed, nil
}

func failure(pod *corev1.Pod) error {
	if trouble := kube.PodTrouble(pod); trouble.Hopeless {
		return errors.New(trouble.Reason)
	}
	return nil
}

// pod meets the restricted Pod Security level, and bypasses the scheduler so as to run on a cordoned node too.
func (s *Session) pod(role, node, script string, args ...string) *corev1.Pod {
	security := oneshot.Unprivileged()
	security.ReadOnlyRootFilesystem = ptr.To(true)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{RoleLabel: role}},
		Spec: corev1.PodSpec{
			NodeName:    node,
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Volumes:     []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:    "probe",
				Image:   s.options.Image.Over(DefaultImage),
				Command: []string{"sh", "-c", oneshot.Literal(script), role},
				Args:    args,
				Env: []corev1.EnvVar{
					{Name: "RESULTS", Value: corev1.TerminationMessagePathDefault}, {Name: "PATIENCE", Value: strconv.Itoa(patienceSeconds)},
				},
				VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
				Resources: corev1.ResourceRequirements{
					// With no request, the kubelet admits the pod on a node that is booked up.
					Requests: corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}},
					Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")},
				},
				SecurityContext: security,
			}},
		},
	}
}
