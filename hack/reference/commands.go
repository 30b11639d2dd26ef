package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	// globalFlags stand once, under the plugin itself.
	globalFlags = regexp.MustCompile(`(?s)\nGlobal Flags:\n.*`)
)

// commandsPage is the help of a plugin and of each of its commands, as the built program prints it.
func commandsPage(program string) (string, error) {
	ask := func(args ...string) (string, error) {
		command := exec.Command(filepath.Join("bin", program), args...)
		command.Env = []string{"HOME=~"} // Keeps this machine's home out of the defaults.
		output, err := command.Output()
		if err != nil {
			return "", fmt.Errorf("%s: %w", command, err)
		}
		return string(output), nil
	}
	var page strings.Builder
	section := func(heading, text string) {
		fmt.Fprintf(&page, "%s\n\n```text\n%s\n```\n", heading, strings.TrimRight(text, "\n"))
	}

	var describe func(words ...string) error
	describe = func(words ...string) error {
		help, err := ask(slices.Concat(words, []string{"--help"})...)
		if err != nil {
			return err
		}
		heading := "\n## " + strings.Join(words, " ")
		if len(words) == 0 {
			heading = "# kubectl " + strings.TrimPrefix(program, "kubectl-")
		} else if !strings.Contains(help, "\nExamples:\n") {
			return fmt.Errorf("the help of %s %s has no example", program, strings.Join(words, " "))
		}
		section(heading, globalFlags.ReplaceAllString(help, ""))
		for _, child := range childrenIn(help) {
			if err := describe(slices.Concat(words, []string{child})...); err != nil {
				return err
			}
		}
		return nil
	}
	if err := describe(); err != nil {
		return "", err
	}
	options, err := ask("options")
	section("\n## Connection flags", options)
	return page.String(), err
}

func childrenIn(help string) (names []string) {
	list := commandList.FindStringSubmatch(help)
	if list == nil {
		return nil
	}
	for line := range strings.Lines(list[1]) {
		if name := strings.Fields(line)[0]; name != "help" && name != "options" {
			names = append(names, name)
		}
	}
	return names
}
