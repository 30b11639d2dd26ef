package facts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

var systems = []struct{ release, image, match string }{
	{"ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm", "Debian GNU/Linux 12 (bookworm)", "debian"},
	{"ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"", "Ubuntu 24.04.1 LTS", "debian"},
	{"ID=\"rhel\"\r\nVERSION_ID=\"9.4\"\r\n", "Red Hat Enterprise Linux 9.4 (Plow)", "redhat-9"},
	{"ID='rhel'\nVERSION_ID='8.10'", "Red Hat Enterprise Linux 8.10 (Ootpa)", "redhat"},
	{"ID=centos\nVERSION_ID=9", "CentOS Stream 9", "centos-9"},
	{"ID=rocky\nVERSION_ID=10.0", "Rocky Linux 10.0 (Red Quartz)", "redhat"},
	{"ID=almalinux\nVERSION_ID=9.4", "AlmaLinux 9.4 (Seafoam Ocelot)", "redhat"},
	{"$ cat /etc/os-release\n  ID=fedora # pasted\nVERSION_ID=41", "Fedora Linux 41 (Server Edition)", "fedora"},
	{"ID=\"amzn\"\nVERSION_ID=\"2\"", "Amazon Linux 2", "amazon"},
	{"ID=\"opensuse-leap\"\nVERSION_ID=\"15.6\"", "openSUSE Leap 15.6", "opensuse"},
	{"ID=talos\nVERSION_ID=v1.9.0", "Talos (v1.9.0)", "defaults"},
}

func TestAFileAndANodeGiveTheSameMatch(t *testing.T) {
	for _, system := range systems {
		parsed, err := ParseOSRelease(system.release)
		require.NoError(t, err, system.release)
		assert.Equal(t, system.match, parsed.wireGuard().Match, system.release)
		assert.Equal(t, parsed.wireGuard(), osOfNode(corev1.NodeSystemInfo{OSImage: system.image}).wireGuard(), system.image)
	}
}

func TestADerivativeFallsToItsFamily(t *testing.T) {
	parsed, err := ParseOSRelease("ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n")
	require.NoError(t, err)
	assert.Equal(t, &WireGuard{Packages: []string{"wireguard"}, Match: "debian"}, parsed.wireGuard())
}

func FuzzParseOSRelease(f *testing.F) {
	for _, system := range systems {
		f.Add(system.release)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := ParseOSRelease(text); err == nil {
			assert.NotEmpty(t, parsed.Distribution)
			assert.NotNil(t, parsed.wireGuard().Packages)
		}
	})
}
