package document

import (
	"fmt"
)

// FreeName returns name with the lowest number that is not taken, and takes it.
func FreeName(name string, taken map[string]bool) string {
	for n := 2; ; n++ {
		if free := fmt.Sprintf("%s-%d", name, n); !taken[free] {
			taken[free] = true
			return free
		}
	}
}

// Place is a key of a map.
type Place struct {
	Map Map
	Key string
}

// References returns, for each name of a kind, the places under a top level that hold it, the entry's own included.
func (m Map) References(kind Kind) map[string][]Place {
	places := map[string][]Place{}
	add := func(in Map, key string) { places[in.Text(key)] = append(places[in.Text(key)], Place{in, key}) }
	for _, entry := range m.Entries(kind) {
		add(entry.Item, "name")
	}
	if kind == Context {
		add(m, "current-context")
	} else {
		for _, context := range m.Entries(Context) {
			add(context.Body, string(kind))
		}
	}
	return places
}
