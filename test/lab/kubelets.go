package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

const (
	kubeletWorkers = 16
	retryPeriod    = 100 * time.Millisecond
	// downNodePeriod is how often a pod looks whether its node has come back.
	downNodePeriod = 500 * time.Millisecond
)

// kubelets stands in for the kubelet of every node: it reports pods' status, removes deleted pods and serves logs.
type kubelets struct {
	client   *kube.Client
	pods     *kube.View[*corev1.Pod]
	nodes    *kube.View[*corev1.Node]
	queue    workqueue.TypedDelayingInterface[cache.ObjectName]
	behavior atomic.Pointer[func(*corev1.Pod) Behavior]
	// lives maps a pod's UID to its *life.
	lives     sync.Map
	addresses atomic.Uint32
	logs      *httptest.Server
	cancel    context.CancelFunc
}

// life is what is known of one pod. The queue hands a pod to one worker at a time, so only log is shared.
type life struct {
	seen, deleted time.Time
	shown         *Behavior
	log           atomic.Pointer[string]
}

func startKubelets(boot context.Context, client *kube.Client) (*kubelets, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(boot))
	k := &kubelets{client: client, cancel: cancel, queue: workqueue.NewTypedDelayingQueue[cache.ObjectName]()}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	k.logs = httptest.NewUnstartedServer(routes)
	k.logs.Config.ErrorLog = log.New(io.Discard, "", 0)
	k.logs.StartTLS()

	watcher := kube.NewWatcher(ctx)
	k.nodes = kube.Watch(watcher, client.CoreV1().Nodes(), kube.Query[*corev1.Node]{})
	k.pods = kube.Watch(watcher, client.CoreV1().Pods(""), kube.Query[*corev1.Pod]{Changed: k.enqueue})
	for range kubeletWorkers {
		go k.work(ctx)
	}
	return k, watcher.Sync(boot)
}

func (k *kubelets) enqueue(pod *corev1.Pod) { k.queue.Add(cache.MetaObjectToName(pod)) }

func (k *kubelets) stop() {
	k.cancel()
	k.queue.ShutDown()
	k.logs.Close()
}

func (k *kubelets) port() int32 { return int32(k.logs.Listener.Addr().(*net.TCPAddr).Port) }

func (k *kubelets) lifeOf(uid types.UID) *life {
	known, _ := k.lives.LoadOrStore(uid, &life{})
	return known.(*life)
}

func (k *kubelets) serveLog(response http.ResponseWriter, request *http.Request) {
	pod, found := k.pods.Get(request.PathValue("namespace"), request.PathValue("pod"))
	if !found {
		http.NotFound(response, request)
		return
	}
	_, _ = io.WriteString(response, ptr.Deref(k.lifeOf(pod.UID).log.Load(), ""))
}

func (k *kubelets) work(ctx context.Context) {
	for {
		key, stopped := k.queue.Get()
		if stopped {
			return
		}
		if pod, found := k.pods.Get(key.Namespace, key.Name); found {
			again, err := k.advance(ctx, pod.DeepCopy())
			if err != nil && !apierrors.IsNotFound(err) {
				again = retryPeriod
			}
			if again > 0 {
				k.queue.AddAfter(key, again)
			}
		}
		k.queue.Done(key)
	}
}

// advance takes a pod's next step, and says when to look at it again.
func (k *kubelets) advance(ctx context.Context, pod *corev1.Pod) (again time.Duration, err error) {
	if pod.Spec.NodeName == "" {
		return 0, nil
	}
	node, found := k.nodes.Get("", pod.Spec.NodeName)
	if !found {
		return retryPeriod, nil // The node may be on its way.
	} else if !kube.NodeReady(node) {
		return downNodePeriod, nil
	}
	life := k.lifeOf(pod.UID)
	life.seen = cmp.Or(life.seen, time.Now())
	if pod.DeletionTimestamp != nil {
		life.deleted = cmp.Or(life.deleted, time.Now())
		if left := k.behaviorOf(pod, node).Shutdown - time.Since(life.deleted); left > 0 {
			return left, nil
		}
		return 0, k.remove(ctx, pod)
	}
	settled := life.shown != nil && (life.shown.Exits || life.shown.Waiting == "" && !life.shown.NeverReady)
	if settled && pod.Annotations[WaitingAnnotation] == "" {
		return 0, nil
	}

	behavior := k.behaviorOf(pod, node)
	life.log.Store(&behavior.Log)
	if behavior.Manual || life.shown != nil && *life.shown == behavior {
		return 0, nil
	}
	if left := behavior.Startup - time.Since(life.seen); left > 0 {
		return left, nil
	}
	if err := k.show(ctx, pod, node, behavior); err != nil {
		return 0, err
	}
	life.shown = &behavior
	return 0, nil
}

func (k *kubelets) show(ctx context.Context, pod *corev1.Pod, node *corev1.Node, behavior Behavior) error {
	behavior.applyTo(pod)
	k.giveAddresses(pod, node)
	if reason := cmp.Or(behavior.Warning, behavior.Waiting); reason != "" && reason != "ContainerCreating" {
		if _, err := k.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: behavior.Message, LastTimestamp: metav1.Now(), Count: 1,
		}, metav1.CreateOptions{}); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if _, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
		return err
	}
	return k.registerDriver(ctx, pod, kube.PodReady(pod))
}

func (k *kubelets) giveAddresses(pod *corev1.Pod, node *corev1.Node) {
	if pod.Status.PodIP != "" || pod.Status.Phase == corev1.PodPending {
		return
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			pod.Status.HostIP = cmp.Or(pod.Status.HostIP, address.Address)
		}
	}
	if pod.Status.PodIP = pod.Status.HostIP; !pod.Spec.HostNetwork {
		number := k.addresses.Add(1)
		pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", number/250%256, number%250+1)
	}
}

func (k *kubelets) remove(ctx context.Context, pod *corev1.Pod) error {
	if err := k.registerDriver(ctx, pod, false); err != nil {
		return err
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}
