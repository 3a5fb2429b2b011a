// Command image packs the program into an OCI archive, with no container engine and no base image. "make image" runs it.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"mcp_endpoint/gosrc/version"
)

var (
	program      = flag.String("program", "", "mcp-endpoint, built for Linux without cgo")
	architecture = flag.String("arch", "amd64", "what it was built for")
	authorities  = flag.String("authorities", "", "PEM file with the certificate authorities to trust")
	notices      = flag.String("notices", "", "the licences of what the program contains")
	output       = flag.String("o", "", "the archive to write")
)

func main() {
	flag.Parse()
	image, err := build()
	if err == nil {
		err = writeArchive(image)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func build() (v1.Image, error) {
	content, err := files()
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{OS: "linux", Architecture: *architecture, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		// Kubernetes can tell that a user is not root only by a number.
		User: "65532:65532", Entrypoint: []string{"/mcp-endpoint"}, Cmd: []string{"serve"}, Env: []string{"HOME=/tmp"},
		ExposedPorts: map[string]struct{}{"8765/tcp": {}}, Labels: map[string]string{"org.opencontainers.image.version": version.Number},
	}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// files returns the image's one layer. It has no times in it, so the same inputs give the same image.
func files() ([]byte, error) {
	var layer bytes.Buffer
	var failures error
	archive := tar.NewWriter(&layer)
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		failures = errors.Join(failures, err)
		return content
	}
	for _, entry := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil}, {"tmp/", 0o1777, nil},
		{"etc/passwd", 0o644, []byte("mcp:x:65532:65532::/tmp:/sbin/nologin\n")},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, read(*authorities)},
		{"third-party-notices.txt", 0o644, read(*notices)},
		{"mcp-endpoint", 0o755, read(*program)},
	} {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: entry.name, Mode: entry.mode, Size: int64(len(entry.content))}
		if strings.HasSuffix(entry.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		failures = errors.Join(failures, archive.WriteHeader(header))
		_, err := archive.Write(entry.content)
		failures = errors.Join(failures, err)
	}
	failures = errors.Join(failures, archive.Close())
	return layer.Bytes(), failures
}

func writeArchive(image v1.Image) error {
	dir, err := os.MkdirTemp("", "image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	err = store.AppendImage(image, layout.WithPlatform(v1.Platform{OS: "linux", Architecture: *architecture}), layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": version.Number, "io.containerd.image.name": "localhost/mcp-endpoint:" + version.Number,
	}))
	if err != nil {
		return err
	}
	file, err := os.Create(*output)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}
