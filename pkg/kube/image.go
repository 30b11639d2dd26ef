package kube

import "strings"

// Image is a container image's reference, taken apart. What the reference leaves out is "".
type Image struct{ Host, Path, Tag, Digest string }

// ParseImage takes a reference apart as container runtimes do.
func ParseImage(reference string) (image Image) {
	image.Path, image.Digest, _ = strings.Cut(reference, "@")
	if host, path, found := strings.Cut(image.Path, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		image.Host, image.Path = host, path
	}
	image.Path, image.Tag, _ = strings.Cut(image.Path, ":")
	return image
}
