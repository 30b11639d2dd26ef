package roll

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// JournalLabel marks the ConfigMap of an unfinished roll.
const JournalLabel = "kubestead.io/calico-roll"

const (
	journalVersion = 1
	journalKey     = "roll.json"
	// journalLifetime keeps a roll that was abandoned long ago from making a new one skip nodes.
	journalLifetime = 24 * time.Hour
)

// record is a journal's content. A node is finished once its pod differs from the recorded one, so progress needs no write.
type record struct {
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	// Settings is a hash of the template's revision and of the ConfigMaps that the pods read.
	Settings string `json:"settings"`
	// Pods holds, by node, the pod that the roll is to replace.
	Pods map[string]types.UID `json:"pods"`
	// Failed holds the replacements whose failure stopped the roll.
	Failed []types.UID `json:"failed,omitempty"`
}

// journal is the ConfigMap through which the same command resumes a roll. Each selection of nodes has its own.
type journal struct {
	configMaps coreclient.ConfigMapInterface
	meta       metav1.ObjectMeta
	record     record
	// stored says whether the ConfigMap exists, and resumed whether the record came from it.
	stored, resumed bool
}

func newJournal(client *kube.Client, fleet *fleet, options Options, picked []*corev1.Node) *journal {
	var selection []string
	if len(options.Selection.Nodes) > 0 {
		for _, node := range picked {
			selection = append(selection, node.Name)
		}
		slices.Sort(selection)
	} else if options.Selection.Labels != nil {
		selection = []string{"labels", options.Selection.Labels.String()}
	}
	daemonSet := fleet.install.DaemonSet
	return &journal{
		configMaps: client.CoreV1().ConfigMaps(daemonSet.Namespace),
		meta: metav1.ObjectMeta{
			Name:            "calico-roll-" + digest(selection, options.Outdated),
			Labels:          map[string]string{JournalLabel: "journal"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: daemonSet.Name, UID: daemonSet.UID}},
		},
		record: record{Version: journalVersion, Started: time.Now().UTC().Truncate(time.Second), Settings: digest(fleet.revision, fleet.install.ConfigMaps)},
	}
}

func digest(values ...any) string {
	data, _ := json.Marshal(values)
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}

// load takes over the record of an unfinished run, if its finished nodes still count as finished.
func (j *journal) load(ctx context.Context, options Options) error {
	configMap, err := j.configMaps.Get(ctx, j.meta.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot look for an unfinished roll: %w", err)
	}
	if j.stored = true; options.StartOver {
		return nil
	}
	earlier, err := parseRecord(configMap.Data[journalKey])
	switch {
	case err != nil:
		return fmt.Errorf("cannot resume from ConfigMap %s/%s: %w. To roll every selected node again, pass --start-over", configMap.Namespace, configMap.Name, err)
	case earlier.Settings != j.record.Settings:
		options.Progress.Infof("Calico's settings have changed since the unfinished roll of %s, so this is a new roll", earlier.Started.Format(time.RFC3339))
	case !Resumable(earlier.Started):
		options.Progress.Infof("The unfinished roll of %s is more than a day old, so this is a new roll", earlier.Started.Format(time.RFC3339))
	default:
		j.record, j.resumed = earlier, true
	}
	return nil
}

// Resumable reports whether a roll that began at that time is recent enough to be carried on.
func Resumable(started time.Time) bool { return time.Since(started) < journalLifetime }

func parseRecord(text string) (record, error) {
	var parsed record
	err := json.Unmarshal([]byte(text), &parsed)
	if parsed.Version > journalVersion {
		return record{}, fmt.Errorf("a newer kubectl-calico wrote it (format %d), so upgrade this one", parsed.Version)
	} else if err != nil {
		return record{}, fmt.Errorf("it is damaged: %w", err)
	}
	return parsed, nil
}

// begin records the pods that a plan is about to replace.
func (j *journal) begin(ctx context.Context, plan *Plan) error {
	if j.record.Pods == nil {
		j.record.Pods = make(map[string]types.UID, len(plan.Steps))
	}
	for _, step := range plan.Steps {
		j.record.Pods[step.Node] = step.old
	}
	return j.save(ctx)
}

func (j *journal) save(ctx context.Context) error {
	data, err := json.Marshal(j.record)
	if err != nil {
		return err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: j.meta, Data: map[string]string{journalKey: string(data)}}
	err = kube.Retry(ctx, func() (err error) {
		if _, err = j.configMaps.Create(ctx, configMap, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			_, err = j.configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot record the roll in ConfigMap %s: %w", j.meta.Name, err)
	}
	j.stored = true
	return nil
}

// finish removes the journal, so that the same command starts a new roll.
func (j *journal) finish(ctx context.Context) error {
	if !j.stored {
		return nil
	}
	if err := kube.Delete(ctx, j.configMaps.Delete, &j.meta); err != nil {
		return fmt.Errorf("every node is done, but ConfigMap %s, which records the roll, could not be removed; the same command will do that: %w", j.meta.Name, err)
	}
	return nil
}
