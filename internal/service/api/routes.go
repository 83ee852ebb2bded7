package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/internal/service/api/auth"
	"github.com/spillway/spillway/internal/store"
)

// handlers holds what the API's operations share.
type handlers struct {
	backend Backend
	cloud   PrivateCloud // nil if there is none
	uploads Uploads
	tokens  *auth.Tokens
	state   *store.Store
	log     *slog.Logger
	closing context.Context // ends the calls that wait

	api     huma.API
	metrics *metrics
	limits  *limits
}

// A route is an operation, and the rules for calling it.
type route struct {
	id, method, path, summary string
	admin                     bool // only admins may call it
	audited                   bool
	class                     class
	status                    int // of success, if it is not the usual
}

// An answer is an operation's JSON result.
type answer[T any] struct{ Body T }

type nothing struct{}

func (h *handlers) mount(outer *http.ServeMux) {
	h.metrics, h.limits = newMetrics(h.backend, h.cloud), newLimits()
	mux := http.NewServeMux()
	h.api = newHuma(mux)
	h.addJobs()
	h.addTasks()
	h.addFiles()
	h.addFleet()
	h.addGuests()
	h.addWakeups()
	h.addLeases()
	h.addCapacity()
	h.addEvents()
	h.addAdmin()
	h.addTickets(outer)
	mux.HandleFunc(client.Prefix+"/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, client.Errorf(client.NotFound, "there is no such call as %s %.100s: see %s/openapi.json", r.Method, r.URL.Path, client.Prefix))
	})
	outer.Handle(client.Prefix+"/", h.authenticate(mux))
	outer.Handle("GET /metrics", h.authenticate(h.metrics.handler(h.log)))
	outer.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	outer.HandleFunc("GET /readyz", h.ready)
}

// ready needs no token, so it keeps the reason for the log.
func (h *handlers) ready(w http.ResponseWriter, r *http.Request) {
	if err := h.backend.Ready(r.Context()); err != nil {
		h.limits.unready.Do(func() { h.log.Warn("not ready", "error", err) })
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func newHuma(mux *http.ServeMux) huma.API {
	useOwnErrors()
	config := huma.DefaultConfig("Spillway", "1")
	config.OpenAPIPath, config.RejectUnknownQueryParameters = client.Prefix+"/openapi", true
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load scripts from elsewhere
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.Format{Marshal: writeJSON, Unmarshal: readJSON}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Formats["application/x-www-form-urlencoded"] = format // as curl -d calls any body
	return humago.New(mux, config)
}

// schemaName keeps a timeline's jobs, pools and VMs apart from the API's own.
func schemaName(t reflect.Type, hint string) string {
	name, whole := huma.DefaultSchemaNamer(t, hint), reflect.TypeFor[timeline.Timeline]()
	if t.PkgPath() == whole.PkgPath() && t != whole {
		return whole.Name() + name
	}
	return name
}

// readJSON counts files as it goes, since each takes far more memory than the least that it can be written in.
func readJSON(text []byte, value any) error {
	files := 0
	count := json.UnmarshalFromFunc(func(*jsontext.Decoder, *client.File) error {
		if files++; files > manifest.MaxFiles {
			return fmt.Errorf("more than the limit of %d files", manifest.MaxFiles)
		}
		return errors.ErrUnsupported // leaves the reading to the decoder
	})
	return json.Unmarshal(text, value, json.RejectUnknownMembers(true), json.WithUnmarshalers(count))
}

// writeJSON writes a nil list as an empty one.
func writeJSON(w io.Writer, value any) error {
	return json.MarshalWrite(w, value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true), jsonv1.OmitEmptyWithLegacySemantics(true))
}

// add registers an operation that answers in JSON.
func add[I, O any](h *handlers, r route, do func(context.Context, *I) (O, error)) {
	addRaw(h, r, r.operation(), func(ctx context.Context, in *I) (*answer[O], error) {
		body, err := do(ctx, in)
		return &answer[O]{body}, err
	})
}

// addCloud registers an operation that needs a private cloud.
func addCloud[I, O any](h *handlers, r route, do func(context.Context, *I) (O, error)) {
	add(h, r, func(ctx context.Context, in *I) (none O, _ error) {
		if h.cloud == nil {
			return none, client.Errorf(client.Conflict, noCloud)
		}
		return do(ctx, in)
	})
}

// addRaw registers an operation that shapes its own answer.
func addRaw[I, O any](h *handlers, r route, op huma.Operation, do func(context.Context, *I) (*O, error)) {
	op.Middlewares = huma.Middlewares{func(c huma.Context, next func(huma.Context)) { h.guard(r, c, next) }}
	huma.Register(h.api, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := do(ctx, in)
		if err != nil {
			return nil, h.explain(ctx, r, err)
		}
		return out, nil
	})
}

func (r route) operation() huma.Operation {
	op := huma.Operation{
		OperationID: r.id, Method: r.method, Path: client.Prefix + r.path, Summary: r.summary, DefaultStatus: r.status,
		MaxBodyBytes: allowances[r.class].bytes, BodyReadTimeout: time.Minute,
	}
	if r.admin {
		op.Description = "For admins only."
	}
	if r.class == submission { // Validating would parse the whole job a second time.
		op.BodyReadTimeout, op.SkipValidateBody = 10*time.Minute, true
	}
	return op
}

// content describes a body that is not JSON.
func content(mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}
