package host

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

var (
	//go:embed scripts/read.sh
	readScript string
	//go:embed scripts/write.sh
	writeScript string
)

func (r *remote) Identify(ctx context.Context) (Identity, error) {
	output, err := r.Run(ctx, Command{Script: `uname -n; ip -o address 2>/dev/null || hostname -I || true`})
	hostname, rest, _ := strings.Cut(output, "\n")
	identity := Identity{Hostname: hostname}
	previous := ""
	for word := range strings.FieldsSeq(rest) {
		text, _, _ := strings.Cut(word, "/")
		if address, err := netip.ParseAddr(text); err == nil && previous != "brd" && previous != "peer" {
			identity.Addresses = append(identity.Addresses, address)
		}
		previous = word
	}
	return identity, err
}

func (r *remote) List(ctx context.Context, dirs ...string) ([]string, error) {
	const script = `shopt -s nullglob dotglob; for dir; do for path in "$dir"/*; do printf '%s\n' "$path"; done; done`
	output, err := r.Run(ctx, Command{Script: script, Args: dirs})
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

func (r *remote) Read(ctx context.Context, paths ...string) ([]File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	output, err := r.Run(ctx, Command{Script: readScript, Args: append([]string{strconv.Itoa(MaxFileSize)}, paths...)})
	if err != nil {
		return nil, err
	}
	lines := strings.Split(output, "\n")
	if len(lines) != 3*len(paths)+1 {
		return nil, errors.New("the node's answer about its files does not add up: does a file's name hold a line break?")
	}
	files := make([]File, len(paths))
	for i, path := range paths {
		if files[i], err = parseFile(path, lines[3*i], lines[3*i+1], lines[3*i+2]); err != nil {
			return nil, fmt.Errorf("the node's answer about its files is garbled: %w", err)
		}
	}
	return files, nil
}

func parseFile(path, target, state, content string) (File, error) {
	file := Absent(path)
	file.Target, file.Missing = target, state == "missing"
	file.Err = map[string]error{"irregular": errNotRegular, "denied": fs.ErrPermission, "large": errTooLarge}[state]
	if file.Missing || file.Err != nil {
		return file, nil
	}
	var size, modified int64
	if _, err := fmt.Sscanf(state, "%d %o %d %d %d", &size, &file.Mode, &file.UID, &file.GID, &modified); err != nil {
		return file, err
	}
	file.Mode, file.Modified = file.Mode.Perm(), time.Unix(modified, 0)
	data, err := base64.StdEncoding.DecodeString(content)
	return file.With(data), err
}

func (r *remote) Write(ctx context.Context, files ...File) error {
	_, err := r.Run(ctx, WriteCommand(files...))
	return err
}

// WriteCommand is Write as a Command, for a Guard.
func WriteCommand(files ...File) Command {
	var args []string
	for _, file := range files {
		kind, owner, content := "file", "", base64.StdEncoding.EncodeToString(file.Data)
		if file.Missing {
			kind = "remove"
		} else if file.Link != "" {
			kind, content = "link", file.Link
		}
		if file.UID >= 0 {
			owner = fmt.Sprintf("%d:%d", file.UID, file.GID)
		}
		args = append(args, kind, file.Target, fmt.Sprintf("%o", file.Mode), owner, content, StagedPath(file.Target))
	}
	return Command{Script: writeScript, Args: args}
}
