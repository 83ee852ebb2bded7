package ec2test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

func (c *Cloud) find(id string) *VM {
	if i := slices.IndexFunc(c.vms, func(vm *VM) bool { return vm.ID == id }); i >= 0 {
		return c.vms[i]
	}
	return nil
}

// unknown answers a call that names an instance that does not exist, or is younger than lag.
func (c *Cloud) unknown(lag time.Duration, ids ...string) (answer, bool) {
	for _, id := range ids {
		if vm := c.find(id); vm == nil || time.Since(vm.launched) < lag {
			return refuse(http.StatusBadRequest, "InvalidInstanceID.NotFound", fmt.Sprintf("The instance ID '%s' does not exist", id)), true
		}
	}
	return answer{}, false
}

// terminate ends every instance named or, if one is unknown, none.
func (c *Cloud) terminate(form url.Values, reason string, lag time.Duration) answer {
	ids := list(form, "InstanceId")
	if refusal, ok := c.unknown(lag, ids...); ok {
		return refusal
	}
	result := c.ask(form)
	for _, id := range ids {
		if vm := c.find(id); !result.failed() && vm.ended.IsZero() {
			vm.ended, vm.reason = time.Now(), reason
		}
	}
	return result
}

// alter starts, stops or tags one instance.
func (c *Cloud) alter(call Call) answer {
	id := cmp.Or(call.Form.Get("InstanceId.1"), call.Form.Get("ResourceId.1"))
	if refusal, ok := c.unknown(c.conditions.Lag, id); ok {
		return refusal
	}
	switch vm := c.find(id); {
	case call.Action == "CreateTags":
		vm.Tags = maps.Clone(vm.Tags)
		vm.Tags[call.Form.Get("Tag.1.Key")] = call.Form.Get("Tag.1.Value")
	case !vm.ended.IsZero():
		return refuse(http.StatusBadRequest, "IncorrectInstanceState", "The instance is not in a state from which it can be started or stopped.")
	case call.Action == "StopInstances":
		vm.Stopped = true
	case vm.Stopped:
		if refusal, ok := c.refusal(vm); ok {
			return refusal
		}
		vm.Stopped = false
	}
	return c.ask(call.Form)
}

// describe lets moto filter, among the instances that have come into view, and pages by itself.
func (c *Cloud) describe(form url.Values) answer {
	query, tokens := c.filters(form)
	query.Set("Filter.1.Name", "instance-id")
	query.Set("Filter.1.Value.1", "i-none")
	for _, vm := range c.vms {
		if time.Since(vm.launched) >= c.conditions.Lag && (tokens == nil || slices.Contains(tokens, vm.Launch.Get("ClientToken"))) {
			query.Set(fmt.Sprint("Filter.1.Value.", len(list(query, "Filter.1.Value"))+1), vm.ID)
		}
	}
	result := c.ask(query)
	if result.failed() {
		return result
	}
	root := c.parse(result)
	reservations := root.at("reservationSet")
	if size := c.conditions.PageSize; size > 0 {
		from, _ := strconv.Atoi(form.Get("NextToken")) // the first page has none
		if from+size < len(reservations.Children) {
			root.at("nextToken").Text = strconv.Itoa(from + size)
		}
		reservations.Children = reservations.Children[min(from, len(reservations.Children)):min(from+size, len(reservations.Children))]
	}
	for _, reservation := range reservations.Children {
		for _, instance := range reservation.at("instancesSet").Children {
			c.retouch(instance)
		}
	}
	return c.render(root)
}

// filters returns a listing's call to moto, with its first filter left free, and the values of the
// client-token filter, which moto cannot apply.
func (c *Cloud) filters(form url.Values) (query url.Values, tokens []string) {
	query = url.Values{"Action": {"DescribeInstances"}}
	for i, id := range list(form, "InstanceId") {
		query.Set(fmt.Sprint("InstanceId.", i+1), id)
	}
	for from, to := 1, 2; !c.conditions.IgnoreFilters && form.Has(fmt.Sprintf("Filter.%d.Name", from)); from++ {
		name, values := form.Get(fmt.Sprintf("Filter.%d.Name", from)), list(form, fmt.Sprintf("Filter.%d.Value", from))
		if name == "client-token" {
			tokens = values
			continue
		}
		query.Set(fmt.Sprintf("Filter.%d.Name", to), name)
		for i, value := range values {
			query.Set(fmt.Sprintf("Filter.%d.Value.%d", to, i+1), value)
		}
		to++
	}
	return query, tokens
}

// retouch makes moto's description of an instance what EC2's would be.
func (c *Cloud) retouch(instance *node) {
	switch vm := c.find(instance.at("instanceId").Text); {
	case c.conditions.Sparse:
		instance.Children = slices.DeleteFunc(instance.Children, func(n *node) bool {
			return n.XMLName.Local == "instanceState" || n.XMLName.Local == "instanceType"
		})
	case vm.ended.IsZero():
	case time.Since(vm.ended) < c.conditions.Lag:
		instance.at("instanceState", "name").Text, instance.at("instanceState", "code").Text = "running", "16"
		instance.at("stateReason").Children = nil
	default:
		instance.at("stateReason", "code").Text, instance.at("stateReason", "message").Text = vm.reason, vm.reason
	}
}
