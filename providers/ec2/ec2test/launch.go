package ec2test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

func (c *Cloud) launch(form url.Values) answer {
	vm := &VM{Type: form.Get("InstanceType"), Spot: form.Get("InstanceMarketOptions.MarketType") == "spot", Tags: instanceTags(form), Launch: form}
	var err error
	if vm.UserData, err = base64.StdEncoding.DecodeString(form.Get("UserData")); err != nil || len(vm.UserData) > 16<<10 {
		return refuse(http.StatusBadRequest, "InvalidParameterValue", "User data is limited to 16384 bytes")
	}
	if len(form.Get("ClientToken")) > 64 {
		return refuse(http.StatusBadRequest, "InvalidParameterValue", "The client token is longer than 64 characters")
	}
	if form.Get("DryRun") == "true" {
		return c.ask(form)
	}
	subnet := c.ask(url.Values{"Action": {"DescribeSubnets"}, "SubnetId.1": {form.Get("SubnetId")}})
	if subnet.failed() {
		return subnet
	}
	vm.Zone = c.parse(subnet).at("subnetSet", "item", "availabilityZone").Text
	if earlier, ok := c.replay(vm); ok {
		return earlier
	}
	if refusal, ok := c.refusal(vm); ok {
		return refusal
	}
	result := c.ask(form)
	if !result.failed() {
		vm.ID, vm.answer, vm.launched = c.parse(result).at("instancesSet", "item", "instanceId").Text, result.body, time.Now()
		c.vms = append(c.vms, vm)
	}
	return result
}

// replay answers a launch whose client token has been used. A token counts only within its zone.
func (c *Cloud) replay(vm *VM) (answer, bool) {
	token := vm.Launch.Get("ClientToken")
	for _, earlier := range c.vms {
		switch {
		case token == "" || token != earlier.Launch.Get("ClientToken") || vm.Zone != earlier.Zone:
		case vm.Launch.Encode() != earlier.Launch.Encode():
			return refuse(http.StatusBadRequest, "IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s)."), true
		case !earlier.ended.IsZero():
			return refuse(http.StatusBadRequest, "IdempotentInstanceTerminated", "The client token is associated with a terminated instance."), true
		default:
			return answer{http.StatusOK, earlier.answer}, true
		}
	}
	return answer{}, false
}

// refusal answers a launch for which there is no room.
func (c *Cloud) refusal(vm *VM) (answer, bool) {
	if c.conditions.SoldOut != nil && c.conditions.SoldOut(vm.Type, vm.Zone) {
		return refuse(http.StatusInternalServerError, "InsufficientInstanceCapacity",
			fmt.Sprintf("We currently do not have sufficient %s capacity in the Availability Zone you requested (%s).", vm.Type, vm.Zone)), true
	}
	if offer, err := strconv.ParseFloat(vm.Launch.Get("InstanceMarketOptions.SpotOptions.MaxPrice"), 64); err == nil && offer < c.conditions.SpotPrices[vm.Type] {
		return refuse(http.StatusBadRequest, "SpotMaxPriceTooLow", "Your Spot request price is lower than the minimum required Spot request fulfillment price."), true
	}
	if c.conditions.VCPUs == 0 {
		return answer{}, false
	}
	kind := c.parse(c.ask(url.Values{"Action": {"DescribeInstanceTypes"}, "InstanceType.1": {vm.Type}}))
	vm.cpus, _ = strconv.Atoi(kind.at("instanceTypeSet", "item", "vCpuInfo", "defaultVCpus").Text) // moto refuses an unknown type
	used := vm.cpus
	for _, other := range c.vms {
		if other.ended.IsZero() && !other.Stopped && other.Spot == vm.Spot {
			used += other.cpus
		}
	}
	if vm.Spot {
		return refuse(http.StatusBadRequest, "MaxSpotInstanceCountExceeded", "Max spot instance count exceeded"), used > c.conditions.VCPUs
	}
	return refuse(http.StatusBadRequest, "VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit allows."), used > c.conditions.VCPUs
}

func instanceTags(form url.Values) map[string]string {
	tags := map[string]string{}
	for i := 1; form.Has(fmt.Sprintf("TagSpecification.%d.ResourceType", i)); i++ {
		spec := fmt.Sprint("TagSpecification.", i)
		for j := 1; form.Get(spec+".ResourceType") == "instance" && form.Has(fmt.Sprintf("%s.Tag.%d.Key", spec, j)); j++ {
			tag := fmt.Sprint(spec, ".Tag.", j)
			tags[form.Get(tag+".Key")] = form.Get(tag + ".Value")
		}
	}
	return tags
}
