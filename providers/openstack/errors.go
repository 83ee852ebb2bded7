package openstack

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers"
)

func misconfigured(format string, args ...any) error {
	return fmt.Errorf("%w: %w", providers.ErrConfig, fmt.Errorf(format, args...))
}

// explain words the failure of a call, and gives it the kind that says how to react.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	if renewal, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return explain(doing+": logging in again", renewal.ErrReauth)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return misconfigured("%s: %w; name the cloud's authority with cacert or OS_CACERT", doing, err)
	}
	answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return fmt.Errorf("%s: %w", doing, err)
	}
	message := messageOf(answer)
	switch code := answer.Actual; {
	case code == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s: %s", providers.ErrThrottled, doing, message)
	case (code == http.StatusForbidden || code == http.StatusRequestEntityTooLarge) && aboutQuota(message):
		return fmt.Errorf("%w: %s: %s", providers.ErrQuota, doing, message)
	case code == http.StatusUnauthorized:
		return misconfigured("%s: the credentials are wrong or have expired, or are not for this project", doing)
	case code == http.StatusForbidden:
		return misconfigured("%s: the cloud does not allow it: %s", doing, message)
	case code == http.StatusNotAcceptable:
		return misconfigured("%s: the compute service must be from Stein or later: %s", doing, message)
	case code == http.StatusBadRequest, code == http.StatusConflict && mentions(message, "multiple"): // a name is ambiguous
		return misconfigured("%s: %s", doing, message)
	default:
		return fmt.Errorf("%s: HTTP %d: %s", doing, code, message)
	}
}

// refused reports whether the cloud turned a call down, so that it surely had no effect.
func refused(err error) bool {
	if _, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return true
	}
	answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	return ok && answer.Actual < http.StatusInternalServerError
}

// messageOf unwraps the {"kind": {"message": ...}} in which the services answer. A proxy's page
// of HTML is left out.
func messageOf(answer gophercloud.ErrUnexpectedResponseCode) string {
	var body map[string]struct{ Message string }
	if json.Unmarshal(answer.Body, &body) == nil {
		for _, fault := range body {
			if fault.Message != "" {
				return fault.Message
			}
		}
	}
	return http.StatusText(answer.Actual)
}

// aboutQuota goes by the words, since Nova answers 403 for quota and policy alike.
func aboutQuota(message string) bool {
	return !mentions(message, "policy doesn't allow") &&
		mentions(message, "quota", "limitexceeded", "maximum number of ports", "maximum number of volumes")
}

func mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// faultOf says why the cloud has given a server up.
func faultOf(fault servers.Fault) error {
	message := cmp.Or(strings.TrimSpace(fault.Message), "the cloud gives no reason")
	switch {
	case fault.Code == http.StatusRequestEntityTooLarge || aboutQuota(message):
		return fmt.Errorf("%w: %s", providers.ErrQuota, message)
	case mentions(message, "no valid host", "exceeded maximum number of retries", "insufficient compute resources", "no fixed ip"):
		return fmt.Errorf("%w: %s", providers.ErrNoCapacity, message)
	default:
		return fmt.Errorf("the server is in ERROR: %s", message)
	}
}

// choices lists names for a message.
func choices(names []string) string {
	const most = 12
	names = slices.Sorted(slices.Values(names))
	switch {
	case len(names) == 0:
		return "(none)"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	default:
		return strings.Join(names, ", ")
	}
}
