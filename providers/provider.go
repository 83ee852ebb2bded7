// Package providers is the contract between Spillway and a cloud: what VMs there are, how they
// are billed, how they are started and stopped, and how that can fail.
package providers

import (
	"context"
	"errors"
)

// A Provider starts and stops the VMs of one pool for one installation of Spillway.
// It never sees or touches a VM that lacks that installation's tag. Its methods may be called
// at the same time, though not for the same VM. Package providertest checks all this.
type Provider interface {
	// Start asks for a VM and returns without waiting for it to boot. Repeating a request's
	// Name starts no second VM. After an error the VM may exist, so the caller still stops it.
	Start(ctx context.Context, r Request) error
	// Stop destroys the named VM, and returns when it runs no more. Stopping one that is gone succeeds.
	Stop(ctx context.Context, name string) error
	// List returns the VMs that exist, booting ones included, whichever process started them.
	// A VM is listed from the moment Start returns, however slow the cloud is to admit it, so
	// one that is absent is gone. A listing that may be incomplete is an error.
	List(ctx context.Context) ([]Instance, error)
}

// A Request describes a VM to start.
type Request struct {
	Name string // chosen and stored by the caller before the call
	Type Type
	Spot bool
	Join Join
}

// Join tells a new VM's worker where to report.
type Join struct {
	URL    string
	Secret string // good for this VM alone
}

// An Instance is a VM that exists.
type Instance struct {
	Name, Type string
}

// Start wraps one of these errors when the cause calls for a reaction of its own.
var (
	// ErrNoCapacity means that this type cannot be had now, but another may.
	ErrNoCapacity = errors.New("no capacity")
	// ErrConfig means that the request will fail until the configuration is changed.
	ErrConfig = errors.New("bad configuration")
)
