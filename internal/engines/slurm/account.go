package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spillway/spillway/internal/engines/slurm/cluster"
)

// Accounts from firstPerson up are people's. Those below include munge and slurm, which rule the cluster.
const firstPerson = 1000

// Account returns the one that an owner's tasks run as: that which the settings give the owner, or
// else that of the same name. The owner "" is whoever runs Spillway.
func (e *Engine) Account(owner string) (cluster.Account, error) {
	if known, ok := e.accounts.Load(owner); ok {
		return known.(cluster.Account), nil
	}
	account, err := e.findAccount(owner)
	if err == nil {
		e.accounts.Store(owner, account)
	}
	return account, err
}

func (e *Engine) findAccount(owner string) (cluster.Account, error) {
	self, err := cluster.LookUp(e.ctx, strconv.Itoa(os.Geteuid()))
	if err != nil {
		return self, err
	}
	user := cmp.Or(owner, self.Name)
	stated := e.options.Settings.Accounts[strings.ToLower(user)]
	name, advice := cmp.Or(stated, user), fmt.Sprintf("name one in the configuration, as in slurm: {accounts: {%s: NAME}}", user)
	account, err := cluster.LookUp(e.ctx, name)
	// A service's own account can read its state, so only the operator can give it to a user.
	own := account.UID == self.UID
	switch {
	case errors.Is(err, cluster.ErrNoAccount), err == nil && account.Name != name: // a user's name may be a number
		return account, fmt.Errorf("tasks on Slurm run as their owner's account, and there is no account %s: %s", name, advice)
	case err != nil:
		return account, err
	case account.UID == 0:
		return account, fmt.Errorf("tasks on Slurm never run as root, so they need another account: %s", advice)
	case stated == "" && owner != "" && (own || account.UID < firstPerson):
		return account, fmt.Errorf("tasks on Slurm run as their owner's account, and %s is not a person's: %s", name, advice)
	case !own && self.UID != 0:
		return account, fmt.Errorf("only root can submit jobs as %s, and Spillway runs as %s", name, self.Name)
	}
	return account, nil
}
