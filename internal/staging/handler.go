package staging

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
)

var errForbidden = errors.New("that is not among this attempt's files")

// Handler serves workers. It is to be mounted at wire.Prefix, with no limit on a body's size or time.
func (d *Depot) Handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(*Attempt, http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a, err := d.attempt(r)
			if err == nil {
				err = serve(a, w, r)
			}
			if err != nil {
				http.Error(w, err.Error(), status(err))
			}
		})
	}
	route("GET "+wire.Inputs, (*Attempt).serveInputs)
	route("GET "+wire.Content, (*Attempt).serveContent)
	route("PUT "+wire.Content, (*Attempt).takeContent)
	route("POST "+wire.Outputs, (*Attempt).takeOutputs)
	route("POST "+wire.Log, (*Attempt).takeLog)
	return mux
}

func status(err error) int {
	switch {
	case errors.Is(err, ErrNotLive):
		return http.StatusServiceUnavailable
	case errors.Is(err, errForbidden):
		return http.StatusForbidden
	case errors.As(err, new(refusal)), IsShortfall(err):
		return http.StatusUnprocessableEntity
	}
	return http.StatusInternalServerError
}

func (d *Depot) attempt(r *http.Request) (*Attempt, error) {
	text, ok := d.unseal("", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	var id attemptID
	if _, err := fmt.Sscanf(text, attemptFormat, &id.job, &id.task, &id.number); err != nil || !ok {
		return nil, errForbidden
	}
	if a, live := d.live.Load(id); live {
		return a.(*Attempt), nil
	}
	return nil, ErrNotLive
}

func (a *Attempt) serveInputs(w http.ResponseWriter, _ *http.Request) error {
	inputs, err := a.inputs()
	encoder := json.NewEncoder(w)
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = encoder.Encode(&inputs[i])
	}
	return err
}

// direct returns the store that the attempt's worker reaches by itself, or nil.
func (a *Attempt) direct() *bucket {
	if b := a.job.depot.pools[a.pool.Name]; b != nil && b.dir == "" {
		return b
	}
	return nil
}

func (a *Attempt) serveContent(w http.ResponseWriter, r *http.Request) error {
	o, origin, ok := a.redeem(r.URL.Query().Get("ref"))
	if !ok {
		return errForbidden
	}
	near := a.job.depot.near(a.pool.Name)
	if err := a.job.depot.obtain(r.Context(), a.purse(autoscaler.Inputs), o, origin, near); err != nil {
		return err
	}
	if a.direct() != nil {
		parts, err := near.sign(r.Context(), o, http.MethodGet)
		if err != nil {
			return err
		}
		w.WriteHeader(http.StatusMultipleChoices)
		return json.NewEncoder(w).Encode(parts)
	}
	content, err := near.read(r.Context(), o)
	if err != nil {
		return err
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(o.size, 10))
	_, _ = io.Copy(w, content) // the worker sees if it is cut short
	return nil
}

func (a *Attempt) takeContent(_ http.ResponseWriter, r *http.Request) error {
	f := manifest.File{Size: r.ContentLength}
	if f.Hash.UnmarshalText([]byte(r.URL.Query().Get("hash"))) != nil || f.Size <= 0 || f.Size > MaxSize {
		return refusal("sent an output without a valid hash and size")
	}
	if err := a.payToSend(a.object(f)); err != nil { // which offering it has done already
		return err
	}
	return a.job.depot.near(a.pool.Name).write(r.Context(), a.object(f), r.Body)
}

// takeLog adds only what follows on from the file's end, so a worker may safely repeat itself.
func (a *Attempt) takeLog(w http.ResponseWriter, r *http.Request) error {
	a.logging.Lock()
	defer a.logging.Unlock()
	if err := os.MkdirAll(filepath.Dir(a.log), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(a.log, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	length, err := file.Seek(0, io.SeekEnd)
	if err == nil && r.URL.Query().Get("at") == strconv.FormatInt(length, 10) {
		var added int64
		if err = a.payForLog(r.ContentLength); err == nil {
			added, err = io.Copy(file, http.MaxBytesReader(w, r.Body, min(max(0, r.ContentLength), wire.MaxLog-length)))
		} else if IsShortfall(err) {
			_, _ = fmt.Fprintf(file, "\n[spillway: the rest is left out: %v]\n", err)
		}
		length += added
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(length)
}
