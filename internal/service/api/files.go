package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
)

const (
	binary = "application/octet-stream"
	// stall is how long an upload may go without a byte. The whole may take any time.
	stall = 2 * time.Minute
)

type outputsRequest struct {
	JobPath
	client.OutputQuery
}

func (h *handlers) addFiles() {
	add(h, route{id: "find-missing-blobs", method: http.MethodPost, path: "/blobs/missing", summary: "Say which contents have yet to be uploaded"},
		func(ctx context.Context, in *struct{ Body client.Hashes }) (client.Hashes, error) {
			missing, err := h.uploads.Missing(callOf(ctx).user().Name, in.Body.Hashes)
			return client.Hashes{Hashes: missing}, err
		})
	add(h, route{id: "list-outputs", method: http.MethodGet, path: "/jobs/{id}/outputs", summary: "List the files that a job has made"},
		ofJob(h, func(ctx context.Context, job client.Job, in *outputsRequest) (client.Page[client.File], error) {
			return h.backend.Outputs(ctx, job.ID, in.OutputQuery)
		}))

	put := route{id: "put-blob", method: http.MethodPut, path: "/blobs/{hash}", summary: "Upload a file's content under its SHA-256", class: bulk}
	op := put.operation()
	addRaw(h, put, op, h.upload)
	// Described only now, or huma would read it all into memory.
	h.api.OpenAPI().Paths[op.Path].Put.RequestBody = &huma.RequestBody{Required: true, Content: content(binary)}

	get := route{id: "get-output", method: http.MethodGet, path: "/jobs/{id}/outputs/{hash}", summary: "Download an output's content", class: bulk}
	op = get.operation()
	op.Responses = map[string]*huma.Response{"200": {Content: content(binary)}}
	addRaw(h, get, op, ofJob(h, h.download))
}

type uploadRequest struct {
	Hash manifest.Hash `path:"hash"`

	size    int64
	content io.Reader
}

// Resolve takes the body as a stream.
func (u *uploadRequest) Resolve(ctx huma.Context) []error {
	r, w := humago.Unwrap(ctx)
	u.size, u.content = r.ContentLength, impatient{r.Body, http.NewResponseController(w)}
	return nil
}

type impatient struct {
	body       io.Reader
	connection *http.ResponseController
}

func (i impatient) Read(p []byte) (int, error) {
	_ = i.connection.SetReadDeadline(time.Now().Add(stall)) // if the connection is gone, so is the body
	n, err := i.body.Read(p)
	if err != nil {
		_ = i.connection.SetReadDeadline(time.Time{}) // storing it may take longer
	}
	return n, err
}

func (h *handlers) upload(ctx context.Context, in *uploadRequest) (*nothing, error) {
	if in.size <= 0 {
		return nil, client.Errorf(client.BadInput, "an upload needs a Content-Length, and an empty file needs no upload")
	}
	err := h.uploads.Upload(ctx, callOf(ctx).user().Name, in.Hash, in.size, in.content)
	if errors.Is(err, manifest.ErrMismatch) {
		err = client.Errorf(client.BadInput, "%v: did the file change while it was being sent?", manifest.ErrMismatch)
	}
	return nil, err
}

type downloadRequest struct {
	JobPath
	Hash manifest.Hash `path:"hash"`
}

func (h *handlers) download(ctx context.Context, job client.Job, in *downloadRequest) (*huma.StreamResponse, error) {
	blob, size, err := h.backend.Output(ctx, job.ID, in.Hash)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		defer blob.Close()
		out.SetHeader("Content-Type", binary)
		out.SetHeader("Content-Length", strconv.FormatInt(size, 10))
		if _, err := io.Copy(out.BodyWriter(), blob); err != nil {
			panic(http.ErrAbortHandler) // breaks the connection, so that a part is not taken for the whole
		}
	}}, nil
}
