//go:build linux

package host

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overShell returns a remote whose shell runs right here.
func overShell(t *testing.T) *remote {
	machine := &remote{name: "node", shell: shell{launch: launchBash}}
	t.Cleanup(machine.Close)
	return machine
}

func TestBothKindsOfHostTreatFilesAlike(t *testing.T) {
	for name, machine := range map[string]Host{"local": Local(), "remote": overShell(t)} {
		t.Run(name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			odd, link, fresh, huge := dir+`/-a b'"$(exit)[0]*`, dir+"/link", dir+"/new/file", dir+"/huge"
			require.NoError(t, os.WriteFile(odd, []byte("old\x00\xff"), 0o600))
			require.NoError(t, os.Chmod(odd, 0o640))
			require.NoError(t, os.Symlink(odd, link))
			require.NoError(t, os.WriteFile(huge, nil, 0o600))
			require.NoError(t, os.Truncate(huge, MaxFileSize+1))

			files, err := machine.Read(t.Context(), fresh, link, dir, huge)
			require.NoError(t, err)
			assert.Equal(t, Absent(fresh), files[0])
			assert.Equal(t, File{Path: link, Target: odd, Mode: 0o640, UID: os.Getuid(), GID: os.Getgid(), Data: []byte("old\x00\xff"), Modified: files[1].Modified}, files[1])
			assert.Equal(t, []error{errNotRegular, errTooLarge}, []error{files[2].Err, files[3].Err})

			require.Error(t, machine.Write(t.Context(), files[1].With(nil), Absent(huge+"/below-a-file").With(nil)))
			unchanged, _ := os.ReadFile(link)
			assert.Equal(t, "old\x00\xff", string(unchanged))

			require.NoError(t, machine.Write(t.Context(), files[0].With([]byte("a")), files[1].With([]byte("b")), Absent(huge)))
			files, err = machine.Read(t.Context(), fresh, link)
			require.NoError(t, err)
			assert.Equal(t, []any{"a", os.FileMode(0o600), "b", os.FileMode(0o640), odd},
				[]any{string(files[0].Data), files[0].Mode, string(files[1].Data), files[1].Mode, files[1].Target})
			paths, err := machine.List(t.Context(), dir, dir+"/missing")
			require.NoError(t, err)
			assert.ElementsMatch(t, []string{odd, link, dir + "/new"}, paths)
		})
	}
}

func TestAShellOutlivesFailedAndAbandonedCommands(t *testing.T) {
	machine := overShell(t)
	_, err := machine.Run(t.Context(), Command{Script: `echo why >&2; false; echo not reached >&2`})
	require.EqualError(t, err, "why")
	hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _ = machine.Run(hurried, Command{Script: `sleep 0.2; echo late`})

	output, err := machine.Run(t.Context(), Command{Script: `cat; printf '[%s]' "$@"`, Args: []string{"", "$(exit) *\n"}})
	require.NoError(t, err)
	assert.Equal(t, "[][$(exit) *\n]", output)
}

func guardIn(dir string) Guard {
	return Guard{While: dir + "/pending", Lock: dir + "/lock", Steps: []Command{
		{Script: `cp -- "$1/lock" "$1/holder"`, Args: []string{dir}}, {Script: `rm -- "$1"`, Args: []string{dir + "/pending"}},
	}}
}

// A connection that drops without a trace sends no end of input, only no more heartbeats.
func TestAGuardActsWhenTheRunFallsSilent(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/pending", nil, 0o600))
	process, err := launchBash(t.Context())
	require.NoError(t, err)
	defer process.finish()
	require.NoError(t, process.greet(t.Context(), serveScript+"\nserve 2\n"))
	machine := &shell{current: &session{process: process, turn: make(chan struct{}, 1)}}
	require.NoError(t, machine.Arm(t.Context(), guardIn(dir)))

	<-process.exited
	holder, _ := os.ReadFile(dir + "/holder")
	assert.Equal(t, GuardHolder, string(holder))
	assert.NoFileExists(t, dir+"/pending")
	assert.NoFileExists(t, dir+"/lock")
	_, err = machine.Run(t.Context(), Command{Script: "true"})
	assert.ErrorIs(t, err, ErrLost)
}

func TestAGuardLeavesAFinishedChangeAlone(t *testing.T) {
	dir, machine := t.TempDir(), overShell(t)
	require.NoError(t, machine.Arm(t.Context(), guardIn(dir)))
	exited := machine.current.process.exited
	machine.Close()
	<-exited
	assert.NoFileExists(t, dir+"/holder")
}

func TestOnlyPlainDestinationsReachSSH(t *testing.T) {
	for name, valid := range map[string]bool{
		"cp-1.example.com": true, "me@corp.example@10.0.0.1": true, "ssh://me@[2001:db8::1]:2222": true, "2001:db8::1": true,
		"": false, "-oProxyCommand=x": false, "a b": false, "a;b": false, "$(x)": false, "me@-x": false, "a\nb": false, "%h": false,
	} {
		_, err := SSH(name, "")
		assert.Equal(t, valid, err == nil, name)
	}
}
