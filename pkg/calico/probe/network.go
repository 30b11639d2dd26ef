package probe

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Admit creates the policy that lets the Session's pods reach each other on one port, and denies them the other.
// It also lifts a default deny for them, which would otherwise look like a broken network.
func (s *Session) Admit(ctx context.Context) error {
	ours := metav1.LabelSelector{MatchLabels: s.labels}
	err := kube.Create(ctx, s.client.NetworkingV1().NetworkPolicies(s.Namespace).Create, &networkingv1.NetworkPolicy{
		ObjectMeta: s.meta(),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: ours,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			// Any source, because kube-proxy may masquerade what goes through the Service.
			Ingress: []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{{Port: ptr.To(intstr.FromInt32(openPort))}}}},
			Egress:  []networkingv1.NetworkPolicyEgressRule{{}},
		},
	})
	if err != nil {
		return fmt.Errorf("cannot create the probes' NetworkPolicy: %w", err)
	}
	return nil
}

// Service is a Service in front of a Session's servers.
type Service struct {
	Name string
	// Addresses start with the one of the cluster's primary family.
	Addresses []netip.Addr
}

// Expose creates the Session's Service.
func (s *Session) Expose(ctx context.Context) (Service, error) {
	services := s.client.CoreV1().Services(s.Namespace)
	service := &corev1.Service{ObjectMeta: s.meta(), Spec: corev1.ServiceSpec{
		Selector:       labels.Merge(s.labels, labels.Set{RoleLabel: RoleServer}),
		Ports:          []corev1.ServicePort{{Port: openPort}},
		IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyPreferDualStack),
	}}
	err := kube.Create(ctx, services.Create, service)
	if err == nil {
		service, err = services.Get(ctx, service.Name, metav1.GetOptions{})
	}
	if err != nil {
		return Service{}, fmt.Errorf("cannot create the probes' Service: %w", err)
	}
	exposed := Service{Name: service.Name}
	for _, ip := range service.Spec.ClusterIPs {
		address, err := netip.ParseAddr(ip)
		if err != nil {
			return Service{}, err
		}
		exposed.Addresses = append(exposed.Addresses, address)
	}
	return exposed, nil
}
