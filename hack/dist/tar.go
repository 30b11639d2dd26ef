package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"time"
)

type file struct {
	name    string
	mode    os.FileMode
	content []byte
}

// fixedTime makes the same files give the same archive.
var fixedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func writeTarGz(path string, files []file) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	zipper := gzip.NewWriter(out)
	writer := tar.NewWriter(zipper)
	defer func() { err = errors.Join(err, writer.Close(), zipper.Close(), out.Close()) }()
	for _, entry := range files {
		if err := writer.WriteHeader(&tar.Header{Name: entry.name, Mode: int64(entry.mode), Size: int64(len(entry.content)), ModTime: fixedTime}); err != nil {
			return err
		}
		if _, err := writer.Write(entry.content); err != nil {
			return err
		}
	}
	return nil
}
