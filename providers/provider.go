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
	// Console returns the end of what a VM that has not been stopped has printed, or "". It is
	// all there is to tell why a VM never joined.
	Console(ctx context.Context, name string) (string, error)
}

// A Request describes a VM to start.
type Request struct {
	Name string // chosen and stored by the caller before the call
	Type Type
	Spot bool
	Host string // of an Estate; empty leaves the choice to the cloud
	Join Join
	// UserData is the script that a cloud's VM runs when it first boots.
	UserData []byte
}

// Join tells a new VM's worker where to report.
type Join struct {
	URL    string
	Secret string // good for this VM alone, and only once
	Pin    string // of the certificate at URL, if that is not one that the VM trusts anyway
}

// An Instance is a VM that exists.
type Instance struct {
	Name, Type string
	// Err is set if the cloud has given the VM up, though it still has to be stopped. It wraps
	// the same errors as Start.
	Err error
}

// A Remote is a provider whose VMs are a real cloud's.
type Remote interface {
	Provider
	// Types returns the named types as the cloud describes them or, given no names, a useful
	// choice of them. What it cannot learn, such as MIPS or a price, is left zero.
	Types(ctx context.Context, names []string) ([]Type, error)
	// Check tries the credentials, image, network and quota for these types, and starts nothing.
	Check(ctx context.Context, types []Type) []Finding
}

// A Finding is the result of one check.
type Finding struct {
	Subject string // such as "credentials" or "image"
	Detail  string // what was found
	Off     bool   // nothing is wrong, but Detail tells of something that cannot be had
	Err     error  // what is wrong and what to change, or nil
}

// Start wraps one of these errors when the cause calls for a reaction of its own.
var (
	// ErrNoCapacity means that this type cannot be had now, but another may.
	ErrNoCapacity = errors.New("no capacity")
	// ErrQuota means that the account may have no more until some are stopped.
	ErrQuota = errors.New("over quota")
	// ErrThrottled means that the cloud wants fewer calls, and the same one may be made later.
	ErrThrottled = errors.New("throttled")
	// ErrConfig means that the request will fail until the configuration is changed.
	ErrConfig = errors.New("bad configuration")
	// ErrReclaimed means that the cloud took a spot VM back. It is found only in Instance.Err.
	ErrReclaimed = errors.New("reclaimed")
)
