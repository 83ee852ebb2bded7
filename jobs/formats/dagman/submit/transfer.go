package submit

import "strings"

// A Transfer runs a process in a scratch folder of its own, and says what goes in and comes back.
// A folder that is named with a slash at its end stands for its contents.
type Transfer struct {
	Inputs, Outputs []string
	// Listed means that only Outputs come back, and not every new or changed file at the top.
	Listed        bool
	Remaps        []Remap
	KeepPaths     bool // relative paths keep their folders
	OnlyOnSuccess bool
}

// A Remap gives an output another path as it comes back.
type Remap struct{ From, To string }

// Sent lists the files that go with a process, apart from its executable.
func (p *Proc) Sent() (files []string) {
	if p.Transfer != nil {
		files = append(files, p.Transfer.Inputs...)
	}
	if p.Input != "" {
		files = append(files, p.Input)
	}
	return files
}

// transfer decides whether the process gets a scratch folder. Left to choose, as it is by default,
// HTCondor goes by the machine; a description that names files to transfer is taken to expect one.
func (s *Submitter) transfer() *Transfer {
	should := strings.ToUpper(s.command("should_transfer_files", "shouldtransferfiles").Value)
	universe := strings.ToLower(s.command("universe").Value)
	if should == "NO" || should == "FALSE" || universe == "local" || universe == "scheduler" {
		return nil
	}
	inputs := s.command("transfer_input_files", "transferinputfiles")
	outputs := s.command("transfer_output_files", "transferoutputfiles")
	remaps := s.command("transfer_output_remaps", "transferoutputremaps")
	when := strings.ToUpper(s.command("when_to_transfer_output", "whentotransferoutput").Value)
	if should != "YES" && should != "TRUE" && inputs.Value+outputs.Value+remaps.Value+when == "" {
		return nil
	}
	s.refuseURL(inputs)
	s.refuseURL(remaps)
	return &Transfer{
		Inputs:        splitFiles(inputs.Value),
		Outputs:       splitFiles(outputs.Value),
		Listed:        outputs.Value != "",
		Remaps:        parse(s, splitRemaps, remaps.Name),
		KeepPaths:     s.flag(false, "preserve_relative_paths"),
		OnlyOnSuccess: when == "ON_SUCCESS",
	}
}

func (s *Submitter) refuseURL(m Macro) {
	if strings.Contains(m.Value, "://") {
		s.fail(m.At, "a URL in %s is not supported", m.Name)
	}
}
