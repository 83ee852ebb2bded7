// Package protocol is what a worker and the hub say to each other: CBOR over a WebSocket that
// the worker opens, with its Pass.
//
// A worker holds an attempt from the Order that starts it to the Order that drops it. Each
// connection begins with a Report of all that it holds. From that the hub sees which orders went
// missing with the last connection, so nothing is lost and nothing starts twice.
package protocol

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
)

// Version is the WebSocket subprotocol. It changes when old and new would misunderstand each other.
const Version = "spillway.worker.v1"

// Path is where a hub is served.
const Path = "/worker"

// An Order goes from the hub to a worker. One of its fields is set.
type Order struct {
	Run  *engines.Task       `cbor:",omitempty"`
	Drop *autoscaler.Attempt `cbor:",omitempty"`
	Rate int                 `cbor:",omitempty"` // this many cores
}

// A Report goes from a worker to the hub. One of its fields is set.
type Report struct {
	// Reclaimed passes on the cloud's notice that it is about to take the VM back.
	Reclaimed bool `cbor:",omitempty"`

	Hello *Hello          `cbor:",omitempty"`
	Ended *engines.Result `cbor:",omitempty"`
	MIPS  float64         `cbor:",omitempty"`
}

// Hello is the first Report on a connection. The results among Holding are sent again after it.
type Hello struct{ Holding []engines.Held }
