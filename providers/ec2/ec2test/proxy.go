package ec2test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// An answer is what moto or the proxy says to a call.
type answer struct {
	status int
	body   []byte
}

func (a answer) failed() bool { return a.status != http.StatusOK }

// ServeHTTP answers a call. One that has begun takes effect even if its caller dies.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	call := identify(r, body)
	// Launches that queue for the lock behind a slow moto must not seem to have come together.
	tooSoon := call.Action == "RunInstances" && !c.launches.Allow()
	c.mu.Lock()
	c.calls = append(c.calls, call)
	hook := c.conditions.Hook
	c.mu.Unlock()
	if hook == nil {
		hook = func(Call) *Fault { return nil }
	}

	var result answer
	fault := hook(call)
	if fault == nil {
		result = c.perform(call, tooSoon, r.Header, body)
		call.Done = true
		fault = hook(call)
	}
	if fault != nil {
		if *fault == (Fault{}) {
			panic(http.ErrAbortHandler)
		}
		result = fault.answer(call.Service)
	}
	w.WriteHeader(result.status)
	_, _ = w.Write(result.body) // the caller may be gone
}

func identify(r *http.Request, body []byte) (call Call) {
	if scope := strings.Split(r.Header.Get("Authorization"), "/"); len(scope) > 3 { // key/date/region/service/…
		call.Service = scope[3]
	}
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		call.Action = action
		return call
	}
	call.Form, _ = url.ParseQuery(string(body)) // moto refuses what is malformed
	call.Action = call.Form.Get("Action")
	return call
}

func (c *Cloud) perform(call Call, tooSoon bool, header http.Header, body []byte) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch call.Action {
	case "RunInstances":
		if c.conditions.Throttle && tooSoon {
			return refuse(http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded.")
		}
		return c.launch(call.Form)
	case "DescribeInstances":
		return c.describe(call.Form)
	case "TerminateInstances":
		return c.terminate(call.Form, Terminated, c.conditions.Lag)
	case "StartInstances", "StopInstances", "CreateTags":
		return c.alter(call)
	case "GetConsoleOutput":
		if refusal, ok := c.unknown(c.conditions.Lag, call.Form.Get("InstanceId")); ok {
			return refusal
		}
		return c.forward(header, body)
	case "DescribeSpotPriceHistory":
		return c.spotPrices(call.Form)
	case "GetProducts":
		return c.products(body)
	case "GetServiceQuota":
		return answer{http.StatusOK, fmt.Appendf(nil, `{"Quota":{"Value":%d}}`, cmp.Or(c.conditions.VCPUs, 1<<20))}
	default:
		return c.forward(header, body)
	}
}

func (c *Cloud) forward(header http.Header, body []byte) answer {
	request, err := http.NewRequest(http.MethodPost, c.moto, bytes.NewReader(body))
	if err != nil {
		return c.broken(err)
	}
	request.Header = header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return c.broken(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return c.broken(err)
	}
	return answer{response.StatusCode, body}
}

// ask makes a call to moto's EC2, which reads the service and region from a signature that it does not check.
func (c *Cloud) ask(form url.Values) answer {
	form = maps.Clone(form)
	form.Set("Version", "2016-11-15")
	return c.forward(http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=testbed/20270101/us-east-1/ec2/aws4_request, SignedHeaders=host, Signature=0"},
		"Content-Type":  {"application/x-www-form-urlencoded"},
	}, []byte(form.Encode()))
}

// broken fails the test for a fault of the bed.
func (c *Cloud) broken(err error) answer {
	c.t.Errorf("the proxy to moto: %v", err)
	return answer{http.StatusBadGateway, nil}
}

func (f Fault) answer(service string) answer {
	status, message := cmp.Or(f.Status, http.StatusBadRequest), cmp.Or(f.Message, f.Code)
	if service != "ec2" {
		body, _ := json.Marshal(map[string]string{"__type": f.Code, "message": message}) // strings always encode
		return answer{status, body}
	}
	return answer{status, fmt.Appendf(nil, "<Response><Errors><Error><Code>%s</Code><Message>%s</Message></Error></Errors><RequestID>0</RequestID></Response>",
		html.EscapeString(f.Code), html.EscapeString(message))}
}

func refuse(status int, code, message string) answer {
	return Fault{status, code, message}.answer("ec2")
}

// list returns the values of prefix.1, prefix.2 and so on.
func list(form url.Values, prefix string) (values []string) {
	for i := 1; form.Has(fmt.Sprint(prefix, ".", i)); i++ {
		values = append(values, form.Get(fmt.Sprint(prefix, ".", i)))
	}
	return values
}

// A node is an element of an answer.
type node struct {
	XMLName  xml.Name
	Text     string  `xml:",chardata"`
	Children []*node `xml:",any"`
}

// at returns the first element down a path, and makes it if there is none.
func (n *node) at(path ...string) *node {
	if len(path) == 0 {
		return n
	}
	for _, child := range n.Children {
		if child.XMLName.Local == path[0] {
			return child.at(path[1:]...)
		}
	}
	n.Children = append(n.Children, &node{XMLName: xml.Name{Local: path[0]}})
	return n.at(path...)
}

func (c *Cloud) parse(a answer) *node {
	var root node
	if err := xml.Unmarshal(a.body, &root); err != nil {
		c.broken(err)
	}
	return &root
}

func (c *Cloud) render(root *node) answer {
	body, err := xml.Marshal(root)
	if err != nil {
		return c.broken(err)
	}
	return answer{http.StatusOK, body}
}
