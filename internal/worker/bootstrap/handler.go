package bootstrap

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/protocol"
)

// Prefix is where the Handler is to be mounted.
const Prefix = protocol.Path + "/boot/"

const maxLog = 16 << 10

// Handler answers the VMs that have yet to join. Expected returns the listener of the VM whose
// secret is still unspent, or nil.
func Handler(programs *Programs, expected func(secret string) engines.Listener) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(engines.Listener, http.ResponseWriter, *http.Request)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if vm := expected(protocol.Secret(r)); vm != nil {
				serve(vm, w, r)
			} else {
				http.Error(w, "unknown VM", http.StatusUnauthorized)
			}
		})
	}
	route("GET "+Prefix+"waiting", func(vm engines.Listener, _ http.ResponseWriter, _ *http.Request) { vm.Booting() })
	route("POST "+Prefix+"failed", func(vm engines.Listener, _ http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(io.LimitReader(r.Body, maxLog)) // some is better than none
		log := strings.TrimSpace(string(text))
		lastLine := log[strings.LastIndexByte(log, '\n')+1:]
		vm.Failed(errors.New(strings.TrimPrefix(lastLine, "spillway: ")), log)
	})
	for arch, program := range programs.byArch {
		route("GET "+Prefix+string(arch), func(_ engines.Listener, w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, program.content())
		})
	}
	return mux
}
