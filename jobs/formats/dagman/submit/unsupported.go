package submit

import (
	"slices"
	"strings"
)

// unsupported lists the commands that change what runs, with the values that leave it as it is.
// Any other name is a macro, or only concerns the pool: where a job matches, logs, accounting.
var unsupported = []struct {
	names    string
	harmless []string
}{
	{"universe", []string{"vanilla", "standard", "local", "scheduler"}},
	{"hold noop_job on_exit_hold periodic_hold periodic_remove periodic_vacate interactive", []string{"false"}},
	{"on_exit_remove transfer_input transfer_output transfer_error", []string{"true"}},
	{"success_exit_code", []string{"0"}},
	{"machine_count", []string{"1"}},
	{"retry_until checkpoint_exit_code allowed_execute_duration allowed_job_duration", nil},
	{"container_image docker_image my.singularityimage grid_resource remote_initialdir output_destination", nil},
	{"deferral_time cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week", nil},
	{"my.precmd my.postcmd output_directory transfer_common_files my.commoninputfiles", nil},
}

// fromPool are macros that HTCondor would define, and that must not silently become empty.
var fromPool = map[string]bool{
	"arch": true, "opsys": true, "opsysver": true, "opsysandver": true, "opsysmajorver": true,
	"islinux": true, "iswindows": true, "spool": true, "submit_file": true, "submit_time": true,
	"year": true, "month": true, "day": true, "hostname": true, "full_hostname": true, "username": true,
}

func (s *Submitter) refuseUnsupported() {
	for _, group := range unsupported {
		for name := range strings.SplitSeq(group.names, " ") {
			m := s.command(name)
			value := strings.ToLower(m.Value)
			if value != "" && !slices.Contains(group.harmless, value) && !removesHeld(name, value) {
				s.fail(m.At, "%s = %s is not supported", name, shown(m.Value))
			}
		}
	}
}

// removesHeld recognises the usual way of making a held job fail. Here it fails without being held.
func removesHeld(name, value string) bool {
	if name != "periodic_remove" || strings.Contains(value, "||") {
		return false
	}
	value = strings.TrimLeft(strings.ReplaceAll(value, " ", ""), "(")
	return strings.HasPrefix(value, "jobstatus==5") || strings.HasPrefix(value, "jobstatus=?=5")
}
