package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// These are the only texts that a login shell ever parses. Names and paths follow on standard input.
const (
	becomeRoot = `bash -c 'if [ "$(id -u)" = 0 ]; then exec bash -s; else exec sudo -n bash -s; fi'`
	// relay stands in for "ssh -W", which hardened servers forbid, and which hides why a connection failed.
	// It ends with either direction. A bash before 4.3 has no "wait -n", and ends only with the client's.
	relay = `bash -c 'read -r host; read -r port; exec 3<>"/dev/tcp/$host/$port" || exit; printf "\0ready\0"; ` +
		`exec 2>/dev/null; cat <&3 & cat <&0 >&3 & wait -n; [ $? = 2 ] && wait $! ; kill $(jobs -p)'`
)

// destination excludes options, and whatever a shell would expand in a ProxyCommand.
var destination = regexp.MustCompile(`^(ssh://)?(\w[\w.@-]*@)?[\w:\[][\w.:\[\]-]*$`)

// SSH returns the machine that "ssh name" reaches, as root or through sudo. configFile, if set, replaces ~/.ssh/config.
func SSH(name, configFile string) (Host, error) {
	if !destination.MatchString(name) {
		return nil, fmt.Errorf("%q is not an ssh destination: use HOST, USER@HOST or ssh://USER@HOST:PORT", name)
	}
	machine := &remote{name: name, options: []string{
		"-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=10",
	}}
	if configFile != "" {
		machine.options = append(machine.options, "-F", configFile)
	}
	machine.launch = machine.login
	return machine, nil
}

type remote struct {
	shell
	name    string
	options []string
	// socketDir holds the socket through which relays share the shell's login.
	socketDir string
	locked    bool
}

func (r *remote) Name() string { return r.name }

func (r *remote) ssh(master, script string) (*process, error) {
	args := slices.Clone(r.options)
	if r.socketDir != "" {
		args = append(args, "-S", filepath.Join(r.socketDir, "s"), "-o", "ControlMaster="+master, "-o", "ControlPersist=no")
	}
	return start(exec.Command("ssh", append(args, "--", r.name, script)...), true)
}

func (r *remote) login(ctx context.Context) (*process, error) {
	if canMultiplex && r.socketDir == "" && !r.userMultiplexes(ctx) {
		// A socket's path has room for about 100 bytes, which $TMPDIR may use up. Without the folder, each relay logs in.
		r.socketDir, _ = os.MkdirTemp("/tmp", "kubestead-ssh-")
	}
	return r.ssh("yes", becomeRoot)
}

// userMultiplexes reports whether the user has a master of their own, which may have passed a second factor.
func (r *remote) userMultiplexes(ctx context.Context) bool {
	settings, _ := exec.CommandContext(ctx, "ssh", slices.Concat(r.options, []string{"-G", "--", r.name})...).Output()
	return strings.Contains(string(settings), "\ncontrolpath ")
}

func (r *remote) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if _, err := r.connect(ctx); err != nil {
		return nil, err
	}
	tunnel, err := r.ssh("no", relay)
	if err != nil {
		return nil, err
	}
	if err := tunnel.greet(ctx, host+"\n"+port+"\n"); err != nil {
		if ctx.Err() == nil {
			// bash says "bash: line 1: connect: Connection refused", then repeats itself.
			first, _, _ := strings.Cut(err.Error(), "; bash: ")
			err = errors.New(bashPrefix.ReplaceAllString(first, ""))
		}
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return tunnel, nil
}

var bashPrefix = regexp.MustCompile(`^.*bash: (line \d+: )?`)

func (r *remote) TryLock(ctx context.Context, path, holder string) (locked bool, other string, err error) {
	if r.locked {
		return true, "", nil
	}
	answer, err := r.call(ctx, []string{"lock", path, holder})
	other, held := strings.CutPrefix(answer, "held ")
	r.locked = err == nil && !held
	return r.locked, other, err
}

func (r *remote) Close() {
	r.close()
	_ = os.RemoveAll(r.socketDir)
	r.socketDir, r.locked = "", false
}
