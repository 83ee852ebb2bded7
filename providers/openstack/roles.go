package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/projects"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/spillway/spillway/providers"
)

// userOf returns nothing of what the token leaves out, which makes for the fewest rights.
func userOf(login gophercloud.AuthResult) (id string, roles []string) {
	v3, ok := login.(interface {
		ExtractUser() (*tokens.User, error)
		ExtractRoles() ([]tokens.Role, error)
	})
	if !ok {
		return "", nil
	}
	if user, err := v3.ExtractUser(); err == nil && user != nil {
		id = user.ID
	}
	list, _ := v3.ExtractRoles()
	for _, role := range list {
		roles = append(roles, strings.ToLower(role.Name))
	}
	return id, roles
}

// isAdmin goes by the role, as Nova does when it decides whom a lock stops.
func (c *Connection) isAdmin() bool { return slices.Contains(c.roles, "admin") }

func (c *Connection) boundToProject() bool { return c.found.auth.ApplicationCredentialSecret != "" }

var errNoRole = errors.New("Spillway's user is no member of its project, so it could not be booted there again") //nolint:staticcheck // a name

// as logs in to another project: not even an admin can make a server in one from outside.
func (c *Connection) as(ctx context.Context, project string) (*Connection, error) {
	if c.boundToProject() {
		return nil, misconfigured("an application credential is good for one project only: %w", errNoRole)
	}
	found := c.found
	found.auth.TenantID, found.auth.TenantName, found.auth.Scope = "", "", &gophercloud.AuthScope{ProjectID: project}
	there, err := logIn(ctx, found)
	if errors.Is(err, providers.ErrConfig) || err == nil && !there.isAdmin() && !slices.ContainsFunc(there.roles, isMemberRole) {
		return nil, misconfigured("project %s: %w", project, errNoRole)
	}
	return there, err
}

func isMemberRole(role string) bool { return strings.Trim(role, "_") == "member" }

// memberships returns the ids of the projects that the user can log in to.
func (c *Connection) memberships(ctx context.Context) ([]string, error) {
	ids := []string{c.Project.ID}
	if c.boundToProject() {
		return ids, nil
	}
	identity, err := c.Service("identity", openstack.NewIdentityV3)
	if err != nil {
		return nil, err
	}
	list, err := all(ctx, projects.ListAvailable(identity), projects.ExtractProjects)
	for _, p := range list {
		ids = append(ids, p.ID)
	}
	return ids, explain("listing the user's projects", err)
}

// projectID takes a name or an id.
func (c *Connection) projectID(ctx context.Context, wanted string) (string, error) {
	switch {
	case wanted == c.Project.ID || wanted == c.Project.Name:
		return c.Project.ID, nil
	case !c.isAdmin():
		return "", misconfigured("without the admin role only the project %s can be seen, not %q", c.Project.Name, wanted)
	}
	identity, err := c.Service("identity", openstack.NewIdentityV3)
	if err != nil {
		return "", err
	}
	list, err := all(ctx, projects.List(identity, nil), projects.ExtractProjects)
	if err != nil {
		return "", explain("listing projects", err)
	}
	if wanted == "" { // which choose would take for any
		return "", misconfigured("a project in scope has no name")
	}
	found, err := choose("project", wanted, list, func(p projects.Project) (string, string) { return p.ID, p.Name })
	return found.ID, err
}

// fetch decodes an answer straight into a struct. The library's pagers would first make maps of all
// that is in it, which for a thousand servers is tens of megabytes.
func fetch[T any](ctx context.Context, service *gophercloud.ServiceClient, path string, args ...any) (answer T, err error) {
	_, err = service.Get(ctx, service.ResourceBaseURL()+fmt.Sprintf(path, args...), &answer, nil) //nolint:bodyclose // gophercloud does
	return answer, err
}

func notFound(err error) bool { return gophercloud.ResponseCodeIs(err, http.StatusNotFound) }
