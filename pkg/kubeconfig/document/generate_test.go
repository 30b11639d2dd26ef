package document_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const secret = "s3cr3t-9f2b"

// sample is a kubeconfig that can be written out with any server for its target cluster, and otherwise the same.
type sample struct {
	target string
	write  func(server string) []byte
}

// placeholder stands for the target's server until the text is complete.
const placeholder = "\x00"

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newSample mixes the layouts that people and programs write, with decoys that hold the same URL as the target.
func newSample(random *rand.Rand, decoy string) sample {
	count := 1 + random.IntN(4)
	target := random.IntN(count)
	asJSON := random.IntN(4) == 0
	var clusters []string
	for i := range count {
		server := decoy
		if i == target {
			server = placeholder
		}
		clusters = append(clusters, newCluster(random, asJSON, fmt.Sprint("é-", i), server, decoy))
	}
	var text string
	if asJSON {
		text = `{"users": [{"name": "ü😀", "user": {"token": "` + secret + `"}}],` + pick(random, "", "\n\t") +
			`"clusters": [` + strings.Join(clusters, pick(random, ",", ",\n")) + `], "server": "` + decoy + `"}`
	} else {
		sections := []string{
			"clusters:\n" + strings.Join(clusters, ""), "kind: Config\n", "# server: " + decoy + " " + secret + "\n", "unknown: {server: '" + decoy + "'}\n",
			"users:\n- name: u\n  user:\n    " + pick(random, "token: "+secret, "password: \"a, name: "+secret+"\"", "token: >-\n      "+secret, "exec: {args: [--key, "+secret+"]}") + "\n",
		}
		random.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
		text = pick(random, "", "---\n", "\n\n") + strings.Join(sections, pick(random, "", "\n"))
		text = strings.TrimSuffix(text, pick(random, "", "\n"))
	}
	text = strings.ReplaceAll(text, "\n", pick(random, "\n", "\r\n"))
	encoding := pick(random, unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM))
	return sample{fmt.Sprint("é-", target), func(server string) []byte {
		encoded, _ := encoding.NewEncoder().String(strings.Replace(text, placeholder, server, 1))
		return []byte(encoded)
	}}
}

func newCluster(random *rand.Rand, asJSON bool, name, server, decoy string) string {
	if asJSON {
		return fmt.Sprintf(`{"name": %q,%s"cluster":{"proxy-url": %q, "server"%s"%s"}}`, name, pick(random, "", "\n  "), decoy, pick(random, ":", " : "), server)
	}
	if random.IntN(4) == 0 {
		return fmt.Sprintf("- {name: %s, cluster: {server: %s}}\n", name, pick(random, `"`+server+`"`, `'`+server+`'`))
	}
	value := pick(random, server, `"`+server+`"`, `'`+server+`'`, "!!str "+server, "&anchor "+server, "\n      "+server, ">- # folded\n      "+server)
	if !strings.HasPrefix(value, ">") {
		value += pick(random, "", "  ", " # was "+decoy)
	}
	body := []string{"    " + pick(random, "server", `"server"`) + ": " + value + "\n", "    proxy-url: " + decoy + "\n"}
	random.Shuffle(len(body), func(i, j int) { body[i], body[j] = body[j], body[i] })
	return "- name: " + name + "\n  cluster:\n" + strings.Join(body, "")
}
