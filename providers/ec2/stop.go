package ec2

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/spillway/spillway/providers"
)

// List implements providers.Provider. A VM that ends by itself after this provider has known it
// alive is listed, with the reason, until it is stopped.
func (p *Provider) List(ctx context.Context) ([]providers.Instance, error) {
	began := time.Now()
	if err := p.look(ctx, ""); err != nil {
		return nil, err
	}
	return p.ledger.list(began), nil
}

// Stop implements providers.Provider. It returns once the instance is shutting down, which ends
// its bill and cannot be undone.
func (p *Provider) Stop(ctx context.Context, name string) error {
	if _, known := p.ledger.about(name); known {
		// This only looks for twins. While a zone is down listings may fail, and calls by id still work.
		_ = p.look(ctx, name)
	} else if _, err := p.await(ctx, name); err != nil {
		return err
	}
	err := p.settle(ctx, name)
	known, _ := p.ledger.about(name)
	for _, id := range known.alive() {
		err = errors.Join(err, p.terminate(ctx, id, known.instances[id].at))
	}
	if err == nil {
		p.ledger.close(name, known)
	}
	return err
}

// terminate takes one id, since a bad one would keep all the others in its call alive.
func (p *Provider) terminate(ctx context.Context, id string, seen time.Time) error {
	for {
		_, err := p.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
		if codeOf(err) != "InvalidInstanceID.NotFound" {
			return explain(err)
		}
		if time.Since(seen) > p.settings.grace() { // long gone, rather than too new to be known
			return nil
		}
		if err := p.pause(ctx); err != nil {
			return err
		}
	}
}

// Console implements providers.Remote.
func (p *Provider) Console(ctx context.Context, name string) (string, error) {
	err := p.look(ctx, name)
	known, _ := p.ledger.about(name)
	ids := append(known.alive(), slices.Collect(maps.Keys(known.instances))...)
	if len(ids) == 0 {
		return "", err
	}
	// Only Nitro types give the latest output. Others give what they last buffered.
	out, err := p.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &ids[0], Latest: aws.Bool(true)})
	if codeOf(err) == "UnsupportedOperation" {
		out, err = p.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &ids[0]})
	}
	if codeOf(err) == "InvalidInstanceID.NotFound" { // too new to have printed anything
		return "", nil
	}
	if err != nil {
		return "", explain(err)
	}
	text, err := base64.StdEncoding.DecodeString(aws.ToString(out.Output))
	return string(text), err
}
