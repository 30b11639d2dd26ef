package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/kube"
)

// completionTimeout keeps the shell from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second

// addCompletion gives a plugin its completion command, and completes flags by their name wherever they stand.
// A completion that a command has registered itself stays.
func (a *App) addCompletion(root *cobra.Command) {
	root.AddCommand(a.newCompletionCommand(root.Name()))
	byFlag := map[string]cobra.CompletionFunc{
		"context":   a.completeContexts,
		"namespace": a.CompleteNamespaces(),
		"node":      a.Complete(coreObjects("nodes")),
		"pvc":       a.Complete(coreObjects("persistentvolumeclaims")),
	}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.ValidArgsFunction == nil && command.ValidArgs == nil {
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		register := func(flag *pflag.Flag) {
			complete := byFlag[flag.Name]
			if words, ok := flag.Value.(*choice); ok {
				complete = cobra.FixedCompletions(words.allowed, cobra.ShellCompDirectiveNoFileComp)
			}
			if complete != nil {
				_ = command.RegisterFlagCompletionFunc(flag.Name, complete)
			}
		}
		command.Flags().VisitAll(register)
		command.PersistentFlags().VisitAll(register)
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(root)
}

// Complete completes a word with names from the cluster that the flags typed so far select.
func (a *App) Complete(names func(context.Context, *kube.Client) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		client, err := a.Connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Root().Context(), completionTimeout)
		defer cancel()
		// An error in the middle of a half-typed line helps nobody; running the command reports it.
		found, _ := names(ctx, client)
		return matching(found, typed)
	}
}

// CompleteNamespaces completes the cluster's namespaces.
func (a *App) CompleteNamespaces() cobra.CompletionFunc { return a.Complete(coreObjects("namespaces")) }

func (a *App) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.Flags.ToRawKubeConfigLoader().RawConfig()
	return matching(slices.Sorted(maps.Keys(config.Contexts)), typed)
}

// coreObjects lists a resource as NAME, or as NAMESPACE/NAME if it has namespaces.
func coreObjects(resource string) func(context.Context, *kube.Client) ([]string, error) {
	return func(ctx context.Context, client *kube.Client) ([]string, error) {
		source := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource))
		objects, err := kube.List(ctx, source, kube.Query[*metav1.PartialObjectMetadata]{})
		names := make([]string, len(objects))
		for i, object := range objects {
			names[i] = cache.MetaObjectToName(object).String()
		}
		return names, err
	}
}

// matching returns the names that continue the last item of a comma-separated word.
func matching(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	chosen := strings.Split(earlier, ",")
	var words []string
	for _, name := range names {
		if strings.HasPrefix(earlier+name, typed) && !slices.Contains(chosen, name) {
			words = append(words, earlier+name)
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
