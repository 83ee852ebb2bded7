package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"syscall"

	"github.com/danielgtaylor/huma/v2"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/jobs"
)

// useOwnErrors gives huma's complaints about a request the same form as all other errors.
var useOwnErrors = sync.OnceFunc(func() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		const shown = 5
		code := client.CodeFor(status)
		if code == client.CannotMeet { // to huma that status means a request that is not valid
			code = client.BadInput
		}
		var details []string
		for _, cause := range causes[:min(len(causes), shown)] {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok { // its own text would quote the whole body
				details = append(details, detail.Location+": "+detail.Message)
			}
		}
		if details != nil {
			message = strings.Join(details, "; ")
		}
		return client.Errorf(code, "%.1000s", message)
	}
})

// explain returns what a caller may know of an error.
func (h *handlers) explain(ctx context.Context, r route, err error) *client.Error {
	if known, ok := errors.AsType[*client.Error](err); ok {
		return known
	}
	if _, bad := errors.AsType[*jobs.Error](err); bad {
		return client.Errorf(client.BadInput, "%v", err)
	}
	if _, refused := errors.AsType[*plan.Refusal](err); refused {
		return client.Errorf(client.CannotMeet, "%v", err)
	}
	if ctx.Err() != nil || h.closing.Err() != nil {
		return client.Errorf(client.Unavailable, "the service is stopping")
	}
	h.log.Error("a request failed", "operation", r.id, "user", callOf(ctx).user().Name, "error", err)
	if errors.Is(err, syscall.ENOSPC) {
		return client.Errorf(client.Internal, "the service's disk is full")
	}
	return client.Errorf(client.Internal, "the service could not do this, and its log says why")
}

func writeError(w http.ResponseWriter, e *client.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	_ = writeJSON(w, e) // the caller has gone
}
