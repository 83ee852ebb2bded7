package ec2

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/spillway/spillway/providers"
)

// maxLives bounds how often one request is started again after its VM has ended.
const maxLives = 20

// errSpent means that a client token has launched an instance that is gone, and will launch no other.
var errSpent = errors.New("the request's instance has been terminated")

// Start implements providers.Provider. It tries the subnets in order, and goes on to the next only
// when it is sure that the last launched nothing.
func (p *Provider) Start(ctx context.Context, r providers.Request) error {
	p.ledger.expect(r.Name)
	if r.Type.Price <= 0 {
		return misconfigured("the price of %s is unknown, so no budget can cover it; state its price", r.Type.Name)
	}
	launch, err := p.draft(ctx, r)
	if err != nil {
		return err
	}
	return p.place(ctx, r, launch)
}

// place launches a drafted request, unless its VM exists.
func (p *Provider) place(ctx context.Context, r providers.Request, launch ec2.RunInstancesInput) error {
	subnets, err := p.network(ctx)
	if err != nil {
		return err
	}
	if err := p.look(ctx, r.Name); err != nil {
		return err
	}
	if err := p.settle(ctx, r.Name); err != nil {
		return err
	}
	if known, _ := p.ledger.about(r.Name); len(known.alive()) > 0 {
		return nil
	}
	for _, s := range subnets {
		where := market{r.Type.Name, s.id, r.Spot}
		if err = p.soldOut.recent(where); err != nil {
			continue
		}
		launch.SubnetId = &s.id
		if err = p.launch(ctx, r, launch); !errors.Is(err, providers.ErrNoCapacity) {
			return err
		}
		p.soldOut.note(where, err, p.settings.Lag)
	}
	return err
}

// launch starts the VM in one subnet. Its client token is the same in any process, and differs
// whenever EC2 would take the request for another.
func (p *Provider) launch(ctx context.Context, r providers.Request, launch ec2.RunInstancesInput) error {
	for life := range maxLives {
		identity := fmt.Appendf(nil, "%q %q %q %t %q %q %d", p.owner, r.Name, r.Type.Name, r.Spot, r.UserData, *launch.SubnetId, life)
		launch.ClientToken = aws.String(fmt.Sprintf("%x", sha256.Sum256(identity)))
		if err := p.run(ctx, r.Name, &doubt{&launch, time.Now()}, false); !errors.Is(err, errSpent) {
			return err
		}
	}
	return fmt.Errorf("%s has been started and terminated %d times: %w", r.Name, maxLives, errSpent)
}

// settle learns the outcome of a launch that is in doubt, by repeating it.
func (p *Provider) settle(ctx context.Context, name string) error {
	known, _ := p.ledger.about(name)
	if known.doubt == nil {
		return nil
	}
	if time.Since(known.doubt.since) > p.settings.grace() { // a listing would show it by now
		if err := p.look(ctx, name); err != nil {
			return err
		}
		p.ledger.setDoubt(name, nil)
		return nil
	}
	err := p.run(ctx, name, known.doubt, true)
	if known, _ = p.ledger.about(name); known.doubt != nil {
		return err
	}
	return nil
}

// run makes one launch, with the SDK's retries, and leaves it in the ledger if its outcome is unknown.
func (p *Provider) run(ctx context.Context, name string, d *doubt, unsure bool) error {
	out, err := p.ec2.RunInstances(ctx, d.launch, watchAttempts(&unsure))
	switch code := codeOf(err); {
	case err == nil && len(out.Instances) == 0:
		unsure, err = true, errors.New("EC2 accepted the launch and named no instance")
	case err == nil && ended(&out.Instances[0]), code == "IdempotentInstanceTerminated":
		unsure, err = false, errSpent
	case err == nil:
		unsure = false
		p.ledger.saw(name, &out.Instances[0])
		if known, _ := p.ledger.about(name); len(known.alive()) == 0 { // a stale answer about one that we stopped
			err = errSpent
		}
	case code == "IdempotentParameterMismatch": // an earlier process launched it, with other settings
		unsure, err = false, p.adopt(ctx, name)
	default:
		err = explain(err)
		// A repeat of a launch that worked would have got its answer, so these show that none did.
		unsure = unsure && !errors.Is(err, providers.ErrNoCapacity) && !errors.Is(err, providers.ErrQuota) &&
			(!errors.Is(err, providers.ErrConfig) || !strings.Contains(code, ".NotFound"))
	}
	if !unsure {
		p.ledger.setDoubt(name, nil)
		return err
	}
	p.ledger.setDoubt(name, d)
	return fmt.Errorf("it is not known whether %s was launched: %w", name, err)
}

// adopt looks for the instance that an earlier process launched, and returns errSpent if it is gone.
func (p *Provider) adopt(ctx context.Context, name string) error {
	found, err := p.await(ctx, name)
	if err == nil && !found {
		return errSpent
	}
	return err
}

// await looks for a name until it is alive, or an earlier process's launch would have shown.
func (p *Provider) await(ctx context.Context, name string) (found bool, err error) {
	for {
		conclusive := time.Now().After(p.settled)
		err := p.look(ctx, name)
		if known, _ := p.ledger.about(name); len(known.alive()) > 0 || conclusive || err != nil {
			return len(known.alive()) > 0, err
		}
		if err := p.pause(ctx); err != nil {
			return false, err
		}
	}
}

// watchAttempts sets unsure if any attempt was sent and got no clear refusal. The last attempt's
// error is not enough: a launch may work, lose its answer, and be throttled when it is retried.
func watchAttempts(unsure *bool) func(*ec2.Options) {
	watch := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		_, kind := cause(codeOf(err))
		answer, ok := out.RawResponse.(*smithyhttp.Response)
		refused := ok && answer.StatusCode >= http.StatusBadRequest && answer.StatusCode < http.StatusInternalServerError
		*unsure = *unsure || err != nil && kind == nil && !refused
		return out, metadata, err
	}
	return ec2.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("WatchAttempts", watch), middleware.Before)
	})
}

// A market is what runs out: a type in a subnet, on demand or spot.
type market struct {
	kind, subnet string
	spot         bool
}

// refusals keeps the few launches that EC2 allows from being spent where there has just been no room.
type refusals struct{ byMarket sync.Map }

type refusal struct {
	err   error
	until time.Time
}

func (r *refusals) note(m market, err error, coolOff time.Duration) {
	r.byMarket.Store(m, refusal{err, time.Now().Add(coolOff)})
}

func (r *refusals) recent(m market) error {
	if last, ok := r.byMarket.Load(m); ok && time.Now().Before(last.(refusal).until) {
		return last.(refusal).err
	}
	return nil
}
