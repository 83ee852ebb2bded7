package openstack_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

// giveCredentials leaves only these variables and this clouds.yaml, where URL is the cloud's.
func giveCredentials(t *testing.T, url, variables, file string) {
	t.Helper()
	clearVariables(t)
	setVariables(t, strings.ReplaceAll(variables, "=URL", "="+url))
	if file != "" {
		must(t, os.WriteFile(os.Getenv("OS_CLIENT_CONFIG_FILE"), []byte(strings.ReplaceAll(file, "URL", url)), 0o600))
	}
}

func TestCredentialsAsPeopleHaveThem(t *testing.T) {
	const (
		user       = `"identity": {"methods": ["password"], "password": {"user": {"name": "me", "password": "a:#'b", "domain": {"name": "Lab"}}}}`
		credential = `"identity": {"methods": ["application_credential"], "application_credential": {"id": "i", "secret": "s"}}`
		openrc     = "OS_AUTH_URL=URL OS_USERNAME=me OS_PASSWORD=a:#'b OS_USER_DOMAIN_NAME=Lab OS_PROJECT_NAME=batch "
		file       = "clouds:\n  openstack:\n    auth: {auth_url: 'URL', application_credential_id: i, application_credential_secret: s}\n"
	)
	for name, c := range map[string]struct{ cloud, variables, file, want string }{
		"the dashboard's openrc": {variables: openrc + "OS_PROJECT_ID=p OS_PROJECT_DOMAIN_ID=d", want: user + `, "scope": {"project": {"id": "p"}}`},
		"a domain by id and name": {
			variables: openrc + "OS_PROJECT_DOMAIN_ID=d OS_PROJECT_DOMAIN_NAME=D",
			want:      user + `, "scope": {"project": {"name": "batch", "domain": {"id": "d"}}}`,
		},
		"a credential beside an old password": {variables: openrc + "OS_APPLICATION_CREDENTIAL_ID=i OS_APPLICATION_CREDENTIAL_SECRET=s", want: credential},
		"a token": {
			variables: "OS_AUTH_URL=URL OS_TOKEN=t OS_PROJECT_ID=p",
			want:      `"identity": {"methods": ["token"], "token": {"id": "t"}}, "scope": {"project": {"id": "p"}}`,
		},
		"the only cloud":           {file: file, want: credential},
		"saved on Windows":         {file: "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), want: credential},
		"the pool's before all":    {cloud: "openstack", variables: openrc + "OS_CLOUD=other", file: file + "  other: {}\n", want: credential},
		"OS_CLOUD before the rest": {variables: openrc + "OS_CLOUD=openstack", file: file + "  other: {}\n", want: credential},
		"the dashboard's clouds.yaml": {
			variables: "OS_PASSWORD=a:#'b", want: user + `, "scope": {"project": {"id": "p"}}`,
			file: "clouds: {openstack: {auth: {auth_url: 'URL', username: me, project_id: p, project_name: batch, user_domain_name: Lab}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			giveCredentials(t, m.url+"/v3", c.variables, c.file)
			_, err := openstack.Connect(t.Context(), c.cloud, "")
			must(t, err)
			expectJSON(t, m.login, `{"auth": {`+c.want+`}}`)
		})
	}
}

func TestFaultyCredentialsSayWhatToChange(t *testing.T) {
	for _, c := range []struct{ cloud, file, want string }{
		{"", "", "no credentials: save a clouds.yaml"},
		{"", "clouds: {a: {}, b: {}}", "to one of those in"},
		{"c", "clouds: {a: {}, b: {}}", `no cloud "c", only: a, b`},
		{"", "clouds: {a: {region_name: One}}", "no auth section"},
		{"", "clouds: {a: {auth: {username: me}}}", "no auth_url"},
		{"", "clouds: {a: {auth: {auth_url: 'URL', username: me}}}", "no password"},
		{"", "clouds: {a: {auth: {auth_url: 'URL', password: p}}}", "Username"},
		{"", "clouds: {a: {auth: {auth_url: 'URL', application_credential_secret: s}}}", "application_credential_id"},
		{"", "clouds: [", "clouds.yaml: yaml: line 1"},
	} {
		giveCredentials(t, newMock(t).url+"/v3", "", c.file)
		_, err := openstack.Connect(t.Context(), c.cloud, "")
		expectError(t, err, providers.ErrConfig, c.want)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(newMock(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("OS_AUTH_URL", server.URL+"/v3")
	p := open(openstack.Settings{})
	_, err := p.List(t.Context())
	expectError(t, err, providers.ErrConfig, "OS_CACERT")

	path := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("OS_CACERT", path)
	expectListed(t, p)
}
