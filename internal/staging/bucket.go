package staging

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
)

// signedFor need only cover the wait for a transfer to begin. A worker that is late asks again.
const signedFor = time.Hour

// partSize keeps each object within the 5 GiB that S3 takes in one signed request.
var partSize int64 = 1 << 30

// An object is some content, under the key that it has in every bucket.
type object struct {
	key  string
	size int64
	hash manifest.Hash
}

// A bucket is a store of objects: a directory, or S3.
type bucket struct {
	blobs    *blob.Bucket
	dir      string // "" for S3
	writing  keyLocks
	admitted atomic.Bool
}

// openBucket keeps to a folder of the installation's own, so that several can share a store.
func openBucket(ctx context.Context, address, installation string) (*bucket, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return nil, errors.New("its address is not a URL") // which may hold a secret
	case u.Scheme == fileblob.Scheme && u.Host == "":
		dir := filepath.Join(u.Path, installation)
		blobs, err := fileblob.OpenBucket(dir, &fileblob.Options{CreateDir: true, DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
		return &bucket{blobs: blobs, dir: dir}, err
	case u.Scheme == s3blob.Scheme:
		query := u.Query()
		query.Set("response_checksum_validation", "when_required") // we check hashes, and the SDK would log each part that it cannot
		u.RawQuery = query.Encode()
		blobs, err := blob.OpenBucket(ctx, u.String())
		if err != nil {
			return nil, err
		}
		return &bucket{blobs: blob.PrefixedBucket(blobs, filepath.Join("/", u.Path, installation)[1:]+"/")}, nil
	}
	return nil, errors.New("its address must be s3://bucket or file:///folder")
}

// Probe writes a small object to the store at an address, and then lists, reads and deletes it.
func Probe(ctx context.Context, address, installation string) error {
	const folder, key = "probe", "probe/object"
	b, err := openBucket(ctx, address, installation)
	if err != nil {
		return err
	}
	defer b.blobs.Close()
	if b.dir != "" {
		defer os.Remove(b.dir) // which leaves it if it is in use
	}
	if err := b.blobs.WriteAll(ctx, key, []byte(key), nil); err != nil {
		return err
	}
	_, err = b.blobs.ReadAll(ctx, key)
	return cmp.Or(err, b.removeFolder(ctx, folder))
}

// parts divides an object. The URL of each is its key.
func (o object) parts() (parts []wire.Part) {
	for offset := int64(0); offset < o.size; offset += partSize {
		parts = append(parts, wire.Part{URL: o.key + "." + strconv.Itoa(len(parts)), Offset: offset, Size: min(partSize, o.size-offset)})
	}
	return parts
}

func (b *bucket) sign(ctx context.Context, o object, method string) (parts []wire.Part, err error) {
	parts, err = o.parts(), b.admit(ctx)
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i].URL, err = b.blobs.SignedURL(ctx, parts[i].URL, &blob.SignedURLOptions{Method: method, Expiry: signedFor})
	}
	return parts, err
}

// has relies on the last part's being written last, and only if the whole is right.
func (b *bucket) has(ctx context.Context, o object) (bool, error) {
	if err := b.admit(ctx); err != nil {
		return false, err
	}
	parts := o.parts()
	last := parts[len(parts)-1]
	attributes, err := b.blobs.Attributes(ctx, last.URL)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return false, nil
	}
	return err == nil && attributes.Size == last.Size, err
}

// removeFolder deletes every object whose key is in a folder.
func (b *bucket) removeFolder(ctx context.Context, folder string) error {
	if b.dir != "" {
		return os.RemoveAll(filepath.Join(b.dir, folder)) // fileblob would leave the folder itself
	}
	for listing := b.blobs.List(&blob.ListOptions{Prefix: folder + "/"}); ; {
		found, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := b.remove(ctx, found.Key); err != nil {
			return err
		}
	}
}

func (b *bucket) remove(ctx context.Context, key string) error {
	if err := b.blobs.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}

// keyLocks has a lock for each key in use.
type keyLocks struct{ held sync.Map } // key to a channel that is closed on release

func (k *keyLocks) lock(key string) (unlock func()) {
	released := make(chan struct{})
	for {
		other, taken := k.held.LoadOrStore(key, released)
		if !taken {
			return func() { k.held.Delete(key); close(released) }
		}
		<-other.(chan struct{})
	}
}
