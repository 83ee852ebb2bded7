package openstack

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"go.yaml.in/yaml/v3"
)

type credentials struct {
	auth      gophercloud.AuthOptions
	endpoints gophercloud.EndpointOpts
	tls       *tls.Config
}

func findCredentials(cloud string) (credentials, error) {
	cloud = cmp.Or(cloud, os.Getenv("OS_CLOUD"))
	if cloud == "" && os.Getenv("OS_AUTH_URL") != "" {
		return fromVariables()
	}
	path, names, err := findCloudsFile()
	switch {
	case err != nil:
		return credentials{}, err
	case cloud == "" && len(names) == 1:
		cloud = names[0]
	case cloud == "":
		return credentials{}, fmt.Errorf("set the pool's cloud, or OS_CLOUD, to one of those in %s: %s", path, choices(names))
	case !slices.Contains(names, cloud):
		return credentials{}, fmt.Errorf("%s has no cloud %q, only: %s", path, cloud, choices(names))
	}
	found, err := parseCloud(clouds.WithLocations(path), clouds.WithCloudName(cloud))
	if err != nil {
		err = fmt.Errorf("cloud %q in %s: %w", cloud, path, err)
	}
	return found, err
}

// findCloudsFile looks where the openstack command does, and returns the names of the file's clouds.
func findCloudsFile() (path string, names []string, err error) {
	userConfig := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	places := []string{"clouds.yaml", filepath.Join(userConfig, "openstack", "clouds.yaml"), "/etc/openstack/clouds.yaml"}
	if stated := os.Getenv("OS_CLIENT_CONFIG_FILE"); stated != "" {
		places = []string{stated}
	}
	for _, path := range places {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		var file struct{ Clouds map[string]struct{} }
		if err := yaml.Unmarshal(text, &file); err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		return path, slices.Collect(maps.Keys(file.Clouds)), nil
	}
	return "", nil, fmt.Errorf("no credentials: save a clouds.yaml as %s, or source an openrc file and name no cloud", strings.Join(places, " or "))
}

// fromVariables stands in for gophercloud's AuthOptionsFromEnv, which knows neither the domain
// variables of a usual openrc file nor OS_CACERT.
func fromVariables() (credentials, error) {
	const name = "variables"
	env := os.Getenv
	text, err := yaml.Marshal(clouds.Clouds{Clouds: map[string]clouds.Cloud{name: {AuthInfo: &clouds.AuthInfo{
		AuthURL:                     env("OS_AUTH_URL"),
		Token:                       env("OS_TOKEN"),
		Username:                    env("OS_USERNAME"),
		UserID:                      env("OS_USER_ID"),
		Password:                    env("OS_PASSWORD"),
		ApplicationCredentialID:     env("OS_APPLICATION_CREDENTIAL_ID"),
		ApplicationCredentialName:   env("OS_APPLICATION_CREDENTIAL_NAME"),
		ApplicationCredentialSecret: env("OS_APPLICATION_CREDENTIAL_SECRET"),
		ProjectID:                   cmp.Or(env("OS_PROJECT_ID"), env("OS_TENANT_ID")),
		ProjectName:                 cmp.Or(env("OS_PROJECT_NAME"), env("OS_TENANT_NAME")),
		UserDomainID:                env("OS_USER_DOMAIN_ID"),
		UserDomainName:              env("OS_USER_DOMAIN_NAME"),
		ProjectDomainID:             env("OS_PROJECT_DOMAIN_ID"),
		ProjectDomainName:           env("OS_PROJECT_DOMAIN_NAME"),
		DomainID:                    env("OS_DOMAIN_ID"),
		DomainName:                  env("OS_DOMAIN_NAME"),
	}}}})
	if err != nil {
		return credentials{}, err
	}
	found, err := parseCloud(clouds.WithCloudsYAML(bytes.NewReader(text)), clouds.WithCloudName(name))
	if err != nil {
		err = fmt.Errorf("the OS_ variables: %w", err)
	}
	return found, err
}

func parseCloud(options ...clouds.ParseOption) (c credentials, err error) {
	defer func() {
		if recover() != nil { // which is how clouds.Parse takes an entry with no auth
			err = errors.New("it has no auth section")
		}
	}()
	if c.auth, c.endpoints, c.tls, err = clouds.Parse(options...); err != nil {
		return c, err
	}
	if c.auth.IdentityEndpoint == "" {
		return c, errors.New("it has no auth_url")
	}
	if err := chooseMethod(&c.auth); err != nil {
		return c, err
	}
	if scope := c.auth.Scope; scope != nil && scope.ProjectName != "" {
		chooseDomain(&scope.DomainID, &scope.DomainName)
	}
	_, err = c.auth.ToTokenV3CreateMap(nil) // fails if a value is missing
	return c, err
}

// chooseMethod leaves one way to log in. The openstack command overlooks spare values, and
// gophercloud refuses them.
func chooseMethod(auth *gophercloud.AuthOptions) error {
	if auth.UserID != "" {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	} else {
		chooseDomain(&auth.DomainID, &auth.DomainName)
	}
	switch {
	case auth.ApplicationCredentialSecret != "":
		if auth.ApplicationCredentialID+auth.ApplicationCredentialName == "" {
			return errors.New("there is a secret but no application_credential_id")
		}
		auth.Password, auth.TokenID = "", ""
	case auth.Password != "":
		auth.TokenID = ""
	case auth.TokenID != "": // which cannot be renewed
		*auth = gophercloud.AuthOptions{IdentityEndpoint: auth.IdentityEndpoint, TokenID: auth.TokenID, Scope: auth.Scope}
		return nil
	default: // the dashboard's clouds.yaml comes without the password
		if auth.Password = os.Getenv("OS_PASSWORD"); auth.Password == "" {
			return errors.New("there is no password or application credential; add one, or set OS_PASSWORD")
		}
	}
	auth.AllowReauth = true
	return nil
}

func chooseDomain(id, name *string) {
	switch {
	case *id != "":
		*name = ""
	case *name == "":
		*id = "default"
	}
}
