package program

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"mcp_endpoint/gosrc/dev/harness"
)

const (
	guidePage = "docs/managed.md"
	imageUser = 65532
)

// unpackImage runs "make image", and returns a directory with the image's files.
func unpackImage(t *testing.T, authorities string) (root string, config v1.Config) {
	dir, root := t.TempDir(), t.TempDir()
	harness.MustRun(t, exec.Command("make", "-C", harness.Installation.SourceDir, "image", "IMAGE="+dir+"/image.tar", "CA_BUNDLE="+authorities))
	harness.MustRun(t, exec.Command("tar", "-C", dir, "-xf", dir+"/image.tar"))
	index, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	require.NoError(t, validate.Index(index))
	listed, err := index.IndexManifest()
	require.NoError(t, err)
	image, err := index.Image(listed.Manifests[0].Digest)
	require.NoError(t, err)
	file, err := image.ConfigFile()
	require.NoError(t, err)
	untar := exec.Command("tar", "-C", root, "-xpf", "-")
	untar.Stdin = mutate.Extract(image)
	harness.MustRun(t, untar)
	require.NoError(t, os.Chmod(root, 0o755))
	return root, file.Config
}

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Env       []struct{ Name, Value string }
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

func containerOf(t *testing.T, manifest string) container {
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &deployment))
	return deployment.Spec.Template.Spec.Containers[0]
}

// TestTheImageServesAsTheGuideSays takes the guide's steps, with only the addresses replaced.
func TestTheImageServesAsTheGuideSays(t *testing.T) {
	t.Parallel()
	db, dsn, authority := bootRemote(t)
	provider, key := harness.StartProvider(t)
	db.Admin(`CREATE ROLE keeper LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO keeper;
		SET ROLE keeper; CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 7 AS total`)
	db.Runs("keeper", 0, "install", "--dsn", dsn+" sslmode=verify-full sslrootcert="+authority)
	password := db.Value("SET ROLE keeper;" + harness.DocExample(t, guidePage, "create_agent"))

	root, config := unpackImage(t, authority)
	assert.Equal(t, fmt.Sprintf("%d:%[1]d", imageUser), config.User)
	assert.FileExists(t, root+"/third-party-notices.txt")
	require.NoError(t, os.Mkdir(root+"/secret", 0o755))
	require.NoError(t, os.WriteFile(root+"/secret/passfile", []byte("*:*:*:staff:"+password+"\n"), 0o440))

	// Only root can shut the program in. Anyone else runs it on the same files, by their paths outside.
	prefix, attributes := root, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	env := []string{"SSL_CERT_FILE=" + root + "/etc/ssl/certs/ca-certificates.crt"}
	if os.Getuid() == 0 {
		prefix, env, attributes.Chroot, attributes.Credential = "", nil, root, &syscall.Credential{Uid: imageUser, Gid: imageUser}
		require.NoError(t, os.Chown(root+"/secret/passfile", 0, imageUser))
	}
	// Without sslrootcert, it is the image's own authorities that verify Postgres.
	pod := containerOf(t, strings.NewReplacer(
		"host=db.example.com dbname=shop sslrootcert=/secret/ca.pem", dsn, "/secret/", prefix+"/secret/", "10.42.0.0/16", "127.0.0.1/32",
		`":8765"`, fmt.Sprint("127.0.0.1:", db.EndpointPort), `":9187"`, secondAddress(db), "9187", fmt.Sprint(db.EndpointPort),
		"https://id.example.com", provider.URL,
	).Replace(harness.DocExample(t, guidePage, "kind: Deployment")))
	for _, variable := range pod.Env {
		require.NotRegexp(t, `(db|id)\.example`, variable.Value, "the test must reach no other host")
		env = append(env, variable.Name+"="+variable.Value)
	}
	var audit, log bytes.Buffer
	program := exec.CommandContext(t.Context(), filepath.Join(prefix, config.Entrypoint[0]), config.Cmd...)
	program.Env, program.Dir, program.SysProcAttr = append(config.Env, append(env, "MCP_ENDPOINT_LOG_SQL=true")...), "/", attributes
	program.Stdout, program.Stderr = &audit, &log
	require.NoError(t, program.Start())
	t.Cleanup(func() { _ = program.Wait(); t.Log(log.String()) })

	for _, asked := range []probe{pod.Liveness, pod.Readiness} {
		harness.Eventually(t, asked.HTTPGet.Path+" answers", func() bool {
			reply, err := harness.Send(t.Context(), http.DefaultClient, http.MethodGet, "http://127.0.0.2:"+asked.HTTPGet.Port+asked.HTTPGet.Path, "")
			return err == nil && reply.Status == http.StatusOK
		})
	}
	ann := db.Bearer(key.Sign(args{
		"iss": provider.URL, "aud": "https://mcp.example.com/mcp", "exp": time.Now().Add(time.Hour).Unix(), "sub": "ann", "scope": "mcp", "groups": []string{"support"},
	})).With("Host", "mcp.example.com")
	assert.Contains(t, ann.OK("query", args{"sql": harness.WhoAmI + ", total FROM shop.orders"}), `[["staff","ann",7]]`)
	ann.Fails("query", args{"sql": "SELECT 1 / 0"})
	require.NoError(t, program.Process.Signal(syscall.SIGTERM))
	require.NoError(t, program.Wait())

	assert.NotContains(t, log.String(), "warning")
	assert.Equal(t, 1, strings.Count(audit.String(), "\n"), audit.String())
	line := harness.Decode[struct {
		Time         time.Time
		Subject, SQL string
	}](t, audit.String())
	assert.Equal(t, []any{time.UTC, "ann", "SELECT 1 / 0"}, []any{line.Time.Location(), line.Subject, line.SQL})
}
