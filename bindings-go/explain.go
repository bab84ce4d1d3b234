package config

import "go.dagstack.dev/config/internal/native"

// Explanation says where a value came from.
type Explanation struct {
	// Value is the value, with secrets masked.
	Value any
	// SourceID names the source that set it.
	SourceID string
	// Line and Column place it in a file, counting from 1; zero for any other source.
	Line, Column int
	// Variables names the environment variables that it used.
	Variables []string
	// Overridden has the same for each lower layer that set it, nearest first.
	Overridden []Explanation
	// Absent reports that there is no value: the overlay hides the key, or it is frozen and was absent
	// at the start. In Pending, it reports that the sources have dropped the key.
	Absent bool
	// Pending is, for a frozen key whose sources have changed, what a restart would load.
	Pending *Explanation
}

// Explain says where the value at path came from, and what it overrode.
func (r *Reader) Explain(path string) (Explanation, error) {
	reply, err := run(native.Call{Op: native.Explain, Subject: r.view().coreReader(), Args: native.Args{}.Text(path)})
	if err != nil {
		return Explanation{}, err
	}
	return decodeExplanation(&reply.Results), nil
}

func decodeExplanation(r *native.Results) Explanation {
	e := Explanation{Value: r.Value(asTree), SourceID: r.Text(), Line: r.Count(), Column: r.Count(), Variables: r.Texts()}
	e.Overridden = make([]Explanation, r.Count())
	for i := range e.Overridden {
		e.Overridden[i] = decodeExplanation(r)
	}
	e.Absent = r.Flag()
	if r.Flag() {
		pending := decodeExplanation(r)
		e.Pending = &pending
	}
	return e
}
