package native

import (
	"strings"
	"testing"
)

func TestAWrongCountOfSourcesIsAnError(t *testing.T) {
	for _, count := range []int{1, 1 << 40} {
		options := Call{Op: NewTree}.Run().Object
		Call{Op: FeedTree, Subject: options, Args: Args{}.Tag(Map).Tag(End)}.Run()
		loader := Call{Op: NewLoader, Other: options}.Run().Object
		reply := Call{Op: FinishLoad, Subject: loader, Args: Args{}.Count(count)}.Run()
		if !reply.Failed || !strings.Contains(string(reply.Results), "a wrong count of sources") {
			t.Errorf("%d sources: got %q", count, reply.Results)
		}
	}
}
