//go:build services

package staging_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"

	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// startMinIO returns a function that makes a bucket, and returns its URL and a way to count its objects.
func startMinIO(t *testing.T) func(name string) (string, func() int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "tester", "MINIO_ROOT_USER": "tester", "AWS_SECRET_ACCESS_KEY": "only-a-test", "MINIO_ROOT_PASSWORD": "only-a-test",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	server := exec.CommandContext(t.Context(), "minio", "server", "--quiet", "--address", address, t.TempDir())
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return func(name string) (string, func() int) {
		url := "s3://" + name + "?region=us-east-1&use_path_style=true&endpoint=http://" + address
		bucket, err := blob.OpenBucket(t.Context(), url)
		check(t, err)
		var client *s3.Client
		bucket.As(&client)
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			if _, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}); err == nil || time.Now().After(deadline) {
				break
			}
		}
		check(t, err)
		return url, func() (n int) {
			for listing := bucket.List(nil); ; {
				if found, err := listing.Next(t.Context()); errors.Is(err, io.EOF) {
					return n
				} else if err != nil {
					t.Fatal(err)
				} else if filepath.Base(found.Key) != "format" {
					n++
				}
			}
		}
	}
}

func TestS3(t *testing.T) {
	newBucket := startMinIO(t)
	home, atHome := newBucket("home")
	cloud, inCloud := newBucket("cloud")
	options := staging.Options{Home: home, Pools: map[string]string{"cloud": strings.Replace(cloud, "?", "/a/folder?", 1)}}
	b := testCrossings(t, options, func() (int, int) { return atHome(), inCloud() })
	if got := b.count(http.MethodPut, wire.Content); got != 1 {
		t.Errorf("%d outputs went through the service, want only the lab's", got)
	}
	large := b.run(jobFile(t, `
  - {id: a, cpus: 2, outputs: [x], run: 'head -c 40000000 /dev/zero > x'}
  - {id: b, private_only: true, inputs: [x], outputs: [size], run: 'wc -c < x > size'}
budget: 5`))
	if got := contents(t, large); got["size"] != "40000000" || len(got["x"]) != 40e6 {
		t.Errorf("a file that takes a multipart upload came to %s and %d bytes", got["size"], len(got["x"]))
	}
	testParts(t, options)
}

// buildImage makes an image of this machine's shell, with a file that the machine itself lacks.
const buildImage = `
for program in /bin/sh /usr/bin/env /bin/sleep; do
	for file in $program $(ldd $program | grep -o '/[^ ]*'); do mkdir -p root${file%/*}; cp -L $file root$file; done
done
echo inside > root/marker
apptainer --silent build image.sif root
rm -r root`

func TestApptainer(t *testing.T) {
	t.Setenv("SPILLWAY_TOKEN", "hush")
	file := jobFile(t, `
  - id: a
    image: image.sif
    env: {ODD: 'a,b="c" $(d)'}
    inputs: [data]
    outputs: [out/a]
    run: read -r where < /marker; read -r what < data; echo "$where $what $ODD $SPILLWAY_TASK [$SPILLWAY_TOKEN]" > out/a
-- data --
given
`)
	dir, want := filepath.Dir(file), files{"a": `inside given a,b="c" $(d) a []`}
	shell(t, dir, buildImage)
	b := newBed(t, oneWorker, staging.Options{})
	expectFiles(t, filepath.Join(b.run(file), "out"), want)

	// In place, an input may be a link out of a folder whose name is awkward.
	awkward := filepath.Join(t.TempDir(), `a "b", c:d`)
	check(t, os.Rename(filepath.Join(dir, "data"), filepath.Join(awkward, "..", "data")))
	check(t, os.Symlink(filepath.Join(awkward, "..", "data"), filepath.Join(dir, "data")))
	check(t, os.CopyFS(awkward, os.DirFS(dir)))
	b.runInPlace(filepath.Join(awkward, "job.yaml"))
	expectFiles(t, filepath.Join(awkward, "out"), want)

	for task, want := range map[string]string{"run: exit 7": "exited with status 7", "run: sleep 600, timeout: 2s": "timed out"} {
		check(t, os.WriteFile(file, []byte("tasks: [{id: a, image: image.sif, "+task+"}]"), 0o600))
		b.failures = nil
		if b.start(b.prepare(file))(); len(b.failures) != 1 || !strings.Contains(b.failures[0], want) {
			t.Errorf("%s gave %q", task, b.failures)
		}
	}
}

func TestTheMontageExample(t *testing.T) {
	dir := example(t, "montage", "out")
	b := newBed(t, fourWorkers, staging.Options{})
	e := b.prepare(filepath.Join(dir, "job.yaml"))
	if status := b.start(e)(); status.Done != status.Tasks || status.Pools[0].Started < 2 {
		t.Fatalf("%d tasks are done, on %d workers: %q", status.Done, status.Pools[0].Started, b.failures)
	}
	staged := b.fetch(e.Run.Job, true)
	shell(t, dir, "./mosaic.sh serial")
	for _, name := range []string{"out/mosaic.fits", "out/mosaic_area.fits", "out/mosaic.png"} {
		want, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		if got, err := os.ReadFile(filepath.Join(staged, name)); !bytes.Equal(got, want) {
			t.Errorf("%s differs from the one made serially (%v)", name, err)
		}
	}
}

func TestTheVariableStarsExample(t *testing.T) {
	dir := example(t, "variable-stars", "out")
	shell(t, "../../examples/variable-stars", "go build -o '"+dir+"/bin/stars' ./stars")
	const roomy = "pools: [{name: lab, provider: local, types: [{name: wide, cpus: 12, max: 4}]}]"
	expectSameAsInPlace(t, roomy, filepath.Join(dir, "job.yaml"), "out")
}
