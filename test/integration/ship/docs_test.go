package ship

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
)

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestTheDocumentedRolesSuffice(t *testing.T) {
	cluster, admin := newAdmin(t)
	admin.Run("kubectl-calico", "install", "--set", "typha.enabled=true").OK()
	admin.Run("kubectl-cephfs", installCephFS(admin)...).OK()
	page := blackbox.ReadFile(t, filepath.Join(blackbox.Root(), "docs", "rbac.md"))
	cluster.Apply(t, strings.Join(codeBlocks(page, "yaml"), "---\n"))

	onCall := func(program string, args ...string) blackbox.Result {
		return admin.Run(program, append(args, "--as", "someone", "--as-group", "on-call")...)
	}
	bind := func(block int, verb, resource string) {
		cluster.Kubectl(t, strings.Fields(codeBlocks(page, "sh")[block])[1:]...)
		cluster.Eventually(t, "the binding is in force", func() bool { return onCall("kubectl", "auth", "can-i", verb, resource, "-n", "kube-system").Code == 0 })
	}
	bind(0, "list", "pods")
	for _, command := range []string{"calico status", "calico ipam", "calico facts --node node-1", "calico ctl-config --dry-run", "cephfs status"} {
		words := strings.Fields(command + " -o json")
		asAdmin, result := admin.Run("kubectl-"+words[0], words[1:]...), onCall("kubectl-"+words[0], words[1:]...)
		require.NotContains(t, result.Exits(asAdmin.Code).Output(), "forbidden", command)
		require.NotContains(t, result.Output(), "not-checked", command)
		require.NotEmpty(t, result.Stdout, result.String())
	}
	onCall("kubectl-calico", "roll", "--node", "node-1").Exits(1, "lacks rights", "delete pods")
	bind(1, "delete", "pods")
	onCall("kubectl-calico", "roll", "--all", "--yes").OK()
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func docPages() []string {
	top, _ := filepath.Glob(filepath.Join(blackbox.Root(), "*.md"))
	docs, _ := filepath.Glob(filepath.Join(blackbox.Root(), "docs", "*.md"))
	return append(top, docs...)
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range docPages() {
		for _, match := range link.FindAllStringSubmatch(blackbox.ReadFile(t, page), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !hasAnchor(blackbox.ReadFile(t, target), match[2]) {
				t.Errorf("%s: %s leads nowhere", page, match[0][1:])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

var (
	commandLine = regexp.MustCompile("kubectl (calico|cephfs|kubeconfig-fix|helm-setup) ([a-z][a-z-]*)([^`|#&;\n]*)")
	longFlag    = regexp.MustCompile(` --[a-z0-9-]+`)
)

// The reference is checked against the built programs, and here every other page against the reference.
func TestCommandsInTheDocsExist(t *testing.T) {
	for _, page := range docPages() {
		for _, match := range commandLine.FindAllStringSubmatch(blackbox.ReadFile(t, page), -1) {
			reference := blackbox.ReadFile(t, filepath.Join(blackbox.Root(), "docs", "reference", "kubectl-"+match[1]+".md"))
			sections := strings.Split(reference, "\n## ")
			own := slices.IndexFunc(sections, func(section string) bool { return strings.HasPrefix(section, match[2]+"\n") })
			if own < 0 {
				// calicoctl's verbs are named as what the plugin does not have.
				assert.Contains(t, []string{"get", "options"}, match[2], "%s: %s", page, match[0])
				continue
			}
			known := sections[0] + sections[own] + sections[len(sections)-1]
			for _, flag := range longFlag.FindAllString(match[3], -1) {
				assert.True(t, strings.Contains(known, flag+" "), "%s: no flag%s in %s", page, flag, match[0])
			}
		}
	}
}
