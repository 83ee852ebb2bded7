package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/spillway/spillway/providers"
)

// UntilTag holds a loan's end, in Unix seconds. The VM reads it every ten seconds.
const UntilTag = "spillway:until"

// Prices are those that the operator has stated. What is left out is looked up.
type Prices struct {
	Types           []providers.Type
	DiskPerGiBMonth float64 // of gp3
}

// A Lender is the providers.PaidLender of one pool of one installation.
type Lender struct {
	p      *Provider
	prices Prices
	// stopping has the ids of instances that were last told to stop, which a listing may still show as running.
	stopping sync.Map
}

var _ providers.PaidLender = (*Lender)(nil)

// OpenLender returns the lender of an owner's loans, and calls nothing. The pool's image is only a
// default. Its key pair and instance profile are the operator's, and are not put on people's VMs.
func OpenLender(ctx context.Context, owner Owner, s Settings, prices Prices) (*Lender, error) {
	s.KeyName, s.InstanceProfile = "", ""
	p, err := Open(ctx, owner, s)
	if err != nil {
		return nil, err
	}
	p.nameTag = LoanTag
	return &Lender{p: p, prices: prices}, nil
}

// find returns the loan's instances that have not ended, oldest first. If there are none, absent
// says whether that is sure: EC2 is slow to show a new one.
func (l *Lender) find(ctx context.Context, name string) (found []types.Instance, absent bool, err error) {
	if name == "" {
		return nil, false, misconfigured("a loan needs a name")
	}
	began := time.Now()
	if found, err = l.p.find(ctx, name); err != nil {
		return nil, false, err
	}
	known, met := l.p.ledger.about(name)
	alive := known.alive()
	found = slices.DeleteFunc(found, func(i types.Instance) bool { return !slices.Contains(alive, aws.ToString(i.InstanceId)) })
	slices.SortFunc(found, func(a, b types.Instance) int {
		return cmp.Or(aws.ToTime(a.LaunchTime).Compare(aws.ToTime(b.LaunchTime)), cmp.Compare(*a.InstanceId, *b.InstanceId))
	})
	expected := slices.ContainsFunc(alive, func(id string) bool { return began.Sub(known.instances[id].at) < l.p.settings.grace() })
	return found, !expected && known.doubt == nil && (met || began.After(l.p.settled)), nil
}

// Run implements providers.Lender. Calling it with another Until moves the time at which the VM
// stops itself, as often and as far as is wanted.
func (l *Lender) Run(ctx context.Context, loan providers.Loan) (vm providers.Lent, running bool, err error) {
	if loan.Until <= 0 {
		return vm, false, errNoEnd
	}
	found, absent, err := l.find(ctx, loan.Name)
	switch {
	case err != nil:
		return vm, false, err
	case len(found) == 0 && loan.Resumes && absent:
		return vm, false, providers.ErrGone
	case len(found) == 0 && loan.Resumes:
		return vm, false, l.p.settle(ctx, loan.Name)
	case len(found) == 0:
		return vm, false, l.boot(ctx, loan)
	}
	i := &found[0]
	vm = providers.Lent{ID: *i.InstanceId, Addresses: slices.DeleteFunc(
		[]string{aws.ToString(i.PublicIpAddress), aws.ToString(i.PrivateIpAddress)}, func(address string) bool { return address == "" })}
	if err := l.moveEnd(ctx, i, loan); err != nil {
		return vm, false, err
	}
	if !loan.Resumes { // after a restart, the time of launch no longer tells which came first
		for _, twin := range found[1:] {
			_ = l.p.terminate(ctx, *twin.InstanceId, time.Time{}) // the next step tries again
		}
	}
	if _, stale := l.stopping.Load(vm.ID); !stale && stateOf(i) != types.InstanceStateNameStopped {
		return vm, stateOf(i) == types.InstanceStateNameRunning, nil
	}
	if over(loan) {
		return vm, false, errNoEnd
	}
	if _, err = l.p.ec2.StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{vm.ID}}); err == nil {
		l.stopping.Delete(vm.ID)
	}
	return vm, false, unlessEarly(err)
}

var errNoEnd = fmt.Errorf("%w: a VM on EC2 is started only with an end that is still to come", providers.ErrConfig)

func over(loan providers.Loan) bool { return loan.Until <= float64(time.Now().Unix()) }

// boot launches no second instance in place of one that EC2 accepted and then gave up.
func (l *Lender) boot(ctx context.Context, loan providers.Loan) error {
	known, _ := l.p.ledger.about(loan.Name)
	switch exists, trouble := known.status(); {
	case !exists && over(loan):
		return errNoEnd
	case !exists:
		l.p.ledger.expect(loan.Name)
		return l.launch(ctx, loan)
	case trouble == nil || errors.Is(trouble, providers.ErrNoCapacity) || errors.Is(trouble, providers.ErrQuota):
		return trouble
	default:
		return fmt.Errorf("%w: %w", providers.ErrBroken, trouble)
	}
}

func (l *Lender) moveEnd(ctx context.Context, i *types.Instance, loan providers.Loan) error {
	if tagValue(i, UntilTag) == untilOf(loan) {
		return nil
	}
	_, err := l.p.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*i.InstanceId}, Tags: []types.Tag{tag(UntilTag, untilOf(loan))}})
	return explain(err)
}

// unlessEarly drops the refusal of an instance that is still on its way from one state to another.
func unlessEarly(err error) error {
	if code := codeOf(err); code == "IncorrectInstanceState" || code == "InvalidInstanceID.NotFound" {
		return nil
	}
	return explain(err)
}

// Keep implements providers.Lender. It goes by the answer to the call, since a listing may be
// stale. A VM that does not exist costs nothing, so it counts as kept.
func (l *Lender) Keep(ctx context.Context, name string) (bool, error) {
	if err := l.p.settle(ctx, name); err != nil {
		return false, err
	}
	found, absent, err := l.find(ctx, name)
	if err != nil || len(found) == 0 {
		return absent, err
	}
	kept := true
	for _, i := range found {
		l.stopping.Store(*i.InstanceId, true)
		out, err := l.p.ec2.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: []string{*i.InstanceId}})
		if err != nil {
			return false, unlessEarly(err)
		}
		kept = kept && slices.ContainsFunc(out.StoppingInstances, func(change types.InstanceStateChange) bool {
			return change.PreviousState != nil && change.PreviousState.Name == types.InstanceStateNameStopped
		})
	}
	return kept, nil
}

// Destroy implements providers.Lender. For a name that it has not met, it waits until a launch by
// an earlier process would have shown.
func (l *Lender) Destroy(ctx context.Context, name string) (bool, error) {
	known, _ := l.p.ledger.about(name)
	for id := range known.instances {
		l.stopping.Delete(id)
	}
	err := l.p.Stop(ctx, name)
	return err == nil, err
}

// Loans implements providers.Lender.
func (l *Lender) Loans(ctx context.Context) (names []string, err error) {
	list, err := l.p.List(ctx)
	for _, vm := range list {
		if known, _ := l.p.ledger.about(vm.Name); len(known.alive()) > 0 {
			names = append(names, vm.Name)
		}
	}
	return names, err
}
