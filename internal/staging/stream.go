package staging

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"gocloud.dev/blob"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
)

// write returns once the object is verified and durable. It never replaces an object that is there or
// being written, since the early parts of a wrong one are stored before that shows.
func (b *bucket) write(ctx context.Context, o object, content io.Reader) error {
	defer b.writing.lock(o.key)()
	file := manifest.File{Size: o.size, Hash: o.hash}
	if has, err := b.has(ctx, o); err != nil {
		return err
	} else if has {
		return file.Copy(io.Discard, content)
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	w := &objectWriter{ctx: ctx, bucket: b, parts: o.parts()}
	err := file.Copy(w, content)
	if err != nil {
		abandon()
		_ = w.endPart() // which only clears up
		return err
	}
	return w.endPart()
}

type objectWriter struct {
	ctx    context.Context //nolint:containedctx // It lasts for one call.
	bucket *bucket
	parts  []wire.Part
	begun  int
	room   int64 // in the part being written
	part   *blob.Writer
	file   *os.File // behind part, in a directory
}

func (w *objectWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if w.room == 0 {
			if err := w.nextPart(); err != nil {
				return written, err
			}
		}
		var n int
		n, err = w.part.Write(p[written : written+int(min(w.room, int64(len(p)-written)))])
		written, w.room = written+n, w.room-int64(n)
	}
	return written, err
}

func (w *objectWriter) nextPart() (err error) {
	if w.begun == len(w.parts) {
		return manifest.ErrMismatch
	}
	if err := w.endPart(); err != nil {
		return err
	}
	next := w.parts[w.begun]
	w.begun, w.room = w.begun+1, next.Size
	w.part, err = w.bucket.blobs.NewWriter(w.ctx, next.URL, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error { as(&w.file); return nil },
	})
	return err
}

func (w *objectWriter) endPart() error {
	part := w.part
	if w.part = nil; part == nil {
		return nil
	}
	if w.file == nil || w.ctx.Err() != nil {
		return part.Close()
	}
	// fileblob does not sync. A file that will not is closed first, so that it never gets its name.
	if err := w.file.Sync(); err != nil {
		return errors.Join(err, w.file.Close(), os.Remove(w.file.Name()), part.Close())
	}
	if err := part.Close(); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(w.file.Name()))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// read streams an object, which its receiver verifies.
func (b *bucket) read(ctx context.Context, o object) (io.ReadCloser, error) {
	if err := b.admit(ctx); err != nil {
		return nil, err
	}
	r := &objectReader{ctx: ctx, bucket: b, parts: o.parts()}
	return r, r.nextPart()
}

type objectReader struct {
	ctx    context.Context //nolint:containedctx // It lasts for one stream.
	bucket *bucket
	parts  []wire.Part // those still to open
	part   *blob.Reader
}

func (r *objectReader) nextPart() (err error) {
	if r.part, err = r.bucket.blobs.NewReader(r.ctx, r.parts[0].URL, nil); err != nil {
		return fmt.Errorf("reading from the store: %w", err)
	}
	r.parts = r.parts[1:]
	return nil
}

func (r *objectReader) Read(p []byte) (int, error) {
	n, err := r.part.Read(p)
	if errors.Is(err, io.EOF) && len(r.parts) > 0 {
		err = errors.Join(r.part.Close(), r.nextPart())
	}
	return n, err
}

func (r *objectReader) Close() error {
	if r.part == nil {
		return nil
	}
	return r.part.Close()
}
