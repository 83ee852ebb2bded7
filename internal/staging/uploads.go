package staging

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
)

// MaxSize is the limit on one file.
const MaxSize = 16 << 40

// uploadFolder holds the parts of one upload. A user's name may be any text, so it goes by its hash.
func uploadFolder(u store.Upload) string {
	owner := sha256.Sum256([]byte(u.Owner))
	return fmt.Sprintf("inputs/%x/%s", owner[:16], u.Hash)
}

func upload(owner string, hash manifest.Hash, size int64) object {
	return object{uploadFolder(store.Upload{Owner: owner, Hash: hash}) + "/part", size, hash}
}

// Missing returns those of some hashes whose content a user has yet to upload.
func (d *Depot) Missing(owner string, hashes []manifest.Hash) ([]manifest.Hash, error) {
	sizes, err := d.renew(owner, hashes)
	return slices.DeleteFunc(slices.Clone(hashes), func(h manifest.Hash) bool { return sizes[h] > 0 }), err
}

// renew returns the sizes of the uploads that exist, and restarts their expiry.
func (d *Depot) renew(owner string, hashes []manifest.Hash) (map[manifest.Hash]int64, error) {
	d.expiring.RLock()
	defer d.expiring.RUnlock()
	sizes := map[manifest.Hash]int64{}
	for some := range slices.Chunk(hashes, rowsPerCommit) {
		if err := d.state.Commit(store.RenewUploads(owner, some, time.Now(), func(h manifest.Hash, size int64) { sizes[h] = size })); err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

// Upload stores content for a user, durably. It fails with manifest.ErrMismatch if that is not as described.
func (d *Depot) Upload(ctx context.Context, owner string, hash manifest.Hash, size int64, content io.Reader) error {
	if size <= 0 || size > MaxSize {
		return fmt.Errorf("%w: the size must be from 1 to %d", manifest.ErrMismatch, int64(MaxSize))
	}
	// It is on record first with no size, so that whatever an interrupted upload leaves will expire.
	u := store.Upload{Owner: owner, Hash: hash}
	d.expiring.RLock()
	err := d.state.Commit(store.AddUpload(u, 0, time.Now()))
	d.expiring.RUnlock()
	if err != nil {
		return err
	}
	if err := d.home.write(ctx, upload(owner, hash, size), content); err != nil {
		return err
	}
	return d.state.Commit(store.AddUpload(u, size, time.Now()))
}

// Check sorts a job's manifest, and refuses it with a *jobs.Error unless its paths and the job's are
// safe and the user has uploaded all of its content.
func (d *Depot) Check(owner string, job *jobs.Job, inputs manifest.Manifest) error {
	at := jobs.Position{File: "inputs"}
	if err := inputs.Validate(); err != nil {
		return at.Errorf("%w", err)
	}
	if err := manifest.CheckPaths(job); err != nil {
		return err
	}
	hashes := make([]manifest.Hash, len(inputs))
	for i, f := range inputs {
		hashes[i] = f.Hash
	}
	sizes, err := d.renew(owner, hashes)
	if err != nil {
		return err
	}
	for _, f := range inputs {
		if f.Size > 0 && sizes[f.Hash] != f.Size {
			return at.Errorf("the content of %q has not been uploaded", f.Path)
		}
	}
	return nil
}

// UploadsKept is how long an upload that no job has is kept after it was last sent or asked after.
const UploadsKept = 7 * 24 * time.Hour

// Expire deletes from every store the files of jobs that are no longer on record, and the uploads
// that have outlasted UploadsKept. What it cannot delete now, it tries again next time.
func (d *Depot) Expire(ctx context.Context, now time.Time) error {
	gone, err := d.state.DeletedStagedJobs()
	for _, job := range gone {
		err = errors.Join(err, d.remove(ctx, jobFolder(job), store.UnstageJob(job)))
	}
	for more := true; more && err == nil; {
		more, err = d.expireUploads(ctx, now.Add(-UploadsKept))
	}
	return err
}

func (d *Depot) expireUploads(ctx context.Context, before time.Time) (more bool, err error) {
	const batch = 100 // since users wait meanwhile
	d.expiring.Lock()
	defer d.expiring.Unlock()
	unused, err := d.state.UnusedUploads(before, batch)
	for _, u := range unused {
		// It is disowned first, so that a crash cannot leave a record of content that is gone.
		if err := d.state.Commit(store.DisownUpload(u)); err != nil {
			return false, err
		}
		if err := d.remove(ctx, uploadFolder(u), store.RemoveUpload(u)); err != nil {
			return false, err
		}
	}
	return len(unused) == batch, err
}

func (d *Depot) remove(ctx context.Context, folder string, then store.Change) error {
	for _, b := range d.buckets {
		err := b.admit(ctx)
		if err == nil {
			err = b.removeFolder(ctx, folder)
		}
		if err != nil {
			return fmt.Errorf("deleting expired files: %w", err)
		}
	}
	return d.state.Commit(then)
}
