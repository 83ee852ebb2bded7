package ec2

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"github.com/spillway/spillway/providers"
)

// ErrCredentials means that the credentials are missing, wrong or expired. It wraps providers.ErrConfig.
var ErrCredentials = fmt.Errorf("%w: no valid AWS credentials", providers.ErrConfig)

const signIn = "renew them (aws sso login, aws configure) or name another profile, and check this machine's clock"

func misconfigured(format string, args ...any) error {
	return fmt.Errorf("%w: %s", providers.ErrConfig, fmt.Sprintf(format, args...))
}

// cause returns the kind of error that one of AWS's codes is, or nil, and what to change.
func cause(code string) (advice string, kind error) {
	subject, _, _ := strings.Cut(code, ".") // as in InvalidAMIID.NotFound
	switch subject {
	case "InsufficientInstanceCapacity", "InsufficientHostCapacity", "InsufficientCapacity", "UnfulfillableCapacity",
		"InsufficientVolumeCapacity", "Unsupported":
		return "more types, or subnets in more zones, make this rarer", providers.ErrNoCapacity
	case "SpotMaxPriceTooLow":
		return "the market has risen above the type's spot price", providers.ErrNoCapacity
	case "InsufficientFreeAddressesInSubnet":
		return "add a subnet with free addresses", providers.ErrNoCapacity
	case "VcpuLimitExceeded", "InstanceLimitExceeded":
		return "raise the quota of on-demand vCPUs in Service Quotas, or lower max_vms", providers.ErrQuota
	case "MaxSpotInstanceCountExceeded":
		return "raise the quota of spot vCPUs in Service Quotas, or lower max_vms", providers.ErrQuota
	case "VolumeLimitExceeded":
		return "raise the quota of gp3 storage in Service Quotas, or use a smaller disk", providers.ErrQuota
	case "RequestLimitExceeded", "RequestResourceCountExceeded", "Throttling", "ThrottlingException", "TooManyRequestsException":
		return "other programs in this account and region share the limit", providers.ErrThrottled
	case "AuthFailure":
		if code == "AuthFailure.ServiceLinkedRoleCreationNotPermitted" {
			return "have an administrator run: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com", providers.ErrConfig
		}
		return signIn, ErrCredentials
	case "RequestExpired", "ExpiredToken", "ExpiredTokenException", "InvalidToken", "InvalidClientTokenId",
		"UnrecognizedClientException", "SignatureDoesNotMatch", "InvalidSignatureException":
		return signIn, ErrCredentials
	case "UnauthorizedOperation", "AccessDenied", "AccessDeniedException":
		return "give these credentials the IAM policy in docs/clouds.md", providers.ErrConfig
	case "OptInRequired", "PendingVerification", "Blocked":
		return "the account's owner must settle this with AWS", providers.ErrConfig
	case "InvalidAMIID", "InvalidSnapshot", "ParameterNotFound":
		return "set the pool's image to one in this region", providers.ErrConfig
	case "InvalidSubnetID", "VPCIdNotSpecified":
		return "set the pool's subnets to ones in this region", providers.ErrConfig
	case "InvalidGroup", "InvalidGroupId", "InvalidSecurityGroupID":
		return "set the pool's security groups to ones in its subnets' VPC", providers.ErrConfig
	case "InvalidKeyPair":
		return "set the pool's key name to a key pair in this region, or leave it out", providers.ErrConfig
	case "InvalidKMSKey":
		return "let these credentials use the account's default key for EBS encryption", providers.ErrConfig
	case "InvalidInstanceID":
		return "", nil
	}
	if strings.HasPrefix(code, "Invalid") || code == "MissingParameter" || code == "UnsupportedOperation" {
		return "correct the pool's settings", providers.ErrConfig
	}
	return "", nil
}

// codeOf returns AWS's code for an error, or "" if AWS did not answer.
func codeOf(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// explain turns an error of the SDK into one of the contract's, where one fits.
func explain(err error) error {
	if errors.Is(err, ErrCredentials) {
		return fmt.Errorf("%w; %s", err, signIn)
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	advice, kind := cause(answer.ErrorCode())
	if kind == nil {
		return err
	}
	call := "AWS"
	if op, ok := errors.AsType[*smithy.OperationError](err); ok {
		call = op.Operation()
	}
	return fmt.Errorf("%w: %s: %s (%s); %s", kind, call, strings.TrimRight(answer.ErrorMessage(), ". "), answer.ErrorCode(), advice)
}

// stateOf tolerates a missing state, as a new instance's description may lack fields.
func stateOf(i *types.Instance) types.InstanceStateName {
	if i.State == nil {
		return types.InstanceStateNamePending
	}
	return i.State.Name
}

// ended reports whether an instance is past saving, and no longer billed.
func ended(i *types.Instance) bool {
	return stateOf(i) == types.InstanceStateNameShuttingDown || stateOf(i) == types.InstanceStateNameTerminated
}

// trouble says why an instance will do no work. It is nil for one that may, and for one that
// somebody terminated on purpose.
func trouble(i *types.Instance) error {
	if state := stateOf(i); state == types.InstanceStateNamePending || state == types.InstanceStateNameRunning {
		return nil
	}
	reason := cmp.Or(i.StateReason, &types.StateReason{})
	_, code, _ := strings.Cut(aws.ToString(reason.Code), ".") // as in Server.InternalError
	what := fmt.Sprintf("the instance is %s: %s", stateOf(i), cmp.Or(aws.ToString(reason.Message), "EC2 gives no reason"))
	switch advice, kind := cause(code); {
	case strings.HasPrefix(code, "SpotInstance"):
		return fmt.Errorf("%w: %s", providers.ErrReclaimed, what)
	case kind != nil:
		return fmt.Errorf("%w: %s; %s", kind, what, advice)
	case ended(i) && code == "UserInitiatedShutdown":
		return nil
	default:
		return errors.New(what)
	}
}
